"""Counting a log of events by period."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tocsin
from tocsin._feedback import collect_notices
from tocsin.cli._app import app
from tocsin.tables.schema import machine_of, machine_parts
from tocsin.tables.volumes import Bucketing, Periods


def orders(start="2025-01-06", hours=48.0, per_hour=120, zone=None, seed=0):
    rng = np.random.default_rng(seed)
    size = int(hours * per_hour)
    waits = pd.to_timedelta(np.sort(rng.uniform(0, hours * 3600, size)).astype(int), "s")
    return pd.DataFrame(
        {
            "order_id": np.arange(size),
            "placed": pd.Timestamp(start, tz=zone) + waits,
            "country": rng.choice(["DE", "FR"], size),
            "method": rng.choice(["card", "bank / wire"], size),
            "amount": rng.lognormal(3, 0.4, size).round(2),
        }
    )


def run(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_it_agrees_with_a_groupby_and_fills_empty_periods_with_zeros():
    log = orders(per_hour=8).sample(frac=1, random_state=0)
    found = tocsin.bucket(log, "1h", by=["country", "method"])
    assert list(found) == ["placed", "country", "method", "count", "amount"]
    keys = [log["placed"].dt.floor("h"), "country", "method"]
    plain = log.groupby(keys)["amount"].agg(["size", "sum"])
    plain = plain.reindex(pd.MultiIndex.from_frame(found.iloc[:, :3]), fill_value=0)
    assert len(found) == 48 * 4 and (found["count"] == 0).any()
    np.testing.assert_allclose(found[["count", "amount"]], plain)


def test_unfinished_periods_are_left_out_and_named():
    with collect_notices() as notices:
        found = tocsin.bucket(orders("2025-01-06 00:25", hours=10.1), "1h")
    assert found["placed"].dt.hour.tolist() == list(range(1, 10))
    assert sum("only part" in text for text in notices) == 2


def test_opening_hours_and_bare_dates_leave_a_day_whole():
    log = orders(hours=24 * 7, per_hour=30)
    log = log[log["placed"].dt.hour.between(9, 16)]
    assert len(tocsin.bucket(log, "1d")) == 7
    assert len(tocsin.bucket(log.assign(placed=log["placed"].dt.date.astype(str)), "1d")) == 7
    assert len(tocsin.bucket(log[log["placed"] < "2025-01-12 12:00"], "1d")) == 6


@pytest.mark.parametrize(("start", "hours"), [("2025-03-29", 23), ("2025-10-25", 25)])
@pytest.mark.parametrize("written", ["typed", "offsets", "utc", "local", "local, shuffled"])
def test_periods_follow_the_wall_clock(start, hours, written):
    log = orders(start, 48 + hours, zone="Europe/Berlin")
    truth = log.groupby(log["placed"].dt.day).size().tolist()
    spelled = {
        "typed": log["placed"],
        "offsets": log["placed"].astype(str),
        "utc": log["placed"].dt.tz_convert("UTC"),
    }
    log["placed"] = spelled.get(written, log["placed"].dt.tz_localize(None))
    log = log.sample(frac=1, random_state=0) if "shuffled" in written else log
    zone = "Europe/Berlin" if written == "utc" else None
    daily, hourly = (tocsin.bucket(log, period, timezone=zone) for period in ("1d", "1h"))
    assert daily["count"].tolist() == truth and (daily["placed"].dt.hour == 0).all()
    assert len(hourly) == 48 + hours and hourly["count"].between(80, 165).all()


@pytest.mark.parametrize("length", ["10min", "1h", "2h", "1d", "1w", "1month"])
@pytest.mark.parametrize("zone", [None, "Europe/Dublin", "America/Santiago", "Asia/Kolkata"])
def test_periods_tile_time(length, zone):
    periods, first = Periods.of(length, zone), 1.7356e9
    starts = periods.starts(first, first + 366 * 86_400)
    assert starts[0] <= first < starts[1]
    np.testing.assert_array_equal(periods.end_of(starts[:-1]), starts[1:])
    for at in np.argsort(np.diff(starts))[[0, -1]]:
        last = starts[at + 1 : at + 2] - 0.5
        assert (periods.start_of(last), periods.end_of(last)) == (starts[at], starts[at + 1])


def test_weeks_start_on_monday_and_months_on_the_first():
    log = orders("2025-01-15", hours=24 * 100, per_hour=2)
    assert (tocsin.bucket(log, "1w")["placed"].dt.day_of_week == 0).all()
    assert tocsin.bucket(log, "1month")["placed"].astype(str).tolist() == [
        "2025-02-01",
        "2025-03-01",
    ]


def test_known_machines_get_zeros_when_no_event_comes():
    log = orders(hours=2)
    plan = Bucketing.learn(log, "1h", by="country")
    times = plan.times(log)
    found = plan.count(log[:0], plan.periods.starts(times[0], times[-1]), log[["country"]])
    assert found["country"].tolist() == ["DE", "FR"] * 2 and not found["count"].any()


def test_a_name_of_several_parts_comes_apart_again():
    parts = pd.DataFrame({"a": ["x / y", "", 'say "no"'], "b": ["/", "z", ""]})
    names = machine_of(parts, ["a", "b"]).tolist()
    assert machine_parts(names, ["a", "b"]).to_numpy().tolist() == parts.to_numpy().tolist()


@pytest.mark.parametrize(
    ("period", "keywords", "message"),
    [
        ("60", {}, "must be a time"),
        ("1h", {"by": "shop"}, "no column 'shop'"),
        ("1h", {"time": "amount"}, "holds no dates"),
        ("1s", {"by": "order_id"}, "past the limit of 10,000,000 rows"),
    ],
)
def test_mistakes_are_named(period, keywords, message):
    with pytest.raises(tocsin.TocsinError, match=message):
        tocsin.bucket(orders(), period, **keywords)


def test_detect_on_a_log_mentions_it():
    result = tocsin.detect(orders(hours=30, per_hour=10), time=False, detector="hotelling")
    assert any("bucket" in text for text in result.attrs["summary"]["notices"])


def test_a_model_counts_later_logs_as_its_fit_did(tmp_path):
    history, today, model, out = (tmp_path / name for name in ("a.csv", "b.csv", "m", "out.csv"))
    orders(hours=150, per_hour=200).to_csv(history, index=False)
    later = orders("2025-01-13", hours=6, per_hour=200, seed=1)
    later[later["country"] == "DE"].to_csv(today, index=False)
    run("fit", history, "--bucket", "1h", "--by", "country,method", "-o", model)
    run("score", model, today, "-o", out)
    scored = pd.read_csv(out)
    stopped = scored["country"] == "FR"
    assert stopped.sum() == 12 and scored["alarm"][stopped].mean() > 0.8
    with pytest.raises(tocsin.TocsinError, match="fitted on periods of"):
        run("score", model, today, "--bucket", "1d")
    with pytest.raises(tocsin.TocsinError, match="counted by 1h"):
        tocsin.load(model).score(later)
