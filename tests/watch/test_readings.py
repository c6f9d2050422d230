"""A reading has a key, waits until it is complete, and is counted whatever becomes of it."""

import sqlite3
import time
from contextlib import closing

import pandas as pd
import pytest
from watch.plant import EXACT, FILE, PUMPS, START, minute, readings

HOUR, YEAR = pd.Timedelta(hours=1), pd.Timedelta(days=365)
SQL = 'source = { sql = "sqlite:///plant.db", query = "SELECT * FROM readings" }\n'


def execute(plant, statement, *values):
    with closing(sqlite3.connect(plant.folder / "plant.db")) as database, database:
        database.execute(statement, values)


def insert(plant, rows):
    with closing(sqlite3.connect(plant.folder / "plant.db")) as database:
        rows.to_sql("readings", database, if_exists="append", index=False)


@pytest.fixture(params=["file", "sql"])
def send(request, plant):
    """Adds rows to a file or a table, and runs the watcher."""
    if request.param == "file":
        return plant.once
    plant.configure(PUMPS.replace(FILE, SQL))
    return lambda rows: insert(plant, rows) or plant.once()


def skewed(rows, by, pump="north"):
    return rows.assign(time=rows.time.where(rows.pump != pump, rows.time + by))


def counts(plant):
    with plant.store() as store:
        found = store.feeds()["pumps"].counts
    assert found.read == found.scored + found.waiting + found.repeats + sum(found.rejected.values())
    return found


@pytest.mark.parametrize("skew", [HOUR, -HOUR, HOUR / 6, YEAR, -50 * YEAR], ids=str)
def test_a_clock_that_goes_wrong_and_is_mended_loses_no_row(plant, send, skew):
    faults = [("south", 210, 215), ("north", 250, 255), ("north", 425, 430)]
    for first, stop in ((0, 200), (200, 230), (230, 410), (410, 420), (420, 450)):
        rows = readings(first, stop, faults=faults)
        send(skewed(rows, skew) if 200 <= first < 410 else rows)
    assert sorted(plant.incidents("kind", "machine", "alarms")) == [
        ("anomaly", pump, 5) for pump in ("north", "north", "south")
    ]
    assert counts(plant).scored == 900


def test_a_clock_that_was_always_wrong_makes_no_machine_look_silent(plant, send):
    send(skewed(readings(0, 200), HOUR))
    assert plant.incidents() == []
    send(readings(200, 230, ["south"]))
    assert plant.incidents("kind", "machine") == [("silence", "north")]


def test_the_hour_that_summer_time_repeats_is_read_row_by_row(plant, send):
    send(readings(0, 180, ["north"]))
    for at in range(180, 184):
        send(skewed(readings(at, at + 1, ["north"], [("north", 180, 181)]), -HOUR))
    assert (counts(plant).scored, plant.incidents("start")) == (184, [(minute(120),)])


def test_a_sliding_export_with_an_index_gives_each_row_once(plant):
    plant.configure(f'{PUMPS}columns = ["flow", "temp"]')
    rows = readings(0, 260, faults=[("north", 190, 195)]).reset_index(drop=True)
    for stop in range(400, 521, 40):
        rows[stop - 400 : stop].reset_index(drop=True).to_csv(plant.feed)
        plant.once()
    assert (counts(plant).scored, len(plant.incidents())) == (520, 1)


@pytest.mark.parametrize(("rows", "change"), [(1, 30), (1, 0.01), (20, 0.01), (20, 30)])
def test_a_correction_replaces_its_reading_and_is_no_evidence(plant, rows, change):
    plant.once(history := readings(0, 200, ["north"], [("north", 199, 200)]))
    plant.once(history[170 : 170 + rows].assign(temp=history.temp + change))
    assert plant.incidents("status", "alarms") == [("open", 1)]
    stored = plant.stored()["north"]
    assert len(stored) == 200 and f"{history.temp[170] + change:.2f}"[:4] in stored[170].cells
    assert counts(plant).repeats == rows


def test_rows_that_always_share_their_times_are_all_readings(plant):
    rows = readings(0, 900, ["north"])
    rows["time"] = START + (rows.time - START) / 6
    rows["time"] = rows.time.dt.floor("min")
    for first, stop in ((0, 800), (800, 801), (801, 803), (803, 900)):
        plant.once(rows[first:stop])
    assert counts(plant).scored == 900


