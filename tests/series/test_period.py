import numpy as np
import pytest
from scipy.signal import lfilter

from tocsin.series.base._period import find_period

NOTHING_REPEATS = {
    "noise": lambda noise: noise,
    "random walk": np.cumsum,
    "smooth walk": lambda noise: noise.cumsum().cumsum(),
    "autoregression": lambda noise: lfilter([1], [1, -0.9], noise),
    "damped oscillation": lambda noise: lfilter([1], [1, -1.5, 0.75], noise),
    "alternation": lambda noise: lfilter([1], [1, 0.7], noise),
    "line": lambda noise: noise[0] * np.arange(len(noise)),
    "growth": lambda noise: np.exp(np.linspace(0, 5, len(noise))),
    "spikes": lambda noise: noise + 30 * (noise > 2.5),
    "steps": lambda noise: np.cumsum(noise > 2.7) * 1.0,
    "constant": np.ones_like,
    "missing": lambda noise: noise * np.nan,
}


def wave(period, rows, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    return np.cos(2 * np.pi * np.arange(rows) / period) + noise * rng.normal(size=rows)


@pytest.mark.parametrize("kind", NOTHING_REPEATS)
@pytest.mark.parametrize("rows", [1, 5, 40, 600, 5000])
def test_no_period_is_invented(kind, rows):
    for seed in range(3):
        noise = np.random.default_rng(seed).normal(size=rows)
        assert find_period(NOTHING_REPEATS[kind](noise)) is None


@pytest.mark.parametrize("period", [2, 3, 7, 24, 100, 288, 1000])
def test_the_period_is_found_under_a_trend_gaps_and_spikes(period):
    rng = np.random.default_rng(1)
    values = wave(period, max(600, 20 * period))
    values += np.linspace(0, 20, len(values))
    values[rng.choice(len(values), 3)] = 1e6
    values[rng.random(len(values)) < 0.05] = np.nan
    assert find_period(values) == period


def test_a_strong_harmonic_is_not_taken_for_the_period():
    assert find_period(wave(90, 3000) + 1.5 * wave(30, 3000, noise=0)) == 90


def test_a_nightly_spike_is_a_period():
    noise = np.random.default_rng(0).normal(size=5000)
    assert find_period(20.0 * (np.arange(5000) % 288 == 7) + noise) == 288


@pytest.mark.parametrize(("scale", "offset"), [(1e-300, 0), (1e300, 0), (1, 1.7e9)])
def test_units_and_offsets_do_not_matter(scale, offset):
    assert find_period(wave(24, 1000) * scale + offset) == 24


def test_most_periodic_columns_decide():
    walks = np.random.default_rng(0).normal(size=(2000, 4)).cumsum(axis=0)
    assert find_period(np.c_[walks, wave(12, 2000), wave(50, 2000), wave(50, 2000, seed=1)]) == 50


def test_a_period_longer_than_the_stretch_read_in_detail():
    assert find_period(wave(40_000, 500_000)) == pytest.approx(40_000, rel=0.005)


@pytest.mark.parametrize("period", [50, 170])
def test_narrow_pulses_at_an_uneven_pace(period):
    for seed in range(5):
        lengths = np.random.default_rng(seed).normal(period, 0.06 * period, 40).round().astype(int)
        angle = np.concatenate([np.linspace(0, 2 * np.pi, n, endpoint=False) for n in lengths])
        assert find_period(np.exp(40 * np.cos(angle))) == pytest.approx(period, rel=0.06)
