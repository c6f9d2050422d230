import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant
from tocsin.runtime._events import EventLog

ALARMS = [0, 1, 2, 10, 13, 14, 29]
MODEL = {"time": "time", "step_seconds": 60.0}


@pytest.fixture
def data():
    return pd.DataFrame({"time": pd.date_range("2025-01-01", periods=30, freq="min"), "x": 0.0})


@pytest.fixture
def result():
    alarm = np.isin(np.arange(30), ALARMS)
    score = np.where(np.isin(np.arange(30), [1, 13]), 9.0, 5.0 * alarm)
    reasons = [f"row {row}" for row in range(30)]
    frame = pd.DataFrame(
        {"score": score, "p_value": np.exp(-score), "alarm": alarm, "reason": reasons}
    )
    frame.attrs["summary"] = {"model": dict(MODEL)}
    return frame


def spans(events):
    return list(zip(events["start"].dt.minute, events["end"].dt.minute, strict=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(0, 2), (10, 10), (13, 14), (29, 29)]),
        ({"quiet_period": 1}, [(0, 2), (10, 10), (13, 14), (29, 29)]),
        ({"quiet_period": 2}, [(0, 2), (10, 14), (29, 29)]),
        ({"quiet_period": "2min"}, [(0, 2), (10, 14), (29, 29)]),
        ({"min_duration": 2}, [(0, 2), (13, 14)]),
        ({"min_duration": pd.Timedelta(minutes=3)}, [(0, 2)]),
        ({"min_duration": 4, "quiet_period": 2}, [(10, 14)]),
    ],
)
def test_alarms_merge_then_short_events_go(result, data, options, expected):
    assert spans(tocsin.events(result, data, **options)) == expected


def test_an_event_carries_its_peak(result):
    event = tocsin.events(result, quiet_period=2).iloc[1]
    assert event.to_dict() == {
        "start": 10, "end": 14, "rows": 5, "alarms": 3,
        "peak": 13, "score": 9.0, "p_value": np.exp(-9.0), "reason": "row 13",
    }  # fmt: skip


def test_chunks_give_the_same_events(result, data):
    log = EventLog("time", None, 60.0, 1, 2)
    for rows in (slice(start, start + 2) for start in range(0, 30, 2)):
        log.add(data[rows], result[rows], result.index[rows])
    pd.testing.assert_frame_equal(log.events(), tocsin.events(result, data, quiet_period=2))


def test_an_outage_ends_an_event(result, data):
    data.loc[2:, "time"] += pd.Timedelta(hours=5)
    assert spans(tocsin.events(result, data))[:2] == [(0, 1), (2, 2)]
    assert spans(tocsin.events(result, data, quiet_period="6h")) == [(0, 29)]


def test_machines_have_their_own_events(result, data):
    result.attrs["summary"]["model"] |= {"by": "pump", "step_seconds": 120.0}
    events = tocsin.events(result, data.assign(pump=["a", "b"] * 15))
    assert events["pump"].tolist() == ["a", "b", "a", "b", "a", "b"]
    assert spans(events)[:2] == [(0, 2), (1, 1)]
    with pytest.raises(tocsin.TocsinError, match="pump"):
        tocsin.events(result)


def test_no_alarm_gives_an_empty_table_with_the_usual_columns(result, data):
    none = tocsin.events(result.assign(alarm=False), data)
    assert none.empty
    assert list(none) == list(tocsin.events(result, data))


@pytest.mark.parametrize("duration", ["soon", "-3", 2.5, "nat"])
def test_a_bad_duration_is_refused(result, duration):
    with pytest.raises(tocsin.TocsinError, match="min_duration"):
        tocsin.events(result, min_duration=duration)


def test_a_time_needs_a_clock(result):
    result.attrs = {}
    with pytest.raises(tocsin.TocsinError, match="no clock"):
        tocsin.events(result, quiet_period="1h")


def test_the_commands_fit_score_and_list_events(cli):
    today = make_plant(1920, seed=2)
    make_plant(1920, anomalies=(), seed=1).to_csv("history.csv", index=False)
    today.to_csv("today.csv", index=False)
    fitted = cli("fit", "history.csv", "-o", "plant.tocsin")
    assert "later blocks" in fitted.out
    assert "a day" in fitted.out
    options = ["--events", "events.csv", "--quiet-period", "2h", "--json"]
    summary = cli("score", "plant.tocsin", "today.csv", *options).json
    events = pd.read_csv("events.csv", parse_dates=["start", "end"])
    assert summary["events"] == len(events) < 16
    for planted in today.attrs["anomalies"]:
        last = today["time"][planted["stop"] - 1]
        (reason,) = events["reason"][(events["start"] <= last) & (last <= events["end"])]
        assert planted["column"] in reason
