"""Kills, outages and damage lose no row and no notification."""

import multiprocessing
import random
import sqlite3
import time
from contextlib import closing

import pytest
from watch.plant import FILE, Plant, readings, watch_for_ever
from watch.servers import Hook, eventually

from tocsin import TocsinError
from tocsin.tables.io import owned_folder

FAULTS = [("north", 200, 215), ("south", 300, 305)]
DEFAULTS = f'{FILE}history = "10h"\nby = "pump"\nsilence = false\n'


def test_kills_at_random_moments_change_nothing(plant, hook, tmp_path):
    faults = [("north" if at % 200 else "south", at, at + 8) for at in range(700, 1_500, 100)]
    rows, rng = readings(0, 1_600, faults=faults), random.Random(0)
    undisturbed = Plant(tmp_path / "undisturbed", Hook())
    for own in (plant, undisturbed):
        own.configure(DEFAULTS)
    undisturbed.once(rows[:2])
    undisturbed.once(rows[2:])
    undisturbed.hook.stop()
    plant.once(rows[:2])
    text = undisturbed.feed.read_bytes()[plant.feed.stat().st_size :]
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["watch.warm"])

    def progress():
        with plant.store() as store:
            return store.feeds()["pumps"].checked_at

    for life in range(6):
        before, process = progress(), processes.Process(target=watch_for_ever, args=[plant.file])
        process.start()
        try:
            eventually(lambda before=before: progress() != before)
            for _ in range(4):
                count = rng.randrange(len(text) // (2 * (7 - life)))
                with plant.feed.open("ab") as file:
                    file.write(text[:count])
                text = text[count:]
                time.sleep(rng.uniform(0, 0.3))
        finally:
            process.kill()
            process.join()
    with plant.feed.open("ab") as file:
        file.write(text)
    assert not plant.once().failed
    assert plant.stored() == undisturbed.stored()
    assert plant.incidents() == undisturbed.incidents()
    assert set(hook.said("id", "status")) == set(undisturbed.hook.said("id", "status"))
    assert len(plant.incidents()) >= len(faults)


def test_a_round_that_fails_half_way_is_done_again(plant, hook, monkeypatch):
    plant.once(readings(0, 150))
    with monkeypatch.context() as patch:
        patch.setattr("tocsin.watch.store.Store._expire", lambda *_: 1 / 0)
        assert plant.once(readings(150, 400, faults=FAULTS)).failed
    assert (hook.posts, len(plant.stored()["north"])) == ([], 150)
    assert plant.once().monitors[0].new_rows == 500
    assert len(hook.posts) == 4


def test_notifications_wait_in_order_for_a_receiver_that_is_down(plant, hook):
    plant.once(readings(0, 1))
    hook.stop()
    assert plant.once(readings(1, 400, faults=FAULTS)).undelivered == {"webhook 1": 4}
    hook.start()
    hook.status_for = lambda _body: 503
    assert plant.once().failed
    hook.status_for = lambda _body: 200
    assert plant.once().undelivered == {}
    assert hook.said("machine", "status") == [
        (machine, status) for machine in ("north", "south") for status in ("open", "resolved")
    ]


def test_one_refused_notification_holds_back_only_its_own_incident(plant, hook):
    hook.status_for = lambda body: 400 if body["machine"] == "north" and not body["end"] else 200
    plant.once(readings(0, 1))
    assert plant.once(readings(1, 400, faults=FAULTS)).undelivered == {"webhook 1": 2}
    assert hook.said("machine") == [("south",)] * 2


def test_a_second_watcher_is_refused(plant, cli):
    with owned_folder(plant.folder / "state"):
        assert cli("watch", plant.file, "--once").code == 2
    assert not (plant.folder / "state" / "watch.sqlite").exists()


def edit_store(plant, statement):
    with closing(sqlite3.connect(plant.folder / "state" / "watch.sqlite")) as store, store:
        store.execute(statement)


def test_a_store_from_a_newer_version_is_refused(plant):
    plant.once(readings(0, 10))
    edit_store(plant, "PRAGMA user_version = 99")
    with pytest.raises(TocsinError, match="newer Tocsin"):
        plant.once()


def test_a_machine_whose_state_is_damaged_learns_again_and_repeats_nothing(plant, hook):
    plant.once(readings(0, 1))
    plant.once(readings(1, 250, faults=FAULTS))
    edit_store(plant, "UPDATE streams SET state = substr(state, 1, 40)")
    assert not plant.once(readings(250, 400, faults=FAULTS)).failed
    assert hook.said("machine") == [("north",), ("north",), ("south",), ("south",)]
    assert any("is unusable" in line for line in plant.log)
