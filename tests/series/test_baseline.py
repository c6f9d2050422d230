"""What a sensor is, and the calendar."""

import numpy as np
import pandas as pd
import pytest

from tocsin.series.base import Calendar, Transform, known_median


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def seconds(dates):
    return (dates - pd.Timestamp(0)).total_seconds().to_numpy()


def test_counters_are_told_from_growth_and_from_a_sawtooth(rng):
    rises, row = rng.poisson(50, 2000), np.arange(2000)
    resetting = pd.Series(rises).groupby(row // 300).cumsum()
    columns = [rises.cumsum(), resetting, 25.0 * row + rng.normal(0, 5, 2000), row % 24, rises]
    sensors = Transform.learn(values := np.column_stack(columns).astype(float))
    assert sensors.counter.tolist() == [True, True, False, False, False]
    rates = sensors.amounts(values)[:, 1]
    np.testing.assert_array_equal(rates, np.where(row % 300, rises, np.nan))


def test_a_counters_rate_is_per_step_of_the_clock(rng):
    times = rng.uniform(30, 90, 500).cumsum()
    sensors = Transform.learn(values := 2 * times[:, None], times)
    np.testing.assert_allclose(sensors.amounts(values, times)[1:], 2 * sensors.step)


def test_only_noise_that_grows_with_the_level_is_read_on_a_log_scale(rng):
    wave = 2 + np.sin(np.arange(3000) / 20)
    columns = [rng.lognormal(5, 0.6, 3000), wave**3 * rng.normal(1, 0.1, 3000)]
    columns += [wave + rng.normal(0, 0.1, 3000), rng.normal(size=3000), rng.integers(0, 2, 3000)]
    sensors = Transform.learn(values := np.column_stack(columns))
    assert (sensors.knee > 0).tolist() == [True, True, False, False, False]
    np.testing.assert_allclose(sensors.undo(sensors.levels(values)), values, atol=1e-9)


def test_rounding_counts_only_where_it_is_coarser_than_in_the_history(rng):
    values = rng.normal(20, 1, (1000, 2)).round(4)
    sensors = Transform.learn(values)
    values[500:, 0] = values[500:, 0].round(1)
    steps = sensors.rounding(values) * sensors.unit
    np.testing.assert_allclose(steps[503:, 0], 0.1)
    assert (steps[:500] > 0).mean() < 0.01


@pytest.mark.parametrize("step", ["1min", "7min", "1h", "1D"])
def test_the_calendar_is_found_at_any_step_despite_gaps_growth_and_a_fault(rng, step):
    dates = pd.date_range("2025-01-06", periods=500 if step == "1D" else 2, freq=step)
    dates = dates if step == "1D" else pd.date_range(dates[0], "2025-02-10", freq=step)
    hump = np.sin(np.pi * (dates.hour + dates.minute / 60) / 24) ** 2 if step != "1D" else 1
    effect = np.asarray(hump * np.where(dates.day_of_week < 5, 10.0, 3.0))
    levels = effect + rng.normal(0, 0.3, len(dates)) + np.linspace(0, 5, len(dates))
    levels[len(dates) // 2 :][: len(dates) // 100] += 50
    kept = rng.random(len(dates)) > 0.1
    calendar = Calendar.learn(levels[kept, None], seconds(dates)[kept])
    assert np.std(calendar.at(seconds(dates))[:, 0] - effect) < 0.3


@pytest.mark.parametrize("walks", [False, True])
def test_noise_gets_next_to_no_calendar(rng, walks):
    levels = rng.normal(size=(24 * 40, 20))
    levels = levels.cumsum(axis=0) / 5 if walks else levels
    calendar = Calendar.learn(levels, 3600.0 * np.arange(len(levels)))
    assert calendar is None or calendar.table.std() < 0.1


def test_known_median_matches_numpy(rng):
    values = np.where(rng.random((9, 8, 3)) < 0.2, np.nan, rng.normal(size=(9, 8, 3)))
    for axis in (0, 1):
        np.testing.assert_allclose(known_median(values, axis), np.nanmedian(values, axis))
