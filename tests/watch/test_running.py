"""A watcher in service: its file is read again, and its store is backed up."""

import json
import signal
import subprocess
import sys

import httpx
from watch.plant import PUMPS, Plant, readings
from watch.servers import Hook, alertmanager, eventually, free_port

QUICK = PUMPS + 'every = "100ms"\nsilence = false\n'


def test_sighup_puts_a_good_file_to_work_and_refuses_a_bad_one(plant, hook):
    plant.configure(QUICK)
    plant.once(readings(0, 150))
    command = [sys.executable, "-m", "tocsin", "watch", "--port=0", "--json", plant.file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads("".join(process.stdout.readline() for _ in range(4)))["url"]
            plant.configure(QUICK + 'histroy = "1d"')
            process.send_signal(signal.SIGHUP)
            eventually(lambda: "histroy" in httpx.get(url).text)
            assert "tocsin_watch_settings_up 0" in httpx.get(f"{url}/metrics").text
            plant.append(readings(150, 230, faults=[("north", 200, 215)]))
            eventually(lambda: hook.posts)

            other = Hook()
            plant.configure(QUICK + 'labels = { team = "b" }', notify=f'webhook = "{other.url}"')
            process.send_signal(signal.SIGHUP)
            eventually(lambda: "histroy" not in httpx.get(url).text)
            plant.append(readings(230, 310, faults=[("south", 300, 315)]))
            eventually(lambda: ("south", {"team": "b"}) in other.said("machine", "labels"))
            other.stop()
        finally:
            process.terminate()
    assert len(plant.stored()["north"]) == 310


def test_a_second_watcher_goes_on_from_a_backup_with_the_same_ids(plant, hook, cli, tmp_path):
    rows = readings(0, 400, faults=[("north", 200, 215), ("south", 300, 305)])
    plant.once(rows[:420])
    restored = Plant(tmp_path / "restored", hook)
    (restored.folder / "state").mkdir()
    with plant.store() as store, store.transaction():  # As in the middle of a round.
        store.put_feed(store.feeds()["pumps"])
        run = cli("watch", plant.file, "--backup", restored.folder / "state" / "watch.sqlite")
    assert run.code == 0, run.err
    assert restored.once(rows).monitors[0].new_rows == 380
    assert restored.incidents("machine") == [("north",), ("south",)]
    plant.once(rows[420:])
    assert restored.incidents("id") == plant.incidents("id")


def test_two_watchers_page_once_and_either_can_end_the_page(plant, hook, cli, watching, tmp_path):
    port, spare = free_port(), Plant(tmp_path / "spare", hook)
    for each in (plant, spare):
        monitor = QUICK.replace('"readings.csv"', json.dumps(str(plant.feed)))
        each.configure(
            f'{monitor}group_wait = "0s"', notify=f'alertmanager = "http://127.0.0.1:{port}"'
        )
    rows = readings(0, 260, faults=[("north", 200, 215)])
    with alertmanager(tmp_path / "alertmanager", hook.url, port):
        plant.once(rows[:300])
        (spare.folder / "state").mkdir()
        cli("watch", plant.file, "--backup", spare.folder / "state" / "watch.sqlite")
        with watching(spare.file):
            with watching(plant.file):
                plant.append(rows[300:420])
                eventually(lambda: all(e.incidents("pages") == [(1,)] for e in (plant, spare)))
                eventually(lambda: hook.posts)
            plant.append(rows[420:])
            eventually(lambda: len(hook.posts) > 1)
    assert hook.said("status") == [("firing",), ("resolved",)]


def test_a_backup_replaces_only_an_earlier_one(plant, cli):
    assert "nothing to back up" in cli("watch", plant.file, "--backup", plant.folder / "b").err
    plant.once(readings(0, 10))
    for target in ("state/watch.sqlite", "watch.toml", "readings.csv", "state", "no/such/folder"):
        assert cli("watch", plant.file, "--backup", plant.folder / target).code == 2
    for _ in range(2):
        assert cli("watch", plant.file, "--backup", plant.folder / "copy").code == 0
