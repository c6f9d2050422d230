"""The transform and the parts of the baseline, each on its own."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tocsin.detectors.base import Constraints, Rows
from tocsin.series.base import (
    Calendar,
    Modes,
    Transform,
    known_median,
    logger_codes,
    switch_columns,
)
from tocsin.series.forecasting import Baseline, Excerpt
from tocsin.tables.parsing import Clock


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


@pytest.mark.parametrize("code", [-9999, -99.9, 7999, 65535, 3e38])
def test_a_logger_code_is_found_however_often_it_comes(rng, code):
    values = np.column_stack([rng.normal(20, 2, 500), rng.lognormal(0, 2, 500), np.zeros(500)])
    values[::40, 2] = 100  # A job that runs now and then.
    values[:: 50 if code > 1e9 else 3, 0] = code
    np.testing.assert_array_equal(logger_codes(values), values == code)
    assert Transform.learn(values).unit[0] < 3


def test_an_angle_is_known_by_its_wraps_or_its_name(rng):
    walk, steady = rng.normal(0, 10, 3000).cumsum(), rng.normal(90, 10, 3000)
    columns = [walk % 360, np.radians(walk) % (2 * np.pi) - np.pi, steady, steady, steady]
    columns += [rng.uniform(0, 360, 3000), (rng.random(3000) < 0.5) * rng.uniform(350, 360, 3000)]
    names = ["a", "b", "wind_dir", "bearing_temp", "redirections", "e", "f"]
    transform = Transform.learn(np.column_stack(columns), names=names)
    assert transform.turn.tolist() == [360, 2 * np.pi, 360, 0, 0, 0, 0]


@pytest.mark.parametrize("false", [0, 900, 1e9])
def test_a_counter_that_is_back_from_a_false_reading_has_no_rate(false):
    totals = 10.0 * np.arange(200)[:, None]
    transform = Transform.learn(totals)
    totals[100] = false
    rates = transform.amounts(totals)[:, 0]
    assert np.isnan(rates[101]) and (rates[102:] == 10).all()


def test_a_range_is_cut_to_what_a_column_can_have_unless_a_reading_shows_otherwise(rng):
    transform = Transform.learn(rng.uniform(0, 9, (100, 1)))
    readings, expected = np.array([[1.0], [-9999], [-4]]), np.array([[-1.0], [-1], [-3]])
    _, low, _ = transform.possible(readings, expected, expected - 3, expected + 3)
    assert low[:, 0].tolist() == [0, 0, -4]


@pytest.mark.parametrize("unit", [1e-320, 1e-200, 1e300])
def test_no_size_of_number_gives_a_warning(rng, unit):
    values = unit * np.column_stack([np.ones(300), rng.uniform(1, 2, 300)])
    rows = Rows.of(values, in_time=True)
    with warnings.catch_warnings(action="error"):
        baseline = Baseline.learn(rows, cycles=True)
        assert np.isfinite(baseline.levels(Excerpt(values)).rest).all()
        assert np.isfinite(baseline.transform.slope(values)).all()


def test_modes_give_each_settling_and_pass_over_a_missing_switch(rng):
    switch = np.repeat(np.arange(20) % 2.0, rng.integers(80, 120, 20))
    truth = pd.Series(5 * switch).ewm(alpha=0.2, adjust=False).mean().to_numpy()
    levels = np.column_stack([switch, truth + rng.normal(0, 0.02, len(switch))])
    modes = Modes.learn(levels, np.arange(len(levels)), switch_columns(levels))
    levels[50, 0] = np.nan
    errors = modes.at(modes.cells(levels))[:, 1] - truth
    assert np.flatnonzero(np.isnan(errors)).tolist() == [50] and np.nanmax(np.abs(errors)) < 0.1


def test_a_set_point_that_is_context_may_take_a_new_value(rng):
    target = np.repeat([50.0, 60, 50, 60, 50, 60, 70], 100)
    values = np.column_stack([target, target + rng.normal(0, 0.1, 700)])
    given = replace(Constraints.none(2), context=np.array([True, False]))
    baseline = Baseline.learn(Rows(values, steps=np.arange(600), given=given), cycles=False)
    levels = baseline.levels(Excerpt(values))
    np.testing.assert_allclose(baseline.readings(levels, 0.0)[600:, 1], 70, atol=0.1)


def test_noise_gets_no_spread_year_modes_or_special_days(rng):
    times = 86_400.0 * np.arange(15_000, 16_200)
    rows = Rows(rng.normal(size=(1200, 6)), steps=np.arange(1200), clock=Clock(times, 0 * times))
    baseline = Baseline.learn(rows, cycles=True)
    assert (baseline.spread, baseline.modes, baseline.special_days) == (None, None, None)
    assert baseline.year is None or baseline.year.table.std() < 0.1


@pytest.mark.parametrize("effect", [5.548454633, 3_460_567.4464])
def test_a_calendar_keeps_an_effect_of_any_size_more_finely_than_any_noise(effect):
    calendar = Calendar(np.full((9, 24, 1), effect), 0.0)
    assert calendar.at(np.array([10 * 86_400.0])) == pytest.approx(effect, rel=0, abs=1e-5)
