"""SQL sources, on SQLite and on a real PostgreSQL."""

import json
import socket

import pandas as pd
import pytest
import sqlalchemy as sa
from watch.plant import EXACT, minute, readings
from watch.servers import postgresql

from tocsin import TocsinError
from tocsin.watch.settings import SqlSettings
from tocsin.watch.sources._deadline import WithDeadline
from tocsin.watch.sources._sql import SqlSource

PASSWORD = "p@ss/w:rd%21"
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
