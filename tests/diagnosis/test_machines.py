"""Which machine and column."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tocsin
from tocsin.cli._app import app
from tocsin.datasets import make_services
from tocsin.diagnosis._outlook import quantile, running_means

START = pd.Timestamp("2025-03-03 14:00")


def fleet(before=60, after=15, step="1min", seed=0):
    rng = np.random.default_rng(seed)
    time = START + pd.Timedelta(step) * np.arange(-before, after)
    table = pd.MultiIndex.from_product([time, ["api", "db", "web"]], names=["time", "host"])
    size = len(table)
    return table.to_frame(index=False).assign(
        cpu=rng.normal(40, 2, size), latency=rng.normal(100, 5, size)
    )


def add(table, host, column, amount, start=0, end=None):
    """From `start` to `end`, in minutes after START."""
    minutes = (table["time"] - START) / pd.Timedelta("1min")
    rows = (
        (table["host"] == host) & (minutes >= start) & (minutes < (np.inf if end is None else end))
    )
    table.loc[rows, column] += amount
    return table


def first(table, start=START, **keywords):
    return tuple(
        tocsin.diagnose(table, start, by="host", **keywords).iloc[0][["machine", "column"]]
    )


def test_a_suspect_has_its_figures():
    found = tocsin.diagnose(add(fleet(), "db", "cpu", -25, start=4), START, by="host")
    assert list(found) == ["machine", "column", "observed", "expected", "since", "score", "reason"]
    top = found.iloc[0]
    assert (top.machine, top.column, top.since) == ("db", "cpu", START + pd.Timedelta("4min"))
    assert (top.observed, top.expected) == pytest.approx((15, 40), abs=2)
    assert top.reason.startswith("cpu fell from") and found["score"].is_monotonic_decreasing


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_suspect(seed, caplog):
    found = tocsin.diagnose(fleet(seed=seed), START, by="host")
    assert found.empty and "reason" in found and "Nothing stands out" in caplog.text


@pytest.mark.parametrize("minutes", [-2, 2])
@pytest.mark.parametrize(("step", "rows"), [("1min", 20), ("2s", 150)])
def test_the_start_may_be_off(minutes, step, rows):
    table = add(fleet(rows, rows, step), "db", "cpu", 20)
    found = tocsin.diagnose(table, START + pd.Timedelta(minutes, "min"), by="host")
    assert (found["machine"][0], found["since"][0]) == ("db", START)


def test_earlier_faults_gaps_and_flat_columns_do_not_mislead():
    table = add(fleet(), "db", "latency", 80).assign(version=7.0, memory=4e9)
    add(table, "db", "latency", 300, -40, -32)
    add(table, "web", "cpu", 30, -25)  # A step that has been there a while.
    add(table, "api", "memory", 4096)
    table.loc[table.sample(frac=0.15, random_state=0).index, "latency"] = np.nan
    found = tocsin.diagnose(table.sample(frac=0.9, random_state=1), START, by="host")
    assert (found["machine"][0], found["column"][0]) == ("db", "latency")
    assert not {"version", "memory"} & set(found["column"])


def test_a_flat_column_that_jumps_is_a_suspect():
    assert first(add(fleet().assign(errors=0), "web", "errors", 40)) == ("web", "errors")


def test_a_machine_that_stops_sending_is_a_suspect():
    table = fleet()
    found = tocsin.diagnose(table[(table["host"] != "db") | (table["time"] < START)], START)
    assert (found["machine"][0], found["since"][0]) == ("db", START)
    assert "stopped" in found["reason"][0] and np.isnan(found["observed"][0])


def test_a_daily_cycle_and_a_counter_are_allowed_for():
    table = fleet(24 * 8, 6, "1h")
    table["cpu"] += 30 * np.sin(table["time"].dt.hour * np.pi / 12)
    table["served"] = table.groupby("host")["latency"].cumsum()
    assert tocsin.diagnose(table, START, by="host").empty
    assert first(add(table, "api", "cpu", 16)) == ("api", "cpu")


@pytest.mark.parametrize("column", ["latency", "cpu"])
def test_a_dependency_comes_before_callers_that_moved_further(column):
    table = add(add(fleet(), "web", "latency", 900), "api", "latency", 400)
    add(table, "db", column, 40)
    assert first(table)[0] == "web"
    # The proxy has no rows, and the names are spelled otherwise.
    assert first(table, depends={"Web": "API", "api": ["proxy"], "proxy": {"db"}}) == ("db", column)


def test_one_machine_needs_no_by_and_times_keep_their_zone():
    table = add(fleet(), "db", "cpu", 30).query("host == 'db'").drop(columns="host")
    found = tocsin.diagnose(table.set_index("time").tz_localize("Asia/Seoul"), "14:00")
    assert "machine" not in found and found["since"][0] == START.tz_localize("Asia/Seoul")
    assert tocsin.diagnose(table.assign(time=np.arange(75)), 60)["since"][0] == 60


def test_machines_are_found_in_a_short_export_and_never_mixed():
    table = add(fleet(20, 4), "db", "cpu", 40)
    assert tocsin.diagnose(table, START)["machine"][0] == "db"
    with pytest.raises(tocsin.TocsinError, match="share a time"):
        tocsin.diagnose(table, START, ignore="host")


def test_a_start_just_after_an_hourly_row_includes_it():
    assert first(add(fleet(30, 1, "1h"), "db", "cpu", 60), "2025-03-03 14:02") == ("db", "cpu")


def test_rows_after_the_end_do_not_count():
    table = add(add(fleet(), "db", "cpu", 20, 0, 6), "web", "cpu", 900, 8)
    assert first(table) == ("web", "cpu")
    assert first(table, end="2025-03-03 14:05") == ("db", "cpu")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": "2025-03-04"}, "the data runs from 2025-03-03 13:00:00 to"),
        ({"start": "2025-03-03 13:02"}, "too few to compare with"),
        ({"start": "soon"}, "must be a time"),
        ({"start": 60}, "must be a time"),
        ({"end": "2025-03-03 13:30"}, "no row from"),
        ({"by": "pod"}, "no column 'pod'"),
        ({"per": "cpu"}, "divides a `measure`"),
        ({"depends": {"x": ["y"]}}, "names none of the machines"),
        ({"depends": ["db"]}, "maps a machine"),
        ({"ignore": ["cpu", "latency"]}, "No column holds readings"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(tocsin.TocsinError, match=message):
        tocsin.diagnose(fleet(), **{"start": START, "by": "host"} | keywords)


def test_the_command_prints_json_and_writes_a_page(tmp_path):
    table, calls = make_services()
    table.replace("database", "<b>db").to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "calls.json").write_text(json.dumps(calls).replace("database", "<b>db"))
    words = ["diagnose", str(tmp_path / "a.csv"), "--start", "2025-03-03 14:00"]
    words += ["--depends", str(tmp_path / "calls.json"), "--report", str(tmp_path / "a.html")]
    printed = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert printed["suspects"][0]["machine"] == "<b>db"
    page = (tmp_path / "a.html").read_text()
    assert "latency_ms of &lt;b&gt;db" in page and "<b>db" not in page
    assert "not proof" in CliRunner().invoke(app, words).stdout


def test_a_result_can_be_drawn():
    table = add(fleet(), "db", "cpu", 30)
    found = tocsin.diagnose(table, START, by="host", depends={"web": {"db"}})
    assert tocsin.report.figures(found, data=table)["timeline"].data[0].name == "1. cpu of db"
    with pytest.raises(tocsin.TocsinError, match="Pass the data too"):
        tocsin.report.figures(found)


def test_the_array_helpers_agree_with_plain_ones():
    values = np.random.default_rng(0).normal(size=(30, 4))
    values[values > 1] = np.nan
    np.testing.assert_allclose(quantile(values, 0.7), np.nanquantile(values, 0.7, axis=0))
    plain = pd.DataFrame(values).rolling(4, min_periods=1).sum()[3:] / 4
    np.testing.assert_allclose(running_means(values, 4), plain)
