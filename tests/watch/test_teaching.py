"""The default model, which adapts, and what a person's answers do to it."""

import pandas as pd
from watch.plant import EXACT, FILE, readings

ADAPTS = f'{FILE}history = "10h"\nrelearn_after = "1h"\n'


def feed(plant, first, stop, faults):
    plant.once(readings(first, stop, ["north"], faults).drop(columns="pump"))


def alarms_from(plant, first):
    return sum(reading.alarm for reading in plant.stored()[""][first:])


def test_a_step_that_is_called_a_fault_never_becomes_normal(plant, hook, cli):
    plant.configure(ADAPTS)
    step = [("north", 700, 2_000)]
    feed(plant, 0, 720, step)
    cli("incidents", plant.file, "--fault", hook.posts[0]["id"])
    feed(plant, 720, 1_030, step)
    assert alarms_from(plant, 1_000) > 25
    assert hook.said("status") == [("open",)]


def test_what_was_called_normal_pages_no_more_after_a_restart(plant, hook, cli):
    plant.configure(ADAPTS)
    batches = [("north", first, first + 15) for first in (700, 900)]
    feed(plant, 0, 850, batches)
    worst = max(plant.incidents(), key=lambda incident: incident["alarms"])
    cli("incidents", plant.file, "--normal", worst["id"])
    plant.once()
    feed(plant, 850, 950, batches)
    assert not hook.posts


def test_normal_for_one_word_excuses_no_other(plant, hook, cli):
    plant.configure(f"{FILE}history = 600\ntime = false\n{EXACT}")
    rows = readings(0, 800, ["north"]).drop(columns="pump").astype({"temp": object})
    rows.loc[[700, 740], "temp"], rows.loc[780, "temp"] = "CAL", "FIRE"
    plant.once(rows[:705])
    cli("incidents", plant.file, "--normal", hook.posts[0]["id"])
    plant.once(rows[705:])
    assert [reason[:13] for (reason,) in plant.incidents("reason")] == [
        "temp = 'CAL',",
        "temp = 'FIRE'",
    ]


def test_the_threshold_shown_is_the_one_that_the_stream_has_learned(plant):
    plant.configure(f"{ADAPTS}false_alarm_rate = 0.01")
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
