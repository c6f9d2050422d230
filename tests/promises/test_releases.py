"""What each release stored opens whole, and goes on from where it stopped."""

import json
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from promises.frozen_models import agreement
from promises.releases import END, EXCUSED, FOLDER, GROSS, SAVED_AT, between, write_readings

import tocsin
from tocsin.model.persistence.upgrades._to_2_names import by_machine
from tocsin.watch.store import Store


def each(*patterns):
    paths = sorted(path for pattern in patterns for path in FOLDER.glob(f"*/{pattern}"))
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


def at(hour):
    return between(hour, hour + 1)["time"][0]


def agrees(path, stream):
    rows = between(SAVED_AT, END)
    alarms, before = stream.update(rows)["alarm"], pd.read_csv(path.with_suffix(".csv.gz"))["alarm"]
    gross = (rows["pump"] == "north") & rows["time"].isin(map(at, GROSS))
    first_day = rows["time"] < at(SAVED_AT + 24)
    pumps = rows.groupby("pump").groups.values()
    same = pd.concat(agreement(alarms[pump], before[pump]) for pump in pumps)
    return alarms[gross].all() and same.mean() >= 0.97 and same[first_day].mean() >= 0.95


@each("*.stream")
def test_a_stream_goes_on_with_its_verdicts(path):
    model = tocsin.load(path.with_suffix(".tocsin"))
    assert agrees(path, model.stream(path))
    if path.stem == "adapting":
        assert not agrees(path, model.stream()), "The check must notice a lost state."


@each("adapting.stream")
def test_a_stream_keeps_its_new_normal_and_what_it_was_taught(path):
    rows = between(SAVED_AT, SAVED_AT + 48)
    result = tocsin.load(path.with_suffix(".tocsin")).stream(path).update(rows)
    excused = (rows["pump"] == "south") & rows["time"].between(at(EXCUSED[1]), at(EXCUSED[1] + 1))
    assert not result["alarm"][excused].any()
    west = result[(rows["pump"] == "west") & (rows["time"] > at(SAVED_AT + 12))]
    assert (west["status"] == "ok").all() and west["alarm"].sum() <= 1


@each("*.stream")
def test_a_series_model_keeps_its_settings_and_advises_a_refit_once(path, tmp_path, caplog):
    model = tocsin.load(path.with_suffix(".tocsin"))
    assert model.columns == ["flow", "heat", "pressure"] and model.summary["by"] == "pump"
    model.save(tmp_path / "again.tocsin")
    again, rows = tocsin.load(tmp_path / "again.tocsin"), between(SAVED_AT - 5, SAVED_AT + 5)
    assert caplog.text.count("refit") == (model.summary["provenance"]["tocsin"] == "0.1.0")
    pd.testing.assert_frame_equal(result := again.score(rows), model.score(rows))
    assert result["alarm"][rows["heat"] > 90].all()


@each("full-width.tocsin", "invoices.tocsin")
def test_a_table_model_keeps_its_scores(path):
    result = tocsin.load(path).score(path.with_name(f"{path.stem}-rows.csv"))
    assert_allclose(result["score"], pd.read_csv(path.with_suffix(".csv"))["score"], rtol=1e-6)


def test_machines_whose_names_now_collide_are_both_kept(caplog):
    assert by_machine({"\uff11": "a", "1": "b", "\uff12": "c"}) == {
        "\uff11": "a",
        "1": "b",
        "2": "c",
    }
    assert "one name" in caplog.text


@pytest.fixture
def pages(monkeypatch):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/")
        yield received
        server.shutdown()


@each("watch")
def test_a_watcher_goes_on(path, pages, cli, tmp_path):
    folder = shutil.copytree(path, tmp_path / "state")
    before = json.loads((folder / "incidents.json").read_text())

    def listed():
        return {own["id"]: own for own in cli("incidents", folder / "watch.toml", "--json").json}

    opened = listed()
    for incident in before:
        for key in ("status", "machine", "start", "end", "reason", "acknowledged", "verdict"):
            assert opened[incident["id"]][key] == incident[key]

    write_readings(folder, SAVED_AT + 48)
    run = cli("watch", folder / "watch.toml", "--once")
    assert run.code == 0
    assert not any(word in run.err for word in ("anew", "learns again", "Started to watch"))
    # The messages that waited arrive, and the incident that was open goes on to its true end.
    (running,) = (own["id"] for own in before if own["status"] == "open")
    assert [page["status"] for page in pages if page["id"] == running] == ["open", "resolved"]
    after = listed()
    assert after[running]["end"] == at(SAVED_AT + 1).isoformat()
    new = [own for own in after.values() if own["id"] not in opened]
    assert all(own["start"] >= at(SAVED_AT).isoformat() for own in new)
    # Neither the excused departure nor the new level is news.
    assert [(own["machine"], own["start"]) for own in new if "pressure" in own["columns"][:1]] == [
        ("north", at(GROSS[0]).isoformat())
    ]


def layout(folder):
    """Tables and indexes with their columns, however their SQL was worded."""
    with closing(sqlite3.connect(folder / "watch.sqlite")) as sql:
        return {
            name: [
                sorted(row[1:] for row in sql.execute(f"PRAGMA table_info({name})")),
                sorted(row[2:] for row in sql.execute(f"PRAGMA foreign_key_list({name})")),
                [row[2] for row in sql.execute(f"PRAGMA index_info({name})")],
            ]
            for (name,) in sql.execute("SELECT name FROM sqlite_master").fetchall()
            if not name.startswith("sqlite_")
        }


def content(folder):
    with closing(sqlite3.connect(folder / "watch.sqlite")) as sql:
        return [sql.execute("PRAGMA user_version").fetchone(), *sql.iterdump()]


@each("watch")
def test_an_upgraded_store_is_laid_out_as_a_new_one(path, tmp_path):
    with Store(folder := shutil.copytree(path, tmp_path / "state")), Store(tmp_path, create=True):
        assert layout(folder) == layout(tmp_path)


_KILLED_AT_THE_END = """
import os, pathlib, sys
from tocsin.watch.store.upgrades import _steps
_steps._STEPS.append(lambda sql: os._exit(9))
_steps.upgrade(pathlib.Path(sys.argv[1]))
"""


def test_a_kill_during_the_upgrade_loses_nothing(tmp_path):
    before = content(folder := shutil.copytree(FOLDER / "5ea8c1e/watch", tmp_path / "state"))
    killed = subprocess.run([sys.executable, "-c", _KILLED_AT_THE_END, folder / "watch.sqlite"])
    assert killed.returncode == 9 and content(folder) == before


def test_a_store_is_not_upgraded_under_an_older_watcher(tmp_path, monkeypatch):
    monkeypatch.setattr("tocsin.watch.store.upgrades._steps._WAIT_SECONDS", 0)
    folder = shutil.copytree(FOLDER / "5ea8c1e/watch", tmp_path / "state")
    with closing(sqlite3.connect(folder / "watch.sqlite")) as older:
        older.execute("SELECT * FROM feeds").fetchall()
        with pytest.raises(tocsin.TocsinError, match="earlier Tocsin is using it"):
            Store(folder)
