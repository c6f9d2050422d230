"""The default model, which adapts, and what a person's answers do to it."""

import pandas as pd
from watch.plant import FILE, readings

ADAPTS = f'{FILE}history = "10h"\nrelearn_after = "1h"\n'


def feed(plant, first, stop, faults):
    plant.once(readings(first, stop, ["north"], faults).drop(columns="pump"))


def alarms_from(plant, first):
    return sum(reading.alarm for reading in plant.stored()[""][first:])


def test_a_new_normal_is_an_incident_and_calling_it_a_fault_undoes_it(plant, hook, cli):
    plant.configure(ADAPTS)
    step = [("north", 700, 2_000)]
    feed(plant, 0, 1_000, step)
    opened, resolved = (post for post in hook.posts if post["kind"] == "change")
    assert opened["reason"].startswith("Taken as the new normal: temp from ")
    assert (resolved["status"], resolved["columns"]) == ("resolved", ["temp"])
    assert alarms_from(plant, 950) < 5
    cli("incidents", plant.file, "--fault", opened["id"])
    feed(plant, 1_000, 1_030, step)
    assert alarms_from(plant, 1_000) > 25


def test_what_was_called_normal_pages_no_more_after_a_restart(plant, hook, cli):
    plant.configure(ADAPTS)
    batches = [("north", first, first + 15) for first in (700, 800, 900)]
    feed(plant, 0, 850, batches)
    assert alarms_from(plant, 800) >= 15
    worst = max(plant.incidents(), key=lambda incident: (incident["alarms"], incident["start"]))
    cli("incidents", plant.file, "--normal", worst["id"])
    plant.once()
    feed(plant, 850, 950, batches)
    assert alarms_from(plant, 850) < 5


def test_the_threshold_shown_is_the_one_that_the_stream_has_learned(plant):
    plant.configure(ADAPTS)
    feed(plant, 0, 700, [])
    fitted = plant.machines()[""].threshold
    feed(plant, 700, 3_000, [])
    assert plant.machines()[""].threshold != fitted


def test_an_answer_just_after_a_mistyped_time_expires_nothing(plant, cli):
    plant.configure(ADAPTS)
    fault = [("north", 700, 715)]
    feed(plant, 0, 800, fault)
    mistyped = readings(800, 801, ["north"]).drop(columns="pump")
    plant.once(mistyped.assign(time=mistyped["time"] + pd.Timedelta(days=36_500)))
    cli("incidents", plant.file, "--normal", plant.incidents("id")[0][0])
    plant.once()
    feed(plant, 801, 810, fault)
    assert len(plant.stored()[""]) == 810


def test_another_calibration_turns_adapting_off(plant):
    plant.configure(f'{FILE}history = "10h"\ncalibration = "quota"\n')
    feed(plant, 0, 700, [])
    assert not plant.machines()[""].learning
