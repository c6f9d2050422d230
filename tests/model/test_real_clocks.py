import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_seasonal


@pytest.fixture(scope="module")
def history():
    return make_seasonal(1440, anomalies=(), start="2025-10-15", seed=1).drop(columns="label")


@pytest.fixture(scope="module")
def model(history):
    return tocsin.fit(history)


@pytest.fixture
def today():
    """It spans the end of summer time in Europe, on 25 October."""
    return make_seasonal(900, anomalies=(), start="2026-10-20", seed=2).drop(columns="label")


def in_berlin(frame):
    return frame.assign(time=frame["time"].dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))


def notices(model):
    return " ".join(model.summary["notices"])


def test_a_gap_in_the_clock_keeps_the_cycle_in_phase(model, today):
    gapped = model.score(today.drop(range(600, 637)))
    today.loc[600:636, "value"] = np.nan
    pd.testing.assert_frame_equal(gapped, model.score(today).drop(range(600, 637)))
    assert gapped["status"][[599, 637, 660]].tolist() == ["ok", "partial", "ok"]
    assert gapped["alarm"].mean() < 0.01


def test_after_a_very_long_gap_the_series_starts_afresh(today):
    model = tocsin.fit(make_seasonal(3000, anomalies=()).drop(columns="label"), adapt=False)
    today.loc[500:, "time"] += pd.Timedelta(days=20_000)
    np.testing.assert_allclose(model.score(today)["score"][500:], model.score(today[500:])["score"])


@pytest.mark.parametrize("stamp", ["missing", "repeated"])
def test_a_row_with_a_bad_time_still_fills_its_step(model, today, stamp):
    tidy = model.score(today)
    today.loc[400, "time"] = pd.NaT if stamp == "missing" else today["time"][399]
    pd.testing.assert_frame_equal(model.score(today), tidy)


def test_a_late_row_is_marked_and_keeps_its_place(model, today):
    arrived = today.iloc[[*range(300), 301, 300, *range(302, 900)]]
    result = model.score(arrived)
    assert result.index.equals(arrived.index)
    assert result["status"][300] == "partial"
    assert "1 row came late" in " ".join(result.attrs["summary"]["notices"])


def test_a_history_in_any_order_gives_the_same_model(model, history):
    for rows in (history[::-1], history.sample(frac=1, random_state=0)):
        sorted_for_us = tocsin.fit(rows, time="time")
        assert sorted_for_us.detector.threshold_ == pytest.approx(model.detector.threshold_)
        assert "not in time order" in notices(sorted_for_us)


def test_the_calendar_keeps_to_the_wall_clock_when_summer_time_ends(model, today):
    """The process follows local time, so its cycle moves by an hour in UTC."""
    local = today["time"].dt.tz_localize("Europe/Berlin", ambiguous=True)
    zoned = today.assign(time=local)
    for frame in (zoned, zoned.assign(time=local.map(pd.Timestamp.isoformat))):
        assert model.score(frame)["alarm"].mean() < 0.01
    pd.testing.assert_frame_equal(model.score(zoned)[:400], model.score(today)[:400])
    assert model.score(today.assign(time=local.dt.tz_convert("UTC")))["alarm"].mean() > 0.1


def test_local_times_that_repeat_an_hour_keep_their_order(history):
    local = history.assign(time=in_berlin(history)["time"].dt.tz_localize(None))
    refitted = tocsin.fit(local, detector="autoregression")
    tidy = tocsin.fit(history, detector="autoregression")
    assert refitted.detector.threshold_ == pytest.approx(tidy.detector.threshold_)
    assert "goes back an hour" in notices(refitted)
    np.testing.assert_array_equal(tidy.score(local)["score"], tidy.score(history)["score"])


def test_uneven_steps_are_not_gaps(model, history):
    waits = np.random.default_rng(0).uniform(300, 1500, len(history)).cumsum()
    uneven = history.assign(time=history["time"][0] + pd.to_timedelta(waits, unit="s"))
    refitted = tocsin.fit(uneven)
    assert "uneven" in notices(refitted)
    assert (refitted.score(uneven)["status"][20:] == "ok").all()


def test_a_history_with_gaps_and_holes_keeps_its_sensitivity(model, history, today):
    holed = history.drop([*range(500, 540), *range(900, 903)])
    holed.loc[np.random.default_rng(0).random(len(holed)) < 0.05, "value"] = np.nan
    refitted = tocsin.fit(holed)
    today.loc[700, "value"] += 5
    alarms = refitted.score(today)["alarm"]
    assert "2 gaps" in notices(refitted)
    assert alarms[700]
    assert alarms.mean() < 0.02


def test_one_silent_sensor_leaves_the_others_watched():
    values = np.random.default_rng(0).normal(size=(1300, 3))
    model = tocsin.fit(values[:1000], time=True)
    values[1000:, 0], values[1200, 1] = np.nan, 9
    result = model.score(values)[1000:]
    assert (result["status"] == "partial").all()
    assert result["reason"][1200].startswith("x1 = 9")
    assert result["alarm"].mean() < 0.03


def test_a_counter_is_left_out_of_shuffled_rows_too(history, model, today):
    shuffled = history.assign(hours=np.arange(len(history)) / 4).sample(frac=1, random_state=0)
    assert tocsin.fit(shuffled, time="time").score(today).equals(model.score(today))
