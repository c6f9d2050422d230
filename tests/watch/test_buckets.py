"""A log of events is watched as its volumes."""

import json
import sqlite3
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from watch.plant import EXACT, FILE, START

import tocsin

KEYS = f'history = 60\nbucket = "1h"\nby = ["country", "method"]\n{EXACT}'
SQL = 'source = { sql = "sqlite:///shop.db", query = "SELECT * FROM orders" }\n'


def orders(hours, start=START, stops=None):
    """About 30 an hour for each of four slices. `stops` is the hour at which DE / card ends."""
    rng, count = np.random.default_rng(0), 120 * hours
    seconds = np.sort(rng.integers(0, 3_600 * hours, count))
    table = pd.DataFrame({"time": start + pd.to_timedelta(seconds, "s")})
    table = table.assign(
        country=np.tile(["DE", "FR"], count // 2),
        method=np.tile(["card", "card", "cash", "cash"], count // 4),
        amount=rng.uniform(5, 15, count).round(2),
    )
    ended = (table.country == "DE") & (table.method == "card") & (seconds >= 3_600 * (stops or 1e9))
    return table[~ended].reset_index(drop=True)


def counts(plant):
    with plant.store() as store:
        return store.feeds()["pumps"].counts


@pytest.mark.parametrize("source", [FILE, SQL], ids=["file", "sql"])
def test_the_periods_are_those_of_bucket_however_the_events_arrive(plant, source):
    plant.configure(source + KEYS)
    events = orders(80, stops=77)
    for some in (events[:1], events[1:50], events[50:8_000], events[8_000:8_003], events[8_003:]):
        with closing(sqlite3.connect(plant.folder / "shop.db")) as database:
            some.to_sql("orders", database, if_exists="append", index=False)
        assert not plant.once(some).failed
    wanted = tocsin.bucket(events, "1h", by=["country", "method"]).query("country == 'DE'")
    stored = [json.loads(each.cells)[3:] for each in plant.stored()["DE / card"]]
    wanted = wanted.query("method == 'card'")[["count", "amount"]][:79]
    np.testing.assert_allclose(np.array(stored, float), wanted)
    assert plant.incidents("machine", "start") == [("DE / card", "2025-03-04T05:00:00")]
    assert counts(plant).scored + counts(plant).waiting == len(events)


def test_a_shop_that_stops_altogether_is_noticed_by_the_clock(plant, wait):
    plant.configure(f"{FILE}{KEYS}".replace('by = ["country", "method"]\n', ""))
    hour = pd.Timestamp(time.time(), unit="s", tz="UTC").floor("h")
    orders(70, hour - pd.Timedelta(hours=70)).to_csv(plant.feed, index=False)
    plant.once()
    assert plant.incidents() == []
    wait(3_700)
    plant.once()
    assert plant.incidents("kind", "start") == [("anomaly", hour.isoformat())]


def test_wrong_dates_and_late_events_spoil_no_period(plant):
    plant.configure(FILE + KEYS)
    events = orders(70)
    events.loc[[100, 200], "time"] = pd.to_datetime(["1970-01-01", "2026-03-01"])
    plant.once(events)
    plant.once(events[-200:-197])
    assert (len(plant.stored()["FR / cash"]), plant.incidents()) == (69, [])
    assert counts(plant).rejected == {
        "before the first whole period": 1,
        "came after its period": 3,
    }
