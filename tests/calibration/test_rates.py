"""The realised false-alarm rate is the requested one, within sampling error, or lower."""

import numpy as np
import pytest
from scipy import stats

import tocsin
from tocsin.calibration._rules import held_out, pruned
from tocsin.detectors import KNN, LOF, GaussianMixture, Hotelling, IsolationForest
from tocsin.ensembles import AutoEnsemble

RATE = 0.0027
TABLES = {
    "normal": lambda rng, rows: rng.normal(size=(rows, 4)),
    "heavy": lambda rng, rows: rng.standard_t(3, size=(rows, 4)),
    "discrete": lambda rng, rows: rng.poisson([0.1, 1, 3, 8], size=(rows, 4)).astype(float),
}
LAWS = {
    "normal": stats.norm(),
    "chi2": stats.chi2(5),
    "lognormal": stats.lognorm(0.6),
    "heavy": stats.t(3),
    "discrete": stats.poisson(4),
}


def true_rates(law, rule, rows, repeats):
    rng = np.random.default_rng(0)
    return np.array([law.sf(rule(law.rvs(rows, rng) * 1.0).threshold) for _ in range(repeats)])


def by_ranks(scores):
    return held_out(scores, RATE, by_deployed_scorer=True)


def at_most(rates, bound):
    return np.mean(rates) <= bound + 2.5 * stats.sem(rates)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    "detector",
    [AutoEnsemble(), Hotelling(), KNN(), LOF(), GaussianMixture(1), IsolationForest(30)],
    ids=lambda detector: type(detector).__name__,
)
def test_detectors_keep_the_rate_on_new_rows(detector, kind):
    rng, draw = np.random.default_rng(0), TABLES[kind]
    detector.set_params(false_alarm_rate=0.01)
    fits = (detector.fit(draw(rng, 500)) for _ in range(6))
    rates = [np.mean(fit.predict(draw(rng, 3000)) == -1) for fit in fits]
    assert at_most(rates, 0.01) and 0.002 < np.mean(rates) < 0.016


@pytest.mark.parametrize("kind", TABLES)
def test_a_large_table_gets_a_guarantee_and_keeps_it(kind):
    rng, draw = np.random.default_rng(0), TABLES[kind]
    model = tocsin.fit(draw(rng, 20_000), detector="hotelling")
    promised = model.summary["calibration"]
    assert (promised["promise"], promised["rows"]) == ("guaranteed", 5000)
    low, high = promised["interval"]
    assert low < np.mean(model.detector.predict(draw(rng, 200_000)) == -1) < high


@pytest.mark.parametrize("kind", LAWS)
@pytest.mark.parametrize("rows", [60, 200, 370, 2000])
def test_ranks_and_their_tail_keep_the_rate(kind, rows):
    rates = true_rates(LAWS[kind], by_ranks, rows, 150)
    # Sixty rows must reach six times past their rarest, which a heavy tail makes a guess.
    assert at_most(rates, 1.5 * RATE if (kind, rows) == ("heavy", 60) else RATE)
    assert np.mean(rates) > RATE / (5 if rows > 60 else 20)


def test_the_interval_holds_the_true_rate_19_times_in_20():
    low, high = by_ranks(np.arange(2000.0)).interval
    rates = true_rates(LAWS["chi2"], by_ranks, 2000, 300)
    assert np.mean((low < rates) & (rates < high)) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("kind", LAWS)
def test_pruning_invents_few_alarms_in_clean_scores(kind):
    rates = true_rates(LAWS[kind], lambda scores: pruned(scores, RATE), 1000, 20)
    # It cannot tell the far end of a heavy tail from anomalies.
    assert RATE / 4 < np.mean(rates) < {"heavy": 3.5, "lognormal": 2.5}.get(kind, 1.5) * RATE


@pytest.mark.parametrize(("share", "shift"), [(0.001, 900), (0.02, 40), (0.05, 30), (0.1, 30)])
def test_pruning_is_not_raised_by_the_anomalies(share, shift):
    rng, count = np.random.default_rng(0), round(1000 * share)
    for _ in range(6):
        normal = rng.chisquare(5, 1000 - count)
        anomalies = rng.noncentral_chisquare(5, shift, count)
        calibration = pruned(np.r_[normal, anomalies], RATE)
        assert calibration.alarms(anomalies).mean() > 0.7
        assert calibration.alarms(normal).mean() < 0.015
