"""SQL sources, on SQLite and on a real PostgreSQL."""

import json
import os
import socket
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa
from watch.plant import EXACT, minute, readings
from watch.servers import postgresql

from tocsin import TocsinError
from tocsin.watch.settings import SqlSettings
from tocsin.watch.sources._database import as_subquery
from tocsin.watch.sources._deadline import WithDeadline
from tocsin.watch.sources._sql import SqlSource

PASSWORD = "p@ss/w:rd%21"
KEYS = 'by = "pump"\nignore = ["id"]'
FAULT = [("north", 200, 215)]


@pytest.fixture(scope="module")
def port():
    with postgresql(PASSWORD) as port:
        yield port


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, plant, monkeypatch):
    """A function that adds rows to the table `readings`. Its `url` is for the watch file."""
    url, own = "sqlite:///plant.db", f"sqlite:///{plant.folder / 'plant.db'}"
    if request.param == "postgresql":
        port = request.getfixturevalue("port")
        monkeypatch.setenv("PLANT_PASSWORD", PASSWORD)
        url = f"postgresql+psycopg://plant:${{PLANT_PASSWORD}}@127.0.0.1:{port}/postgres"
        own = sa.URL.create("postgresql+psycopg", "plant", PASSWORD, "127.0.0.1", port, "postgres")
    engine = sa.create_engine(own)

    def add(rows):
        rows.to_sql("readings", engine, if_exists="append", index=False)

    add.url = url
    yield add
    with engine.begin() as connection:
        connection.execute(sa.text("DROP TABLE IF EXISTS readings"))
    engine.dispose()


def watch(plant, url, query="SELECT * FROM readings", source="", keys='by = "pump"'):
    source = f"source = {{ sql = {json.dumps(url)}, query = {json.dumps(query)}{source} }}"
    plant.configure(f'{source}\nhistory = "2h"\n{keys}\n{EXACT}')


def test_each_row_is_taken_once_across_pages_ties_and_late_commits(plant, database, monkeypatch):
    monkeypatch.setattr("tocsin.watch.sources._sql._PAGE_ROWS", 101)
    rows = readings(0, 240, faults=FAULT)
    late = (rows.pump == "south") & rows.index.isin([202, 209])
    watch(plant, database.url)
    database(rows[:0])
    assert not plant.once().failed
    for some in (rows[(rows.index < 210) & ~late], rows[late], rows[:0], rows[rows.index >= 210]):
        database(some)
        assert plant.once().monitors[0].new_rows == len(some)
    assert plant.incidents("machine", "start", "end") == [("north", minute(200), minute(214))]


def test_a_query_may_hold_anything_that_its_database_allows(plant, database):
    database(readings(0, 210, faults=FAULT).rename(columns={"time": 'the "time"'}))
    query = """WITH own AS (SELECT * FROM readings WHERE pump NOT LIKE '% :x%')
        SELECT * FROM own ORDER BY flow -- Any order will do."""
    watch(plant, database.url, query)
    assert plant.once().monitors[0].open_incidents == 1


def test_a_cursor_of_ids_finds_rows_however_late_and_stays_a_value(plant, database):
    rows = readings(0, 200, ["north"])
    rows = pd.concat([rows.drop(index=130), rows.loc[[130]]])
    rows["id"] = [f"{at:04}'; --" for at in range(len(rows))]
    watch(plant, database.url, "SELECT * FROM readings;", ', cursor = "id"', 'ignore = ["id"]')
    for some in (rows[:-1], rows[-1:]):
        database(some)
        assert plant.once().monitors[0].new_rows == len(some)


def test_a_failing_query_is_told_and_tried_again(plant, database):
    watch(plant, database.url)
    assert "The query failed" in plant.once().monitors[0].problem
    assert not (plant.folder / "plant.db").exists()
    database(readings(0, 10))
    assert not plant.once().failed


def test_times_with_a_zone_are_given_in_utc(plant, port, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    query = """SELECT timestamptz '2025-03-01 02:00+02' + n * interval '1 min' AS at,
        (sin(n) + 50 * (n = 200)::int)::numeric AS level FROM generate_series(0, 205) AS n"""
    watch(plant, f"postgresql+psycopg://plant@127.0.0.1:{port}/postgres", query, keys="")
    assert [plant.once().monitors[0].new_rows for _ in range(2)] == [206, 0]
    assert plant.incidents("start") == [(f"{minute(200)}+00:00",)]


def test_a_database_that_never_answers_counts_as_down(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql+psycopg://plant@127.0.0.1:{mute.getsockname()[1]}/postgres"
        source = WithDeadline(SqlSource(SqlSettings(sql=url, query="SELECT 1"), None), 0.2)
        with pytest.raises(TocsinError, match="has not answered"):
            source.fetch({})


@pytest.mark.parametrize("cursor", ["", ', cursor = "id"'], ids=["by time", "by id"])
def test_a_row_is_found_however_late_it_is_committed(plant, database, monkeypatch, cursor):
    for name, value in (("_sql._PAGE_ROWS", 150), ("_segments._USUAL_SEGMENTS", 4)):
        monkeypatch.setattr(f"tocsin.watch.sources.{name}", value)
    rows = readings(0, 600).reset_index(drop=True).reset_index(names="id")
    late = rows.id.isin([0, 300, 301, 1_100])
    watch(plant, database.url, "SELECT * FROM readings; -- All; of it", cursor, KEYS)
    for some in (rows[~late], rows[late], rows[:0]):
        database(some)
        assert plant.once().monitors[0].new_rows == len(some)


def test_times_as_text_with_offsets_lose_nothing_when_clocks_go_back(plant, database):
    rows = readings(0, 180, ["north"])
    local = pd.date_range("2025-10-25 23:00Z", periods=180, freq="min").tz_convert("Europe/Berlin")
    rows["time"] = [time.isoformat() for time in local]
    watch(plant, database.url)
    for first in range(0, 180, 45):
        database(rows[first : first + 45])
        assert plant.once().monitors[0].new_rows == 45


def test_one_odd_cell_stops_no_row(plant):
    rows = readings(0, 10).astype({"flow": object}).reset_index(drop=True)
    rows.loc[[3, 4], "flow"] = [b"\xff\xfe", "1,234"]
    rows.loc[5, "time"] = None
    with closing(sqlite3.connect(plant.folder / "plant.db")) as database:
        rows.to_sql("readings", database, index=False)
    watch(plant, "sqlite:///plant.db")
    assert plant.once().monitors[0].new_rows == 19
    plant.once()
    with plant.store() as store:
        assert store.feeds()["pumps"].counts.rejected == {"no time": 1}


def test_a_database_with_a_log_is_read_without_writing_to_its_folder(plant, monkeypatch):
    with closing(sqlite3.connect(plant.folder / "plant.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        readings(0, 10).to_sql("readings", database, index=False)
    watch(plant, "sqlite:///plant.db")
    access = os.access  # Root may write anywhere.
    monkeypatch.setattr(os, "access", lambda at, how: at != plant.folder and access(at, how))
    assert plant.once().monitors[0].new_rows == 20
    assert [path.name for path in plant.folder.glob("plant.db*")] == ["plant.db"]


@pytest.mark.parametrize(
    ("query", "added"),
    [
        ("SELECT * FROM r ORDER BY time;", True),
        ("SELECT TOP 9 * FROM r ORDER BY time", False),
        ("SELECT rank() OVER (ORDER BY time), 'order by' FROM r", False),
    ],
)
def test_sql_server_is_given_an_order_that_it_allows_in_a_subquery(query, added):
    assert ("OFFSET 0 ROWS" in str(as_subquery(query, "mssql"))) == added
