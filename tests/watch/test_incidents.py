"""From rows in a file to posts on a webhook."""

import pandas as pd
import pytest
from watch.plant import EXACT, FILE, PUMPS, minute, readings

import tocsin

FAULT = [("north", 200, 215)]
FLEET = [f"p{number}" for number in range(6)]


def test_a_fault_is_posted_when_it_opens_and_when_it_resolves(plant, hook):
    plant.once(readings(0, 210, faults=FAULT))
    plant.once(readings(210, 222, faults=FAULT))
    assert hook.said("status", "machine", "start", "end") == [("open", "north", minute(200), None)]
    assert hook.posts[0]["reason"].startswith("temp = ")
    plant.once(readings(222, 230, faults=FAULT))
    plant.once()
    opened, resolved = hook.posts
    assert (resolved["id"], resolved["status"]) == (opened["id"], "resolved")
    assert (resolved["end"], resolved["alarms"]) == (minute(214), 15)


def test_a_machine_learns_until_it_has_its_history(plant, hook):
    plant.once(readings(0, 60))
    assert [own.progress for own in plant.machines().values()] == pytest.approx([0.5, 0.5])
    assert plant.once(readings(60, 120)).monitors[0].learning == 0
    faults = [("east", 150, 151), ("east", 260, 262)]
    outcome = plant.once(readings(120, 200, ["north", "south", "east"], faults))
    assert (outcome.monitors[0].machines, outcome.monitors[0].learning) == (3, 1)
    assert not hook.posts


def test_a_mistyped_time_neither_ends_the_history_nor_silences_the_others(plant, hook):
    for first in (0, 40, 130):
        rows = readings(first, {0: 40, 40: 130, 130: 140}[first]).reset_index(drop=True)
        rows.loc[4, "time"] += pd.Timedelta(days=36_500)
        assert plant.once(rows).monitors[0].learning == (0 if first else 2)
    plant.once(readings(140, 600))
    assert not hook.posts
    assert len(plant.stored()["north"]) == 600


def test_a_late_row_counts_and_a_repeated_one_does_not(plant, hook):
    rows = readings(0, 200)
    plant.once(rows.drop(index=150))
    assert plant.once(pd.concat([rows.loc[150], rows[-20:]])).monitors[0].new_rows == 2
    assert len(plant.stored()["north"]) == 200
    assert not hook.posts


