"""Normal has structure, and so has its spread: what the default makes of it, with no options."""

from itertools import pairwise
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import tocsin
from tocsin.series import Monitor


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def dated(step, start="2024-03-04", **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(time=pd.date_range(start, periods=len(frame), freq=step))


def judged(data, history, **options):
    """The later rows' results. A saved model that gets them in pieces must give the same."""
    model = tocsin.fit(data[:history], **options)
    with TemporaryDirectory() as folder:
        model.save(path := f"{folder}/model.tocsin")
        result, stream = model.score(data, details=True), tocsin.load(path).stream()
    cuts = [0, history, history + 1, history + 3, (history + len(data)) // 2, len(data)]
    pieces = [stream.update(data[a:b]) for a, b in pairwise(cuts)]
    np.testing.assert_array_equal(pd.concat(pieces)["score"], result["score"])
    return result[history:]


def test_a_fault_in_a_quiet_hour_is_judged_by_that_hours_spread(rng):
    hour = np.arange(48 * 25) % 48 / 2
    noise = np.where((hour >= 8) & (hour < 20), 10.0, 1.0) * rng.normal(size=len(hour))
    noise[48 * 23 + 6] = 14  # At 03:00. By day it would be ordinary.
    result = judged(dated("30min", level=noise), 48 * 20)
    assert result["alarm"][48 * 23 + 6] and result["alarm"].sum() <= 4


def test_a_ratio_is_judged_by_the_count_behind_it(rng):
    visits = np.exp(rng.uniform(1, 8, 2500)).round()
    visits[2400] = 2000
    bought = rng.binomial(visits.astype(int), np.where(np.arange(2500) == 2400, 0.18, 0.3))
    result = judged(dated("10min", visits=visits, conversion=bought / visits), 2000)
    assert result["alarm"][2400] and result["alarm"].sum() <= 6
    ratios = result[result["column"] == "conversion"]
    assert ratios["low"].min() >= 0 and ratios["high"].max() <= 1


@pytest.mark.parametrize(("step", "per_year", "years"), [("D", 365, 3), ("MS", 12, 5)])
def test_the_year_is_learned(rng, step, per_year, years):
    row = np.arange(per_year * (years + 1))
    season = 30 * np.cos(2 * np.pi * row / (365.25 if step == "D" else 12))
    gas = 100 + season + rng.normal(0, 1.5, len(row))
    summer = per_year * years + per_year // 2
    gas[summer] = 100  # Ordinary in spring.
    result = judged(dated(step, "2019-01-01", gas=gas), per_year * years)
    assert result["alarm"][summer] and result["alarm"].mean() <= 2 / per_year + 0.01
    assert abs(result["expected"][summer] - 70) < 4


def shop(rng, start, days, step, on_holidays):
    times = pd.date_range(start, periods=days * (24 if step == "h" else 1), freq=step)
    hump = 0.1 + np.sin(np.pi * times.hour / 24) ** 2 if step == "h" else 1
    mean = 900 * hump * np.where(times.day_of_week < 5, 1.0, 0.6)
    mean = mean * times.strftime("%Y-%m-%d").map(lambda day: on_holidays.get(day, 1.0))
    return pd.DataFrame({"time": times, "orders": rng.poisson(np.asarray(mean, float))})


def test_a_named_holiday_is_no_alarm_even_if_the_history_had_none(rng):
    data = shop(rng, "2025-09-01", 42, "h", {"2025-10-03": 0.3, "2025-10-08": 0.3})
    day = data["time"].dt.strftime("%m-%d")[24 * 28 :]
    assert judged(data, 24 * 28)["alarm"][day == "10-03"].any()
    alarm = judged(data, 24 * 28, holidays="de")["alarm"]
    assert alarm[day == "10-08"].sum() >= 12 and alarm[day < "10-08"].sum() <= 2


def test_an_outage_on_a_holiday_alarms(rng):
    usual = dict.fromkeys(("2025-01-01", "2025-01-20", "2025-02-17", "2025-05-26"), 0.4)
    data = shop(rng, "2024-12-28", 200, "D", usual | {"2025-06-19": 0.4, "2025-07-04": 0.02})
    alarm = judged(data, 160, holidays="US")["alarm"]
    assert data["time"][alarm.index[alarm]].dt.strftime("%m-%d").tolist() == ["07-04"]


def test_days_that_recur_each_year_are_learned_unasked(rng):
    closed = [f"{year}-12-25" for year in range(2020, 2025)]
    closed += ["2020-04-13", "2021-04-05", "2022-04-18", "2023-04-10", "2024-04-01"]  # By Easter.
    data = shop(rng, "2020-01-01", 1826, "D", dict.fromkeys([*closed, "2024-08-06"], 0.0))
    result = judged(data, 1461)
    loud = data["time"][result.index[result["score"] > 6]]
    assert loud.dt.strftime("%m-%d").tolist() == ["08-06"]


@pytest.mark.parametrize(
    ("options", "words"),
    [({"holidays": "Narnia"}, "country's code"), ({"holidays": "DE-XX"}, "BY"),
     ({"holidays": "DE", "time": False}, "clock of dates")],
)  # fmt: skip
def test_holidays_that_cannot_be_used_are_refused(rng, options, words):
    with pytest.raises(tocsin.TocsinError, match=words):
        tocsin.fit(shop(rng, "2025-01-01", 30, "D", {}), **options)


def test_a_switch_column_says_what_to_expect_whenever_it_turns(rng):
    running = np.repeat(np.arange(40) % 2, rng.integers(40, 120, 40))
    heat = lfilter([0.25], [1, -0.75], 20 + 40.0 * running) + rng.normal(0, 0.3, len(running))
    flow, last = running * rng.normal(30, 1, len(running)), len(running) - 20
    heat[last:] -= 5
    result = judged(dated("5min", running=running, heat=heat, flow=flow)[30:], 2000)
    assert result["alarm"].loc[last:].mean() > 0.8 and result["alarm"].loc[: last - 1].mean() < 0.02


def test_an_angle_may_go_round_and_round(rng):
    degrees = rng.normal(0, 6, 4000).cumsum()
    degrees[3500] += 150
    result = judged(dated("10min", vane=(degrees % 360).round(1)), 3000)
    assert result["alarm"][3500] and result["alarm"].sum() <= 10
    assert result[["expected", "low", "high"]].stack().between(0, 360).all()


def test_a_tap_that_never_closes_alarms(rng):
    litres = (rng.random(3000) < 0.3) * rng.lognormal(2, 1, 3000)
    litres[2800:] += rng.uniform(1, 2, 200)
    result = judged(dated("15min", litres=litres), 2500, adapt=False)
    assert result["alarm"].loc[2850:].all() and "no pause" in result["reason"][2900]


@pytest.mark.parametrize("kind", ["spike", "code", "counter", "context"])
def test_a_gross_value_does_not_move_what_is_expected_of_its_neighbours(rng, kind):
    walk = 500 + rng.normal(0, 1, 1500).cumsum()
    data = dated("min", x=rng.poisson(50, 1500).cumsum() * 1.0 if kind == "counter" else walk)
    data["load"] = rng.normal(50, 5, 1500)
    data["x"] += data["load"] * (kind == "context")
    column, options = ("load", {"context": "load"}) if kind == "context" else ("x", {})
    data.loc[1300, column] = walk[1300] + 12 if kind == "spike" else -9999
    data.loc[200:900:50, column] = data[column] if kind == "spike" else -9999
    result = judged(data, 1000, **options).loc[1300:1310]
    assert result["alarm"].tolist() == [kind != "context"] + [False] * 10


def test_no_band_or_reason_leaves_the_values_that_a_column_can_have(rng):
    humidity = (85 + 20 * np.sin(np.arange(900) / 30) + rng.normal(0, 4, 900)).clip(0, 100)
    humidity[800] = -9999
    result = judged(dated("min", humidity=humidity), 700)
    assert result[["expected", "low", "high"]].stack().between(0, 100).all()
    errors = rng.poisson(0.5, 900)
    errors[800] = 30
    result = judged(dated("min", errors=errors), 700)
    assert result["low"].min() == 0 and "expected 0 to" in result["reason"][800]


@pytest.mark.parametrize(("step", "kept"), [(120.0, 120.0), (4.2e143, None), (np.nan, None)])
def test_a_model_that_can_detect_nothing_in_a_column_says_so(rng, caplog, monkeypatch, step, kept):
    monkeypatch.setattr(Monitor, "sensitivity_", np.array([[step, step / 60], [2.0, 0.1]]))
    model = tocsin.fit(dated("min", air=rng.uniform(55, 72, 60), steady=rng.normal(5, 1, 60)))
    assert "next to nothing in 'air':" in caplog.text
    assert model.summary["sensitivity"]["air"]["step"] == kept


def test_a_stream_follows_a_daily_pattern_that_moved(rng):
    row = np.arange(96 * 40)
    load = 50 + 40 * np.sin(2 * np.pi * (row + 6 * (row >= 96 * 30)) / 96) + rng.normal(0, 1, 3840)
    load[3800:3804] += 12
    result = judged(dated("15min", load=load), 96 * 14, adapt=True).loc[96 * 34 :]
    assert result["alarm"].loc[3800:3803].all() and (result["status"] == "ok").mean() > 0.95
