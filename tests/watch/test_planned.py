"""Planned work neither pages nor teaches."""

from datetime import UTC, datetime

import numpy as np
import pytest
from watch.desk import START, at
from watch.plant import EXACT, FILE, minute, readings

from tocsin.errors import TocsinError
from tocsin.watch.incidents import WorkPlan
from tocsin.watch.settings import planned_work
from tocsin.watch.store import Feed, Machine, iso_time


def work(start, end, more=""):
    return f'[[planned]]\nstart = {at(start)}\nend = "{at(end)}"\n{more}\n'


def test_only_the_fault_that_outlasts_the_work_pages(desk):
    desk = desk(work(10, 40, 'repeat = "1h"\nnote = "wash"'), m="limits = { temp = [0, 90] }")
    desk.rows(70, [20] * 10 + [60] * 30 + [20] * 30)
    desk.rows(20, 150)
    assert (desk.sent, desk.listed("status", "planned")) == ([], [("open", "wash")])
    desk.rows(11, 150)
    assert desk.said("start", "planned") == [(at(70), None)]


def test_work_ends_no_incident_that_began_before_it(desk):
    desk = desk(work(10, 40))
    desk.rows(10, 60)
    desk.rows(30)
    assert desk.listed("status") == ["open"]


def test_it_holds_for_the_monitors_and_machines_that_it_names(desk):
    desk = desk(work(0, 40, 'monitors = ["m"]\nmachines = ["web-*", "rack=7"]'), m="", n="")
    desk.machine("db", rack="7")
    desk.rows(1, 60, on="Web-1 db api")
    desk.rows(1, 60, on="web-2", monitor="n")
    assert desk.said("machine") == ["api", "web-2"]


@pytest.mark.parametrize("whole_feed", [False, True])
def test_a_machine_has_its_usual_time_to_come_back(desk, whole_feed):
    desk = desk(work(10, 40, 'machines = ["a"]'))
    machine = desk.machine()
    for until, pages in ((20, 0), (44, 0), (46, 1)):
        silent = None if whole_feed else machine, START + 540, START + 60 * until, "No rows."
        desk.round(lambda ledger, silent=silent: ledger.absent(*silent))
        assert len(desk.sent) == pages


@pytest.mark.parametrize(("start", "status"), [(10, "resolved"), (30, "open")])
def test_work_that_is_announced_late_explains_a_silence_that_began_in_it(desk, start, status):
    desk = desk()
    silent = desk.machine(), START + 540, START + 2_400, "No rows."
    desk.round(lambda ledger: ledger.absent(*silent))
    desk.store.add_planned(planned_work({"start": at(start), "length": "1h"}))
    desk.round(lambda ledger: ledger.absent(*silent))
    assert desk.listed("status") == [status]


def test_a_new_level_is_accepted_once_and_can_be_refused(desk):
    desk = desk(work(10, 40, "new_level = true"))
    desk.round()
    desk.rows(40)
    for _ in range(10):
        desk.rows(3, [30, 31, 29])
    assert (desk.sent, desk.listed("status", "verdict")) == ([], [("resolved", "normal")])
    desk.answer("undo", *desk.listed("id"))
    assert [lesson.verdict for lesson in desk.lessons] == ["normal", "fault"]
    assert desk.said("status") == ["open"]


def test_a_new_level_settles_even_if_it_never_alarms(desk):
    desk = desk(work(10, 40, "new_level = true"))
    desk.rows(60, [20] * 40 + [30] * 20, changed=True)
    desk.rows(1, 60)
    assert desk.said("start") == [at(60)]


@pytest.mark.parametrize("temps", [[30] * 20 + [60], [20] * 30 + [30], [95]])
def test_a_new_level_hides_no_later_fault_and_no_limit(desk, temps):
    desk = desk(work(10, 40, "new_level = true"), m="limits = { temp = [0, 90] }")
    desk.rows(40 + len(temps), [20] * 40 + temps)
    assert desk.said("start") == [at(39 + len(temps))]


def test_work_that_is_added_afterwards_ends_its_incident_and_is_unlearned(desk):
    desk = desk()
    desk.rows(20, [20] * 10 + [60] * 10)
    desk.store.add_planned(planned_work({"start": at(10), "length": "1h"}))
    desk.round()
    desk.restart()
    desk.rows(5, 60)
    assert desk.said("status") == ["open", "resolved"]
    assert [lesson[1:] for lesson in desk.lessons] == [(START + 600, START + 4_200, "planned")]


@pytest.mark.parametrize(
    ("zoned", "hours"), [(True, ["29T03", "30T02", "31T02"]), (False, ["29T04", "30T04", "31T04"])]
)
def test_a_repeat_keeps_its_time_of_day_when_the_clocks_change(zoned, hours):
    given = {"start": "2025-03-29T04:00", "length": "1h", "repeat": "1d", "until": "2025-04-01"}
    planned = [planned_work(given | {"timezone": "Europe/Berlin"})]
    schedule = WorkPlan(planned, Feed("m", 0, zoned=zoned))
    assert [iso_time(p.start)[8:13] for p in schedule.periods(None, 0, 2e9)] == hours
    inside = datetime(2025, 3, 30, int(hours[1][3:]), 30, tzinfo=UTC).timestamp()
    times = np.array([inside, inside + 3_600, 9e12])
    assert schedule.covers(Machine(1, "m", "a", "a"), times).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, "either the end"),
        ({"start": "noon", "length": "1h"}, "`start` must be a time"),
        ({"length": "soon"}, "Its length"),
        ({"end": "2001-01-01"}, "after `start`"),
        ({"start": "2025-01-01T00:00Z", "end": "2025-01-02"}, "both have a zone"),
        ({"length": "2d", "repeat": "1d"}, "longer than the period"),
        ({"length": "1h", "timezone": "Mars/Olympus"}, "time zone"),
    ],
)
def test_a_mistake_is_named(given, named):
    with pytest.raises(TocsinError, match=named):
        planned_work(given)


def test_the_terminal_adds_finishes_and_removes_work(plant, cli):
    plant.configure(top=work(0, 5))
    plant.once(readings(0, 10))
    (added,) = cli("planned", plant.file, "--for", "1h", "--note", "deploy", "--json").json[
        "planned"
    ]
    assert "deploy" in cli("planned", plant.file).out
    (finished,) = cli("planned", plant.file, "--finish", added["id"], "--json").json["planned"]
    assert finished["end"] < added["end"]
    assert "only 'pumps'" in cli("planned", plant.file, "--for", "1h", "--monitor", "pmups").err
    (kept,) = cli("planned", plant.file, "--remove", added["id"], "--json").json["planned"]
    assert "in the watch file" in cli("planned", plant.file, "--remove", kept["id"]).err


def test_a_secret_in_a_note_is_not_stored(plant, cli, monkeypatch):
    monkeypatch.setenv("TICKET", "a-private-link")
    plant.configure(top=work(0, 5, 'note = "See ${TICKET}"'))
    plant.once(readings(0, 10))
    assert "See ***" in cli("planned", plant.file).out


def test_an_outage_in_the_history_is_unlearned(plant, hook, cli):
    plant.configure(f"{FILE}history = 200\n{EXACT}")
    rows = readings(
        0, 420, ["north"], [("north", 50, 130), ("north", 350, 352), ("north", 400, 402)]
    )
    rows = rows.drop(columns="pump")
    plant.once(rows[:380])
    cli("planned", plant.file, "--start", minute(50), "--end", minute(130))
    plant.once()
    plant.once(rows[380:])
    assert plant.incidents("start") == [(minute(400),)]