def test_incidents_that_start_together_are_posted_as_one(plant, hook):
    faults = [(name, 200 + at // 2, 210 + 5 * at) for at, name in enumerate(FLEET[:5])]
    faults.append(("p5", 220, 222))
    for first, stop in ((0, 202), (202, 203), (203, 235)):
        plant.once(readings(first, stop, FLEET, faults))
    assert hook.said("status", "machine") == [("open", None), ("open", "p5"), ("resolved", "p5")]
    plant.once(readings(235, 260, FLEET, faults))
    assert hook.said("id", "machines", "end")[3:] == [(hook.posts[0]["id"], FLEET[:5], minute(229))]


def test_a_silent_machine_is_an_incident_until_it_is_back(plant, hook):
    plant.once(pd.concat([readings(0, 150), readings(150, 170, ["south"])]))
    assert hook.said("kind", "machine", "start") == [("silence", "north", minute(149))]
    plant.once(readings(170, 171))
    assert hook.said("status", "end")[1:] == [("resolved", minute(170))]


def test_a_silent_feed_is_one_incident_however_its_machines_come_back(plant, hook, wait):
    plant.once(readings(0, 150, FLEET))
    wait(250)
    assert plant.once().monitors[0].open_incidents == 0
    wait(100)
    plant.once()
    for name in FLEET:
        plant.once(readings(400, 401, [name]))
    assert hook.said("kind", "machine", "status") == [
        ("silence", None, "open"),
        ("silence", None, "resolved"),
    ]


def test_a_wait_that_the_history_shows_is_no_silence(plant, hook, wait):
    rows = readings(0, 150)
    plant.once(rows[rows.index % 40 < 25])
    wait(15 * 60)
    plant.once()
    assert not hook.posts


def test_a_failing_monitor_stops_no_other_and_becomes_an_incident(plant, hook, wait):
    broken = '[[monitor]]\nname = "gone"\nsource = { file = "gone.csv" }\nhistory = "1d"\n'
    plant.configure(PUMPS + broken)
    assert plant.once(readings(0, 210, faults=FAULT)).failed
    assert hook.said("monitor", "kind") == [("pumps", "anomaly")]
    wait(400)
    plant.once(readings(210, 211, faults=FAULT))
    assert "gone.csv: No such file" in hook.posts[-1]["reason"]
    plant.configure(PUMPS)
    assert not plant.once().failed
    assert hook.said("monitor", "status")[1:] == [("gone", "open"), ("gone", "resolved")]


def test_a_fit_that_fails_is_told_and_tried_again_once_mended(plant, hook):
    plant.configure(PUMPS + 'columns = ["tmep"]')
    assert "tmep" in plant.once(readings(0, 130)).monitors[0].problem
    plant.configure(PUMPS + 'columns = ["temp"]')
    assert not plant.once(readings(130, 210, faults=FAULT)).failed
    assert hook.said("machine") == [("north",)]


def test_a_saved_model_scores_as_it_does_in_a_batch_and_may_be_replaced(plant, hook):
    rows = readings(0, 400, ["north", "South", "new"], FAULT)
    model = tocsin.fit(rows[(rows.index < 150) & (rows.pump != "new")], by="pump")
    model.save(plant.folder / "pumps.tocsin")
    plant.configure(f'{FILE}model = "pumps.tocsin"')
    for first in range(150, 400, 50):
        plant.once(rows[(rows.index >= first) & (rows.index < first + 50)])
    own = rows[(rows.index >= 150) & (rows.pump == "South")]
    scores = [reading.score for reading in plant.stored()["South"]]
    assert scores == pytest.approx(model.score(own)["score"].tolist())
    assert not plant.machines()["new"].learning
    told = len(hook.posts)
    stricter = tocsin.fit(rows[rows.index < 150], by="pump", false_alarm_rate=0.1)
    stricter.save(plant.folder / "pumps.tocsin")
    before = plant.machines()["north"].threshold
    plant.once()
    assert plant.machines()["north"].threshold < before
    assert len(hook.posts) == told


def test_rows_with_no_clock_are_dated_by_their_arrival(plant, hook):
    plant.configure(f"{FILE}history = 100\n{EXACT}")
    rows = readings(0, 230, ["north"], FAULT)[["flow", "temp"]]
    plant.once(pd.concat([rows[:205], rows[:1]]))
    assert hook.said("status", "machine", "alarms") == [("open", None, 5)]
    assert len(plant.stored()[""]) == 206


def test_with_no_clock_a_fault_over_several_rounds_is_one_incident(plant, hook, wait):
    plant.configure(f"{FILE}history = 100\nsilence = false\n{EXACT}")
    rows = readings(0, 230, ["north"], FAULT)[["flow", "temp"]]
    for first, stop in ((0, 205), (205, 210), (210, 230)):
        plant.once(rows[first:stop])
        wait(600)
    assert hook.said("status", "alarms") == [("open", 5), ("resolved", 15)]


def test_a_monitor_that_starts_again_counts_its_rows_from_none(plant):
    plant.once(readings(0, 150, ["north"]))
    plant.configure(f'{FILE}history = "2h"\nignore = ["pump"]\n{EXACT}')
    assert plant.once().monitors[0].new_rows == 150


def test_old_readings_expire_but_for_those_that_an_incident_shows(plant, wait):
    plant.configure(top='keep_readings = "3h"\nkeep_incidents = "1d"')
    for first in range(0, 2_000, 250):
        plant.once(readings(first, first + 250, faults=FAULT))
    kept = plant.stored()
    assert len(kept["south"]) <= 180 + 250 + 3  # Expiry counts from the three rows before a batch.
    assert len(kept["north"]) == len(kept["south"]) + 150 + 15 + 150
    wait(90_000)
    for first in (2_000, 2_250):
        plant.once(readings(first, first + 250, ["north"]))
    assert plant.incidents("kind", "status") == [("silence", "resolved")]
    assert {name: len(own) for name, own in plant.stored().items()} == {"north": 433}


def test_the_terminal_lists_and_answers(plant, hook, cli):
    assert cli("incidents", plant.file, "--json").json == []
    plant.append(readings(0, 210, faults=FAULT))
    assert "420 new rows, 2 machines, 1 open incident" in cli("watch", plant.file, "--once").out
    (listed,) = cli("incidents", plant.file, "--json").json
    assert listed | {"url": None} == hook.posts[0]
    assert "open, acknowledged" in cli("incidents", plant.file, "--acknowledge", listed["id"]).out
    refused = cli("incidents", plant.file, "--fault", listed["id"], "--fault", "nonsense")
    assert (refused.code, plant.incidents("verdict")) == (2, [(None,)])
    cli("incidents", plant.file, "--normal", listed["id"])
    plant.once(readings(210, 230, faults=FAULT))
    assert hook.said("status", "verdict") == [("open", None), ("resolved", "normal")]
    assert cli("incidents", plant.file, "--open").out == "No incidents.\n"


def test_a_silent_machine_that_is_called_normal_is_not_missed_again(plant, hook, cli):
    plant.once(pd.concat([readings(0, 150), readings(150, 170, ["south"])]))
    cli("incidents", plant.file, "--normal", hook.posts[0]["id"])
    plant.once(readings(170, 200, ["south"]))
    assert hook.said("status") == [("open",), ("resolved",)]
