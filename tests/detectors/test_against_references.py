"""Each table detector against an independent implementation or its textbook formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import covariance, decomposition, ensemble, mixture, neighbors, svm

from tocsin.detectors import (
    KNN,
    LOF,
    PCA,
    EmpiricalTail,
    GaussianMixture,
    Hotelling,
    IsolationForest,
    OneClassSVM,
    RobustHotelling,
)

_rng = np.random.default_rng(0)
_MIXING = _rng.normal(size=(4, 4)) * [1, 10, 0.1, 100]
X = _rng.normal(size=(400, 4)) @ _MIXING + 50
NEW = 1.5 * _rng.normal(size=(100, 4)) @ _MIXING + 50
Z, NEW_Z = stats.zscore(X), stats.zmap(NEW, X)


def test_hotelling():
    detector = Hotelling(calibration="chi2").fit(X)
    expected = covariance.EmpiricalCovariance().fit(X).mahalanobis(NEW)
    assert_allclose(detector.anomaly_score(NEW), expected)
    assert_allclose(detector.p_value(NEW), stats.chi2.sf(expected, 4))
    assert detector.threshold_ == pytest.approx(stats.chi2.isf(0.0027, 4))
    likelihood = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T, bias=True)).logpdf(X).sum()
    assert detector.log_likelihood(X) == pytest.approx(likelihood)
    assert detector.aic(X) == pytest.approx(2 * 14 - 2 * likelihood)
    assert detector.bic(X) == pytest.approx(14 * np.log(400) - 2 * likelihood)


def test_robust_hotelling_is_not_dragged_by_a_fifth_of_the_rows():
    spoiled = np.vstack([X, (0.3 * _rng.normal(size=(100, 4)) + 5) @ _MIXING + 50])
    scores = RobustHotelling().fit(spoiled).anomaly_score(NEW)
    theirs = covariance.MinCovDet(random_state=0).fit(spoiled).mahalanobis(NEW)
    clean = Hotelling().fit(X).anomaly_score(NEW)
    assert np.corrcoef(scores, theirs)[0, 1] > 0.99
    assert_allclose(scores, clean, rtol=0.25)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("method", "reduce"), [("kth", np.max), ("mean", np.mean)])
def test_knn(metric, method, reduce):
    detector = KNN(7, method=method, metric=metric).fit(X)
    search = neighbors.NearestNeighbors(n_neighbors=7, metric=metric).fit(Z)
    assert_allclose(detector.anomaly_score(NEW), reduce(search.kneighbors(NEW_Z)[0], 1), rtol=1e-5)
    assert_allclose(detector.training_scores_, reduce(search.kneighbors()[0], 1), rtol=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_lof(metric):
    detector = LOF(10, metric=metric).fit(X)
    theirs = neighbors.LocalOutlierFactor(10, metric=metric, novelty=True).fit(Z)
    assert_allclose(detector.anomaly_score(NEW), -theirs.score_samples(NEW_Z), rtol=1e-5)
    assert_allclose(detector.training_scores_, -theirs.negative_outlier_factor_, rtol=1e-5)


def test_gaussian_mixture():
    clusters = np.vstack([X, X[:200] * 0.5 + 8 * X.std(axis=0) + 25])
    detector = GaussianMixture(ridge=1e-9).fit(clusters)
    theirs = mixture.GaussianMixture(2, reg_covar=1e-12, random_state=0).fit(clusters)
    assert detector.log_likelihood(NEW) == pytest.approx(theirs.score_samples(NEW).sum(), rel=1e-3)
    assert detector.aic(clusters) == pytest.approx(theirs.aic(clusters), rel=1e-3)
    assert detector.bic(clusters) == pytest.approx(theirs.bic(clusters), rel=1e-3)


def test_isolation_forest():
    scores = IsolationForest(2000, calibration="quota").fit(X).anomaly_score(NEW)
    theirs = -ensemble.IsolationForest(n_estimators=300, random_state=0).fit(X).score_samples(NEW)
    assert_allclose(scores, theirs, atol=0.03)
    assert abs(np.mean(scores - theirs)) < 0.006


@pytest.mark.parametrize("n_components", [1, 2, 0.8])
def test_pca(n_components):
    theirs = decomposition.PCA(n_components).fit(Z)
    errors = NEW_Z - theirs.inverse_transform(theirs.transform(NEW_Z))
    assert_allclose(PCA(n_components).fit(X).anomaly_score(NEW), (errors**2).sum(axis=1))


def test_empirical_tail():
    below, above = (Z[:, None] <= NEW_Z).sum(axis=0), (Z[:, None] >= NEW_Z).sum(axis=0)
    outside = np.maximum(NEW_Z - Z.max(axis=0), Z.min(axis=0) - NEW_Z).clip(min=0)
    expected = outside - np.log((np.minimum(below, above) + 1) / 401)
    assert_allclose(EmpiricalTail().fit(X).anomaly_score(NEW), expected.sum(axis=1))


def test_one_class_svm():
    theirs = svm.OneClassSVM(nu=0.3, gamma=0.25, tol=1e-6).fit(Z)
    sums = np.exp(-OneClassSVM(0.3).fit(X).anomaly_score(NEW))
    assert_allclose(sums, theirs.score_samples(NEW_Z) / (0.3 * 400), rtol=1e-4)
