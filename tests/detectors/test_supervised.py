import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from tocsin import TocsinError
from tocsin._feedback import collect_notices
from tocsin.detectors.methods._svm import SVM
from tocsin.detectors.regression._logistic import Logistic


def shifted(n, seed=0, share=0.1):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < share
    return rng.normal(size=(n, 3)) + np.outer(y, [2, 1, 0]), y.astype(int)


def test_logistic_is_the_unpenalised_maximum_likelihood_fit():
    X, y = shifted(500)
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0).fittedvalues
    detector = Logistic().fit(X, y)
    np.testing.assert_allclose(detector.anomaly_score(X), expected, atol=1e-6)
    np.testing.assert_array_equal(detector.predict(X) == -1, expected > 0)


def test_logistic_ridge_is_one_over_c():
    X, y = shifted(300)
    reference = LogisticRegression(C=0.1, tol=1e-10).fit(stats.zscore(X), y)
    scores = Logistic(ridge=10).fit(X, y).anomaly_score(X)
    np.testing.assert_allclose(scores, reference.decision_function(stats.zscore(X)), atol=1e-5)


def test_separable_classes_give_finite_scores_and_a_notice():
    X = np.arange(40.0)[:, None]
    with collect_notices() as notices:
        detector = Logistic().fit(X, X[:, 0] > 30)
    assert "separated perfectly" in notices[0]
    assert np.isfinite(detector.anomaly_score([[1e300]])).all()
    assert detector.predict([[30], [31]]).tolist() == [1, -1]


def test_svm_is_scikit_learns_margin_rescaled():
    X, y = shifted(300)
    machine = SVC(gamma=1 / 3, class_weight="balanced", tol=1e-8).fit(stats.zscore(X), y)
    scores = SVM().fit(X, y).anomaly_score(X)
    assert np.corrcoef(scores, machine.decision_function(stats.zscore(X)))[0, 1] > 1 - 1e-8


@pytest.mark.parametrize("max_samples", [300, 4000])
def test_svm_scores_are_log_odds_even_from_a_sample(max_samples):
    detector = SVM(max_samples=max_samples).fit(*shifted(1200))
    X, y = shifted(5000, seed=1)
    assert special.expit(detector.anomaly_score(X)).mean() == pytest.approx(y.mean(), abs=0.025)


def test_svm_learns_a_ring_that_no_line_separates():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = np.hypot(*X.T) > 2
    assert ((SVM().fit(X[:500], y[:500]).predict(X[500:]) == -1) == y[500:]).mean() > 0.96


@pytest.mark.parametrize("kind", [Logistic, SVM])
def test_a_false_alarm_rate_replaces_even_odds(kind):
    """The promise holds on average: one fit's own rate strays by about 0.01."""
    detectors = [kind(false_alarm_rate=0.1).fit(*shifted(1000, seed)) for seed in range(2, 6)]
    X, y = shifted(5000, seed=1)
    alarms = [detector.predict(X[y == 0]) == -1 for detector in detectors]
    assert np.mean(alarms) == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("kind", [Logistic, SVM])
def test_one_anomaly_is_enough_to_fit(kind):
    X = np.r_[np.random.default_rng(0).normal(size=(60, 2)), [[6, 6]]]
    assert kind().fit(X, np.arange(61) == 60).anomaly_score(X).argmax() == 60


@pytest.mark.parametrize("kind", [Logistic, SVM])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([0] * 20, "one class"),
        ([0, 1] * 5, "one label for each of 20"),
        ([0, 1] * 9 + [0, np.nan], "position 19"),
        ([1, -1] * 10, "-1"),
    ],
)
def test_unusable_labels_are_refused(kind, y, message):
    with pytest.raises(TocsinError, match=message):
        kind().fit(shifted(20)[0], y)
