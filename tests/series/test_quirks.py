"""Ordinary series that must neither deafen the monitor nor flood it."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import tocsin


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def dated(step, **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(time=pd.date_range("2024-02-05", periods=len(frame), freq=step))


def scored(frame, history, **options):
    return tocsin.fit(frame[:history], **options).score(frame)[history:]


def flagged(result):
    return result["alarm"] | (result["status"] == "changed")


def assert_finds_only(result, first, last, share=0.9):
    assert flagged(result).loc[first:last].mean() >= share
    assert result["alarm"].drop(range(first, last + 4)).mean() < 0.015


def test_rounding_in_a_later_export_breaks_no_relation(rng):
    volts = rng.normal(12, 0.3, 2500)
    frame = dated("h", volts=volts, amps=volts / 40 + rng.normal(0, 1e-6, 2500))
    frame.loc[2000:, ["volts", "amps"]] = frame.loc[2000:, ["volts", "amps"]].round(3)
    frame.loc[2300:2309, "amps"] += 0.01
    assert_finds_only(scored(frame, 2000), 2300, 2309)


def test_one_step_of_a_coarse_sensor_is_no_alarm_but_several_are():
    frame = dated("h", setting=np.full(900, 45.6))
    frame.loc[700:, "setting"], frame.loc[800:805, "setting"] = 45.7, 46.5
    assert_finds_only(scored(frame, 600), 800, 805, share=1)


@pytest.mark.parametrize("length", [1, 30, 150])
@pytest.mark.parametrize("clock", ["time", True])
def test_alarms_end_within_three_rows_and_have_no_echo(rng, length, clock):
    frame = dated("h", load=5 * np.sin(np.arange(2400) * np.pi / 12) + rng.normal(0, 0.3, 2400))
    frame.loc[2000 : 1999 + length, "load"] += 40
    result = scored(frame if clock == "time" else frame[["load"]], 1800, time=clock)
    assert flagged(result).loc[2000 : 1999 + length].all()
    assert result["alarm"].loc[2003 + length : 2130 + length].sum() <= 2


def test_a_slow_climb_in_a_sensor_that_wanders_is_found(rng):
    heat = lfilter([1], [1, -0.99], rng.normal(size=6300)) + np.linspace(0, 40, 6300)
    heat[6100:] += np.linspace(0, 200, 200).clip(max=90)
    alarms = flagged(scored(dated("h", heat=heat), 5000))
    assert alarms.loc[6170:6270].mean() > 0.9
    assert alarms.loc[:6099].mean() < 0.02


def test_a_working_day_as_quiet_as_a_sunday_is_found(rng):
    frame = dated("15min", calls=np.zeros(96 * 28))
    clock = frame["time"].dt
    busy = (clock.day_of_week < 5) & clock.hour.between(8, 17) & (clock.date != clock.date[96 * 23])
    frame["calls"] = rng.poisson(np.where(busy, 300, 100))
    assert_finds_only(scored(frame, 96 * 21), 96 * 23 + 32, 96 * 23 + 71)


def test_the_end_of_the_month_is_expected_and_its_absence_is_found(rng):
    frame = dated("D", orders=rng.normal(200, 5, 900))
    ends = frame.index[frame["time"].dt.is_month_end]
    frame.loc[ends[:-1], "orders"] += 150
    assert_finds_only(scored(frame, 700), ends[-1], ends[-1])


def test_a_counter_is_judged_by_its_rate_and_explained_by_its_reading(rng):
    rises = rng.poisson(np.where(np.arange(3000) // 10 == 270, 10, 80))
    frame = dated("min", sent=pd.Series(rises).groupby(np.arange(3000) // 410).cumsum())
    result = scored(frame, 2000)
    assert_finds_only(result, 2700, 2709)
    expected = float(result["reason"][2700].split("expected ")[1].split()[0])
    assert expected == pytest.approx(frame["sent"][2699] + 80, abs=10)


def test_a_dip_in_steady_growth_is_found(rng):
    frame = dated("h", stored=500 + 3.0 * np.arange(2500) + rng.normal(0, 1, 2500))
    frame.loc[2300:2309, "stored"] -= 40
    assert_finds_only(scored(frame, 1500), 2300, 2309)


def test_a_skewed_sensor_that_falls_to_nothing_is_found(rng):
    frame = dated("D", volume=rng.lognormal(7, 0.7, 1000))
    frame.loc[900, "volume"] = 0
    assert_finds_only(scored(frame, 700), 900, 900)


def test_unlabelled_faults_in_the_history_do_not_hide_a_smaller_one(rng):
    frame = dated("h", lag=rng.normal(10, 1, 1300))
    frame.loc[[*range(200, 215), *range(640, 650)], "lag"] += 60
    frame.loc[1200:1209, "lag"] += 10
    assert_finds_only(scored(frame, 1000), 1200, 1209)


@pytest.mark.parametrize("seed", [0, 3, 7])
def test_one_spiky_sensor_does_not_set_the_threshold_for_the_rest(seed):
    rng = np.random.default_rng(seed)
    frame = dated(
        "min",
        spiky=rng.standard_cauchy(4000),
        **dict(zip("abc", rng.normal(size=(3, 4000)), strict=True)),
    )
    frame.loc[3500:3519, "b"] += 8
    assert_finds_only(scored(frame, 3000), 3500, 3519)


def test_a_context_explains_a_sensor_and_its_absence_raises_no_alarm(rng):
    demand = rng.normal(50, 10, 1500)
    demand[1200] = 150
    frame = dated("h", demand=demand, power=3 * demand + rng.normal(0, 1, 1500))
    frame.loc[1300:1319, "demand"], frame.loc[1400, "power"] = np.nan, frame["power"][1400] + 12
    assert_finds_only(scored(frame, 1000, context=["demand"]), 1400, 1400)


def test_a_step_of_twice_the_stated_sensitivity_is_found_and_a_third_of_it_is_not(rng):
    frame = dated("h", level=rng.normal(100, 2, 2300))
    model = tocsin.fit(frame[:2000], false_alarm_rate=0.0005)
    step, later = model.detector.sensitivity_[0, 0], frame.index >= 2100
    for size, found in ((2 * step, True), (step / 3, False)):
        alarms = flagged(model.score(frame.assign(level=frame["level"] + size * later)))[2170:]
        assert (alarms.mean() > 0.5) == found


def test_the_band_holds_the_quiet_readings_and_leaves_out_a_spike(rng):
    frame = dated("h", load=np.sin(np.arange(1300) * np.pi / 12) + rng.normal(0, 0.1, 1300))
    frame.loc[1200, "load"] += 2
    result = tocsin.fit(frame[:1000]).score(frame, details=True)[1000:]
    inside = result["observed"].between(result["low"], result["high"])
    assert inside[~result["alarm"]].all() and not inside[1200]
    assert result["expected"][1200] == pytest.approx(0, abs=0.2)


def test_a_lasting_step_in_a_sensor_that_wanders_is_not_forgotten(rng):
    level = np.cumsum(rng.normal(0, 0.3, 3000)) + 20 * (np.arange(3000) >= 2300)
    result = scored(dated("5min", x=rng.normal(level)), 2000)
    assert flagged(result).loc[2300:2400].mean() > 0.9
