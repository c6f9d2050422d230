"""What users say they know: it is checked, saved, and holds for any detector."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.calibration._budget import within_budget
from tocsin.detectors.base import SeriesDetector

HISTORY = 1000


@pytest.fixture(scope="module")
def readings():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(50, 2, (1400, 3)), columns=["air", "errors", "volts"])
    data.loc[1100, "air"], data.loc[1150, "errors"], data.loc[1200, "errors"] = 90, 20, 80
    data.loc[1250, "volts"], data.loc[1300, "volts"] = 65, 90
    return data.assign(time=pd.date_range("2025-01-06", periods=1400, freq="h"))


KNOWN = {"context": ["air"], "direction": {"errors": "up"}, "tolerance": {"volts": 25}}
PLANTED = [1100, 1150, 1200, 1250, 1300]


@pytest.mark.parametrize("detector", ["auto", "hotelling", "autoregression"])
def test_context_direction_and_tolerance_hold_after_saving(readings, detector, tmp_path):
    model = tocsin.fit(readings[:HISTORY], detector=detector, **KNOWN)
    model.save(tmp_path / "model")
    result = tocsin.load(tmp_path / "model").score(readings)
    assert result["alarm"][PLANTED].tolist() == [False, False, True, False, True]
    assert result["alarm"].equals(result["p_value"] <= 0.0027)
    pd.testing.assert_frame_equal(result, model.stream().update(readings))


@pytest.mark.parametrize("job", ["auto", "hotelling", "table", "detect"])
def test_a_tolerance_may_be_a_share_of_the_expected_value(readings, job, tmp_path):
    """65 is 30% above what is expected, and 90 is 80% above it."""
    for share, alarms in (("50%", [False, True]), ("10%", [True, True])):
        rows, given = readings[["time", "air", "volts"]], {"tolerance": {"volts": share}}
        if job == "detect":
            result = tocsin.detect(rows, **given)
        else:
            rows = rows.drop(columns="time") if job == "table" else rows
            detector = "auto" if job == "table" else job
            tocsin.fit(rows[:HISTORY], detector=detector, **given).save(tmp_path / "model")
            result = tocsin.load(tmp_path / "model").score(rows)
        assert result["alarm"][[1250, 1300]].tolist() == alarms


@pytest.mark.parametrize("time", ["time", False])
def test_detect_takes_them_too(readings, time):
    result = tocsin.detect(readings.drop(columns=[] if time else "time"), time=time, **KNOWN)
    assert result["alarm"][PLANTED].tolist() == [False, False, True, False, True]


@pytest.mark.parametrize("options", [{}, {"detector": "knn"}, {"adapt": True}])
def test_a_row_outside_its_limits_always_alarms(readings, options):
    limits = {"volts": (47, None), "errors": (None, 70)}
    result = tocsin.fit(readings[:HISTORY], limits=limits, **options).score(readings, details=True)
    low = result[readings["volts"] < 47]
    assert low["alarm"].all() and (low["p_value"] <= 0.0027).all()
    assert low["reason"].str.contains("volts = .*, below its limit of 47").all()
    assert result["reason"][1200].startswith("errors = 80, above its limit of 70")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "sideways"}, "direction"),
        ({"direction": {"wind": "up"}}, "wind"),
        ({"limits": {"volts": (5, 1)}}, "low and a high"),
        ({"limits": {"volts": (None, None)}}, "low and a high"),
        ({"limits": {"volts": 5}}, "low and a high"),
        ({"limits": {"time": (0, 1)}}, "cannot name 'time'"),
        ({"tolerance": {"volts": -1}}, "from 0 up"),
        ({"tolerance": {"volts": "-5%"}}, "or a percentage"),
        ({"tolerance": 2}, "for each column"),
        ({"context": ["air", "errors", "volts"]}, "Every column"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
        ({"false_incidents": "weekly"}, "1/week"),
        ({"false_incidents": "0/week"}, "above 0"),
        ({"false_incidents": "1/week", "false_alarm_rate": 0.01}, "not both"),
        ({"false_incidents": "1/week", "time": False}, "clock of dates"),
        ({"adapt": True, "detector": "knn"}, "cannot adapt"),
        ({"relearn_after": "1h", "adapt": False}, "a model that adapts"),
    ],
)
def test_a_mistake_is_named(readings, options, message):
    with pytest.raises(tocsin.TocsinError, match=message):
        tocsin.fit(readings[:200], **options)


def test_the_flags(cli, readings):
    readings[:HISTORY].to_csv("history.csv", index=False)
    readings.to_csv("all.csv", index=False)
    flags = ["--context", "air", "--direction", "errors=up", "--tolerance", "volts=50%"]
    flags += ["--limit", "volts=-5:60", "--false-incidents", "1/month"]
    fitted = cli("fit", "history.csv", "-o", "m.tocsin", *flags)
    assert "1 a month" in fitted.out and "volts from -5 up to 60" in fitted.out
    cli("score", "m.tocsin", "all.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")["alarm"][PLANTED].tolist() == [False, False, True, True, True]
    assert "COL=LOW:HIGH" in cli("detect", "all.csv", "--limit", "volts=60").err


class Hours(SeriesDetector):
    """Scores each row with its local hour."""

    def learn(self, rows):
        pass

    def score_rows(self, rows):
        return rows.local_times[rows.steps] % 86_400 / 3600


BERLIN = pd.date_range("2025-03-20", periods=480, freq="h", tz="Europe/Berlin")


@pytest.mark.parametrize(
    ("clock", "zone"),
    [
        (BERLIN, None),
        (BERLIN.astype(str), None),
        (BERLIN.tz_localize(None), None),
        (BERLIN.tz_localize(None), "Europe/Berlin"),
        (BERLIN.tz_convert("UTC"), "Europe/Berlin"),
        (BERLIN.tz_convert(None), "Europe/Berlin"),
        (BERLIN.tz_convert("Asia/Kolkata").astype(str), "Europe/Berlin"),
    ],
)
def test_a_detector_sees_the_wall_clock_across_daylight_saving(clock, zone):
    data = pd.DataFrame({"time": clock, "x": np.random.default_rng(0).normal(size=480)})
    model = tocsin.fit(data, time="time", detector=Hours(), timezone=zone)
    assert model.score(data)["score"].tolist() == BERLIN.hour.tolist()


@pytest.mark.parametrize("typo", ["2037-01-01", "2025-03-01", "1925-02-20"])
@pytest.mark.parametrize("cut", [1, 100, 101, 102])
@pytest.mark.parametrize("row", [HISTORY, 1100])
def test_a_mistyped_time_has_a_local_effect(readings, typo, cut, row, tmp_path):
    data = readings.copy()
    data.loc[row, "time"] = pd.Timestamp(typo)
    model, later = tocsin.fit(data[:300], detector="autoregression"), data[HISTORY:]
    whole, stream = model.score(later), model.stream()
    assert (whole["status"].loc[row + 30 :] == "ok").all()
    first = stream.update(later[:cut])
    stream.save(tmp_path / "state")
    rest = model.stream(tmp_path / "state").update(later[cut:])
    pd.testing.assert_frame_equal(pd.concat([first, rest]), whole)


@pytest.mark.parametrize("burst", [1, 8])
@pytest.mark.parametrize("incident_rate", [1e-3, 1e-4])
def test_a_budget_holds_on_later_scores(burst, incident_rate):
    rng, shares = np.random.default_rng(0), []
    for _ in range(40):
        scores = np.abs(np.convolve(rng.normal(size=230_000), np.ones(burst), "same"))
        calibration = within_budget(scores[:30_000], incident_rate)
        alarms = np.flatnonzero(calibration.alarms(scores[30_000:]))
        shares.append((np.diff(alarms, prepend=-99) > 10).sum() / 200_000 / incident_rate)
    assert 0.5 < np.mean(shares) < 1.4