def test_a_row_waits_until_it_has_settled_and_is_judged_as_it_then_is(plant, wait):
    plant.configure(PUMPS.replace(FILE, SQL.replace('" }', '", settle = "5m" }')))
    rows = readings(0, 200, ["north"], [("north", 198, 200)])
    rows["time"] += pd.Timestamp(time.time(), unit="s").floor("s") - rows.time.max()
    insert(plant, rows.assign(time=rows.time.dt.tz_localize("UTC")))
    plant.once()
    assert counts(plant).waiting == 5
    execute(plant, "UPDATE readings SET temp = temp - 40 WHERE temp > 50")
    wait(301)
    plant.once()
    assert (counts(plant).scored, plant.incidents("kind")) == (200, [])


def test_once_a_source_has_changed_its_newest_row_each_waits_for_the_next(plant):
    plant.configure(PUMPS.replace(FILE, SQL))
    rows = readings(0, 204, ["north"], [("north", 202, 203)])
    insert(plant, rows[:100])
    for first, stop in ((100, 101), (101, 200), *((at, at + 1) for at in range(200, 204))):
        insert(plant, rows[first:stop].assign(temp=rows.temp.where(rows.index < stop - 1, 3)))
        plant.once()
        execute(plant, "UPDATE readings SET temp = ? WHERE temp = 3", rows.temp[stop - 1])
        plant.once()
    assert plant.incidents("start", "alarms") == [(minute(202), 1)]
    assert (counts(plant).scored, counts(plant).waiting) == (203, 1)


def test_every_row_that_is_not_judged_has_its_reason(plant):
    plant.once(readings(0, 130))
    with plant.feed.open("a") as file:
        file.write(f"soon,north,1,2\n{minute(130)},,1,2\n1,2,3,4,5\n{minute(130)},north,,\n")
        file.write(f"{minute(0)},east,1,2\n{minute(0)},east,1.0,2.0\n")
    summary = str(plant.once())
    reasons = ("no readable time", "no machine", "unreadable line", "no readings")
    found = counts(plant)
    assert (found.read, found.scored, found.waiting, found.repeats) == (266, 260, 1, 1)
    assert found.rejected == dict.fromkeys(reasons, 1) and "no machine: 1" in summary


def test_a_changed_query_learns_again(plant):
    insert(plant, readings(0, 200))
    for columns in ("flow, temp", "flow,\\n  temp", "flow, 1000 * temp AS temp"):
        plant.configure(PUMPS.replace(FILE, SQL.replace("*", f"time, pump, {columns}")))
        assert plant.once().monitors[0].new_rows == (0 if "\\n" in columns else 400)
    insert(plant, readings(200, 220))
    plant.once()
    assert plant.incidents() == []


def test_a_full_monitor_lets_dead_names_go_and_tells_of_those_it_turns_away(plant, monkeypatch):
    monkeypatch.setattr("tocsin.watch.monitor._roster.MOST_MACHINES", 3)
    plant.once(readings(0, 2, ["a", "b", "c"]))
    plant.once(readings(3_000, 3_002, ["c", "d", "e"]))
    assert (set(plant.machines()), plant.incidents()) == ({"c", "d", "e"}, [])
    plant.once(readings(3_002, 3_004, ["c", "d", "e", "f"]))
    assert counts(plant).rejected["too many machines"] == 2
    assert "Not watched: 1 machine" in plant.incidents("reason")[0][0]


def test_several_columns_name_a_machine(plant):
    plant.configure(f'{FILE}history = "2h"\nby = ["site", "pump"]\n{EXACT}')
    sites = (readings(0, 200, faults=faults) for faults in ([("south", 195, 200)], []))
    plant.once(pd.concat(rows.assign(site=name) for name, rows in zip("AB", sites, strict=True)))
    assert plant.incidents("machine", "labels") == [("A / south", {"site": "A", "pump": "south"})]


def test_a_machine_past_its_limit_is_the_first_to_learn(plant, monkeypatch):
    monkeypatch.setattr("tocsin.watch.monitor._starting._STARTING_ROWS", 0)
    plant.configure(f"{PUMPS}limits = {{ temp = [-inf, 40] }}")
    plant.once(readings(0, 150, list("abcde"), [("d", 149, 150)]))
    assert "'d'" in next(line for line in plant.log if "Started" in line)
