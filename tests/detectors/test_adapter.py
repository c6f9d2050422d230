"""scikit-learn's and PyOD's detectors as ours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.hbos import HBOS
from pyod.models.iforest import IForest
from pyod.models.knn import KNN as PyodKNN
from pyod.models.ocsvm import OCSVM
from sklearn.base import BaseEstimator
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KernelDensity, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

import tocsin
from tocsin.detectors import KNN, Adapter
from tocsin.ensembles import Ensemble, FeatureBagging, Parametric

X = np.random.default_rng(0).normal(size=(150, 3))
PROBES = np.array([[0, 0, 0], [6, -6, 6.0]])


@pytest.mark.parametrize(
    "estimator",
    [
        IsolationForest(n_estimators=10),
        LocalOutlierFactor(),
        EllipticEnvelope(),
        KernelDensity(),
        make_pipeline(RobustScaler(), LocalOutlierFactor()),
        make_pipeline(RobustScaler(), PyodKNN()),
        PyodKNN(),
        HBOS(),
        IForest(n_estimators=10),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_higher_is_stranger_and_the_seed_holds(estimator):
    settings = {"detector": estimator, "false_alarm_rate": 0.05, "calibration": "quota"}
    result = tocsin.fit(X, **settings).score(PROBES)
    assert result["alarm"].tolist() == [False, True]
    assert_array_equal(tocsin.fit(X, **settings).score(PROBES)["score"], result["score"])


def test_a_training_row_is_not_its_own_neighbour():
    theirs, ours = Adapter(PyodKNN()).fit(X), KNN().fit(X)
    assert_allclose(theirs.training_scores_, ours.training_scores_, rtol=1e-5)
    assert_allclose(theirs.anomaly_score(PROBES), ours.anomaly_score(PROBES), rtol=1e-5)


@pytest.mark.parametrize(
    "detector",
    [
        PyodKNN(),
        Ensemble([KNN(), PyodKNN()]),
        FeatureBagging(PyodKNN(), n_estimators=2),
        Parametric(PyodKNN(), {"n_neighbors": (2, 9)}, n_estimators=2),
    ],
    ids=lambda detector: type(detector).__name__,
)
def test_it_can_be_a_member_and_saving_says_why_it_cannot(detector, tmp_path):
    model = tocsin.fit(X, detector=detector)
    assert model.score(PROBES)["alarm"].tolist() == [False, True]
    with pytest.raises(tocsin.TocsinError, match="KNN, from pyod, would need pickle"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("estimator", [RobustScaler(), LogisticRegression()], ids=repr)
def test_what_is_no_detector_is_refused(estimator):
    with pytest.raises(tocsin.TocsinError, match="cannot be a detector"):
        tocsin.fit(X, detector=estimator)


class Summing(BaseEstimator):
    """Its scores grow with the number of training rows, and are `far_score` far out."""

    def __init__(self, far_score=None):
        self.far_score = far_score

    def fit(self, X, y=None):
        self.rows_ = len(X)
        return self

    def score_samples(self, X):
        distances = np.linalg.norm(X, axis=1)
        scores = -self.rows_ * distances
        return scores if self.far_score is None else np.where(distances > 9, self.far_score, scores)


@pytest.mark.parametrize(
    ("estimator", "time"), [(Summing(), False), (Summing(), True), (OCSVM(), False)], ids=repr
)
def test_scores_that_grow_with_the_training_rows_keep_the_rate(estimator, time):
    history, later = np.split(np.random.default_rng(1).normal(size=(5000, 3)), [1000])
    model = tocsin.fit(history, detector=estimator, time=time, false_alarm_rate=0.02)
    assert 0.005 < model.score(later)["alarm"].mean() < 0.032


@pytest.mark.parametrize("score", [np.nan, -np.inf])
def test_a_score_that_is_not_finite_is_an_error(score):
    model = tocsin.fit(X, detector=Summing(score))
    with pytest.raises(tocsin.TocsinError, match="Summing gave 1 score that is not finite"):
        model.score(PROBES)
