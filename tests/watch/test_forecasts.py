"""A trend that will reach its limit is told once, in time, and nothing else is."""

import numpy as np
import pytest
from watch.desk import START
from watch.plant import PUMPS, readings

HOURS = np.arange(24 * 30 * 4) / 4


def forecasts(desk, values, limits="[-inf, 95]", noise=0.1, learning=14 * 96):
    desk = desk(m=f'limits = {{ temp = {limits} }}\nwarn_before = "2d"', step=900)
    values = values + np.random.default_rng(0).normal(0, noise, len(values))
    for first in range(0, len(values), 48):
        piece = values[first : first + 48]
        desk.rows(len(piece), piece, learning=first < learning)
        if first % 480 == 0:
            desk.restart()
    return [each for each in desk.store.incidents() if each.kind == "forecast" and not each.parts]


def hours(time):
    return (time - START) / 3_600


@pytest.mark.parametrize(
    ("values", "limits", "noise", "full"),
    [
        (50 + HOURS / 15, "[-inf, 95]", 0.1, 675),
        (50 + HOURS / 15, "[-inf, 95]", 1.0, 675),
        (50 - HOURS / 15, "[5, inf]", 0.1, 675),
        (30 + HOURS / 15 + HOURS % 24 / 1.2, "[-inf, 95]", 0.1, 675),
    ],
)
def test_a_slow_climb_is_told_once_about_two_days_ahead(desk, values, limits, noise, full):
    (found,) = forecasts(desk, values, limits, noise)
    assert 20 < full - hours(found.start) < 85
    assert found.is_open and "will reach its limit" in found.reason


def test_a_sudden_climb_is_told_within_hours_and_a_clean_up_ends_it(desk):
    (found,) = forecasts(desk, np.where((HOURS > 400) & (HOURS < 410), 40 + 4 * (HOURS - 400), 40))
    assert hours(found.start) < 405
    assert not found.is_open and hours(found.last) < 411


@pytest.mark.parametrize(
    "values",
    [
        40 + HOURS % 24 * 2.1,
        40
        + (HOURS + 7)
        % 24
        * 2.1
        * np.repeat(np.random.default_rng(1).uniform(0.9, 1, 31), 96)[28:2908],
        65 + 25 * np.sin(HOURS * np.pi / 12),
        np.where(HOURS > 500, 92, 50),
        np.full(len(HOURS), 94),
    ],
)
def test_what_falls_back_or_stands_still_is_no_trend(desk, values):
    assert not forecasts(desk, values)


def test_a_watcher_that_is_given_warn_before_knows_the_trend_at_once_and_drops_it_too(plant):
    rows = readings(0, 400, ["north"])
    rows["temp"] += rows.index / 10
    limited = f"{PUMPS}limits = {{ temp = [0, 70] }}\n"
    statuses = []
    for first, stop, more in ((0, 390, ""), (390, 395, 'warn_before = "3h"'), (395, 400, "")):
        plant.configure(limited + more)
        plant.once(rows[first:stop])
        found = plant.incidents("kind", "status")
        statuses.append([status for kind, status in found if kind == "forecast"])
    assert statuses == [[], ["open"], ["resolved"]]
