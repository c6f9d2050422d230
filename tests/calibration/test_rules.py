"""P-values, thresholds and promises under each rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tocsin
from tocsin.calibration._rules import held_out, pruned
from tocsin.detectors import KNN, Hotelling, IsolationForest

X = np.random.default_rng(0).normal(size=(1000, 3))
SCORES = (X**2).sum(axis=1)
SAMPLES = {
    "smooth": SCORES,
    "negative": SCORES - 100,
    "counts": SCORES.round(),
    "two values": (SCORES > 5) * 1.0,
    "all equal": np.full(500, 3.0),
    "all zero": np.zeros(500),
    "two rows": SCORES[:2],
    "five rows": SCORES[:5],
    "one huge": np.append(SCORES, 1e60),
    "tiny": SCORES * 1e-30,
}
RULES = {"held_out": lambda s, rate: held_out(s, rate, by_deployed_scorer=True), "pruned": pruned}


def test_a_p_value_is_the_rank_among_held_out_scores():
    known = SCORES.round(1)
    new = np.r_[known[:50], np.linspace(-1, known.max(), 50)]
    expected = (1 + (known >= new[:, None]).sum(axis=1)) / 1001
    assert_allclose(RULES["held_out"](known, 0.01).p_values(new), expected)


@pytest.mark.parametrize("rule", RULES)
def test_p_values_keep_falling_past_the_highest_known_score(rule):
    p_values = RULES[rule](SCORES, 0.0027).p_values(SCORES.max() + np.geomspace(0.01, 100, 40))
    assert (np.diff(p_values) < 0).all() and p_values[-1] < 1e-8


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("rate", [1e-6, 0.0027, 0.6])
def test_threshold_and_p_value_never_disagree_and_an_alarm_is_possible(rule, sample, rate):
    calibration = RULES[rule](SAMPLES[sample], rate)
    edge = calibration.threshold
    probes = np.sort(np.r_[SAMPLES[sample], edge, np.nextafter(edge, np.inf), -1e200, 1e200])
    p_values = calibration.p_values(probes)
    assert_array_equal(calibration.alarms(probes), p_values <= rate)
    assert (np.diff(p_values) <= 0).all() and 0 < p_values[-1] <= rate < p_values[0] <= 1


def test_sigma_and_quota_come_from_training_scores_and_promise_nothing():
    sigma = KNN(calibration="sigma").fit(X)
    scores = sigma.training_scores_
    assert sigma.threshold_ == pytest.approx(scores.mean() + 3 * scores.std())
    quota = tocsin.fit(X, detector="hotelling", calibration="quota", false_alarm_rate=0.05)
    assert quota.score(X)["alarm"].sum() == 50
    assert not quota.score(X / 10)["alarm"].any()
    assert "promises no rate" in str(quota)
    assert_allclose(np.sort(quota.score(X)["p_value"]), np.arange(2, 1002) / 1001)


def test_chi2_needs_scores_that_follow_the_law():
    assert Hotelling(calibration="chi2").fit(X).threshold_ == pytest.approx(14.156, abs=1e-3)
    with pytest.raises(tocsin.TocsinError, match="no χ² law"):
        KNN(calibration="chi2").fit(X)


@pytest.mark.parametrize(
    ("rows", "rate", "promise"),
    [(1000, 0.05, "estimated"), (8000, 0.0027, "guaranteed"), (8000, 1e-4, "estimated")],
)
def test_a_guarantee_needs_rows_that_the_scorer_never_saw_and_ranks_that_reach(rows, rate, promise):
    values = np.random.default_rng(0).normal(size=(rows, 2))
    model = tocsin.fit(values, detector="hotelling", false_alarm_rate=rate)
    assert model.summary["calibration"]["promise"] == promise
    assert promise in str(model) and "95% interval" in str(model)


def test_a_model_that_cannot_alarm_says_so(caplog):
    IsolationForest(false_alarm_rate=1e-12).fit(X)
    assert "may never alarm" in caplog.text


def test_glitches_in_the_history_that_raise_the_threshold_are_reported():
    assert tocsin.fit(X, detector="knn").summary["notices"] == []
    glitches = np.vstack([X, 50 * np.eye(3)])
    (text,) = tocsin.fit(glitches, detector="knn").summary["notices"]
    assert text.startswith("3 rows of the history")
