import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tocsin import TocsinError
from tocsin.detectors import KNN, Hotelling
from tocsin.ensembles import FeatureBagging, VariableSubsampling
from tocsin.validation import bias_variance, member_auroc


def draw(rng):
    return rng.normal(size=(200, 2))


def radius(X):
    return np.hypot(*X.T)


def test_averaging_lowers_variance():
    one, many = (
        bias_variance(
            VariableSubsampling(KNN(1), n_estimators=count, min_samples=10, max_samples=50),
            draw, radius, n_replicates=8,
        )
        for count in (1, 20)
    )  # fmt: skip
    assert many.variance < one.variance / 3
    assert many.mean_squared_error < one.mean_squared_error


def test_the_wrong_model_shows_as_bias():
    right = bias_variance("hotelling", draw, lambda X: radius(X) ** 2)
    wrong = bias_variance("hotelling", draw, lambda X: X[:, 0])
    assert right.squared_bias < 0.01 < 1 < wrong.squared_bias
    assert wrong.variance == right.variance


def test_members_stand_beside_their_ensemble():
    rng = np.random.default_rng(0)
    ensemble = FeatureBagging(Hotelling(), n_estimators=6).fit(rng.normal(size=(200, 6)))
    labels = np.arange(200) < 30
    rows = rng.normal(size=(200, 6))
    rows[np.arange(30), np.arange(30) % 6] += 5
    figures = member_auroc(ensemble, rows, labels)
    assert len(figures) == 7
    assert figures["ensemble"] == pytest.approx(roc_auc_score(labels, ensemble.anomaly_score(rows)))
    assert figures["ensemble"] > figures.drop("ensemble").mean()
    with pytest.raises(TocsinError, match="not an ensemble"):
        member_auroc(Hotelling().fit(rows), rows, labels)
