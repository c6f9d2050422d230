import numpy as np
import pytest

from tocsin.calibration._in_time import burst_length, held_out_in_time


@pytest.mark.parametrize("length", [1, 5, 20])
def test_burst_length_is_that_of_a_moving_maximum(length):
    draws = np.random.default_rng(0).random(100_000)
    scores = np.lib.stride_tricks.sliding_window_view(draws, length).max(axis=1)
    assert burst_length(scores, 0.02) == pytest.approx(length, rel=0.3)


@pytest.mark.parametrize("length", [1, 10])
def test_the_rate_holds_on_average_and_within_its_interval(length):
    rng, rates, covered = np.random.default_rng(0), [], []
    for _ in range(60):
        calibration = held_out_in_time(
            np.repeat(rng.exponential(size=3000 // length), length), 0.01
        )
        rates.append(np.exp(-calibration.threshold))
        covered.append(calibration.interval[0] <= rates[-1] <= calibration.interval[1])
    assert 0.005 < np.mean(rates) < 0.011
    assert np.mean(covered) > 0.85


def test_the_later_rate_shows_scores_that_creep_up():
    scores = np.random.default_rng(0).normal(size=5000)
    assert held_out_in_time(scores, 0.01).later_rate == pytest.approx(0.01, abs=0.005)
    assert held_out_in_time(scores + np.linspace(0, 4, 5000), 0.01).later_rate > 0.05
