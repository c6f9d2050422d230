"""When a model adapts unasked, how a change is shown, and the periods that a user rules out."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import tocsin


def noise(rows, step="15min", **clock):
    times = pd.date_range("2025-03-03", periods=rows, freq=step, **clock)
    return pd.DataFrame({"time": times, "x": np.random.default_rng(0).normal(50, 1, rows)})


def with_step(frame, first, last, by=20):
    return frame.assign(x=frame["x"] + by * ((frame.index >= first) & (frame.index <= last)))


@pytest.mark.parametrize(
    ("history", "options", "adapts"),
    [
        (noise(72, "h"), {}, True),
        (noise(48, "h"), {}, False),
        (noise(900, "min"), {}, True),
        (noise(900, "s"), {}, False),
        (noise(400)[["x"]], {"time": True}, False),
        (noise(400), {"adapt": False}, False),
        (noise(400), {"calibration": "sigma"}, False),
        (noise(400), {"detector": "autoregression"}, False),
        (noise(48, "h"), {"relearn_after": 5}, True),
    ],
)
def test_a_dated_history_of_a_running_process_adapts(history, options, adapts):
    assert tocsin.fit(history, **options).summary.get("adapt", False) == adapts


def test_each_machine_of_a_fleet_decides_for_itself():
    rows = pd.concat([noise(800).assign(pump="old"), noise(800)[400:].assign(pump="new")])
    model = tocsin.fit(rows[rows.index < 500], by="pump")
    result = model.score(with_step(rows, 600, 799).reset_index(drop=True))
    assert result["status"].groupby(rows["pump"].to_numpy()).last().tolist() == ["ok", "changed"]


def test_a_change_is_one_event_until_it_ends_though_rows_are_missing(cli, tmp_path):
    rows = with_step(noise(1400), 1000, 1299)
    rows.loc[1100:1105, "x"] = np.nan
    rows = rows.drop(range(1150, 1190))
    model = tocsin.fit(rows[:900], false_incidents="1/week")
    result = model.score(rows)
    (event,) = tocsin.events(result, rows).itertuples()
    assert (event.start, event.alarms) == (rows["time"][1000], 24) and event.reason
    assert rows["time"][1299] <= event.end <= rows["time"][1303]
    assert result.attrs["summary"]["changed"] == (result["status"] == "changed").sum() > 200
    model.save(tmp_path / "model")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert "stayed away" in cli("score", tmp_path / "model", tmp_path / "rows.csv").out


def test_unlabelled_faults_are_named_and_do_not_blunt_the_model():
    rows, starts = noise(9000, "min"), np.arange(100, 9000, 640)
    rows.loc[(starts[:, None] + np.arange(5)).ravel(), "x"] -= 12
    model = tocsin.fit(rows[:8000], false_incidents="1/week")
    stretches = model.summary["set_aside"]
    assert len(stretches) == 13 and {each["column"] for each in stretches} == {"x"}
    for each, start in zip(stretches, starts, strict=False):
        assert (
            start - 2 < each["first_row"] <= start + 1
            and start + 5 <= each["last_row"] < start + 15
        )
        assert pd.Timestamp(each["start"]) == rows["time"][each["first_row"] - 1]
    assert model.score(rows)["alarm"][starts].all()


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_excluded_periods_teach_nothing_and_alarm_only_past_a_limit(zone, tmp_path):
    rows = with_step(with_step(noise(1200, tz=zone), 96, 383), 960, 1055)
    rows.loc[1000, "x"] = 500
    periods = [(date(2025, 3, 4), "2025-03-06"), (rows["time"][960], rows["time"][1055])]
    options = {"exclude": periods, "limits": {"x": (None, 100)}, "false_incidents": "1/week"}
    tocsin.fit(rows[:900], **options).save(tmp_path / "model")
    model = tocsin.load(tmp_path / "model")
    assert model.summary["rows"]["used"] == 900 - 288
    result = model.score(with_step(rows, 1100, 1100))
    assert result.index[result["alarm"]].tolist() == [1000, 1100]
    assert not (result["status"] == "changed").any()
    found = tocsin.detect(rows, exclude=periods, limits=options["limits"])["alarm"]
    assert found[1000] and found[96:384].sum() + found[960:1056].sum() == 1


@pytest.mark.parametrize(
    "exclude",
    [
        "2025-03-04",
        ("2025-03-04", "2025-03-05"),
        [("2025-03-05", "2025-03-04")],
        [("soon", 1)],
        [(1, 2)],
    ],
)
def test_a_period_that_cannot_be_meant_is_refused(exclude):
    with pytest.raises(tocsin.TocsinError, match="exclude"):
        tocsin.fit(noise(50), exclude=exclude)


def test_the_command_line_takes_periods_and_can_freeze(cli, tmp_path):
    noise(400).to_csv(data := tmp_path / "rows.csv", index=False)
    flags = ["--no-adapt", "--exclude", "2025-03-03T00:00/2025-03-03T00:45", "--json"]
    summary = cli("fit", data, "-o", tmp_path / "model", *flags).json
    assert summary["rows"]["used"] == 396 and not summary.get("adapt")


def test_an_adapting_model_can_be_recalibrated():
    rows = noise(2000)
    model = tocsin.fit(rows[:1000]).recalibrate(rows[1000:], false_alarm_rate=0.05)
    assert 0.025 < model.score(rows)["alarm"].mean() < 0.075
