"""The monitor's Chart, Combiner and Threshold, each on its own."""

import numpy as np
import pytest

from tocsin.calibration import ScoreCounts, runs_passing
from tocsin.series.monitor._chart import ControlChart
from tocsin.series.monitor._combiner import combined, hardened, softened


def chart_of(signal):
    finest = np.full(signal.shape[1], 1e-3)
    return ControlChart.learn(signal, np.arange(len(signal)), (finest, finest), 0.0, np.inf)


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(size=(20_000, 1))


def test_rounding_does_not_turn_the_usual_blips_of_a_resting_signal_into_faults(noise):
    blips = np.zeros(noise.shape)
    blips[250::1500] = 5.0
    exact, rounded = chart_of(blips), chart_of(blips + 1e-7 * noise)
    assert rounded.spreads == pytest.approx(exact.spreads, rel=0.01)


def test_a_chart_finds_a_spike_in_its_row_and_a_small_shift_in_a_mean(noise):
    chart, later = chart_of(noise), noise[:300].copy()
    later[100], later[200:] = -9, later[200:] + 2
    departure, span = chart.read(later, 300)
    assert (departure[100, 0], span[100, 0]) == (pytest.approx(-9, rel=0.2), 1)
    assert departure[-20:].min() > 4 and span[-20:].min() >= 16
    assert chart.widened(np.array([[1.0], [3.0]])).read(later, 300)[0][100, 0] > -3.1


def test_dozens_of_faults_do_not_widen_a_chart_but_a_heavy_tail_does(noise):
    dirty = noise.copy()
    dirty[::500] = 15
    assert chart_of(dirty).spreads[0] < 1.2 * chart_of(noise).spreads[0]
    heavy = np.random.default_rng(0).standard_t(3, size=(20_000, 1))
    assert (np.abs(chart_of(heavy).read(heavy, len(heavy))[0]) > 6).sum() <= 5


def test_sensors_add_up_only_beyond_ordinary_departures():
    scores = combined(np.array([[2.5, 2.5, 2.5], [5.0, 1.0, 1.0], [5.0, 5.0, 5.0]]))
    assert scores.tolist() == pytest.approx([2.5, 5.0, 3 + np.sqrt(12)])
    sizes = np.array([1.0, 8.0, 1e6])
    assert hardened(softened(sizes)) == pytest.approx(sizes)


def test_the_threshold_keeps_its_rate_whatever_faults_are_among_the_scores(noise):
    scores = np.abs(noise[:, 0]) * 1.1
    dirty = np.where(np.arange(len(scores)) % 2_000 < 30, 20.0, scores)
    for counts in (ScoreCounts.of(scores), ScoreCounts.of(dirty)):
        threshold = counts.threshold(0.0027)
        assert 0.001 < (scores > threshold).mean() < 0.0035
        assert counts.p_values(np.array([threshold]))[0] == pytest.approx(0.0027)
    assert runs_passing(dirty, 6.0)[dirty == 20].all()


@pytest.mark.parametrize("rows_a_week", [0.25, 7, 168, 10_080, 604_800])
def test_a_budget_is_not_spent_on_noise_at_any_step(noise, rows_a_week):
    threshold = ScoreCounts.of(np.abs(noise[:, 0])).threshold(0.0027, 1 / rows_a_week)
    assert 5 <= threshold < 8


def test_a_budget_holds_when_high_scores_are_common():
    scores = 3 * np.random.default_rng(0).pareto(5, 200_000) + 2
    threshold = ScoreCounts.of(scores[:20_000]).threshold(0.0027, 1 / 10_000)
    assert (scores > threshold).sum() <= 20
