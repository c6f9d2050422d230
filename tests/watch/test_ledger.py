"""One machine's incidents: when they open, are sent again, and end, and what answers do."""

import random
from itertools import pairwise
from typing import get_args

import numpy as np
import pytest
from watch.desk import START, at, judged

from tocsin.detectors.base import Cause, Symptom
from tocsin.watch.incidents import TRANSITIONS
from tocsin.watch.store import IncidentStage

LIMIT = "limits = { temp = [-inf, 90] }"


def test_every_state_can_be_reached_and_can_end():
    assert set(TRANSITIONS) == set(get_args(IncidentStage))
    reached = {state for moves in TRANSITIONS.values() for state in moves.values()}
    assert reached == set(TRANSITIONS) - {"pending"}
    assert all("clear" in moves for moves in TRANSITIONS.values() if moves)


def test_an_outage_pages_once_and_resolves_once_though_it_stops_alarming(desk):
    desk = desk()
    desk.rows(10)
    desk.rows(20, 90)
    desk.rows(200, 90, changed=True)
    desk.rows(9)
    assert desk.said("status", "severity") == [("open", "critical")]
    desk.rows(1)
    assert desk.said("start", "end", "alarms")[1:] == [(at(10), at(229), 20)]


def test_alarms_that_only_echo_a_fault_do_not_move_its_end(desk):
    desk = desk(m='min_duration = "5m"')
    machine = desk.machine()
    for first, fault in ((0, 8), (100, 2)):
        values = np.array([[26.0, 50]] * fault + [[20.0, 50]] * 40)
        rows = judged(
            values,
            START + 60.0 * (first + np.arange(len(values))),
            {machine.id: np.arange(len(values))},
        )
        for row in range(fault, fault + 15):
            rows.alarms[row], rows.causes[row] = True, [Cause(0, 20, 0.5, Symptom.HIGH, 16)]
        desk.round(lambda ledger, rows=rows: ledger.observe(rows, {machine.id: machine}))
    assert desk.listed("start", "end") == [(at(0), at(7))]


@pytest.mark.parametrize(
    ("temps", "starts"),
    [
        ([24] * 3, []),
        ([24] * 4, [0]),
        ([24, 20, 20, 20, 24, 20, 20, 24], []),
        ([24, 20, 20, 20, 24, 24, 24, 24], [4]),
        ([40], [0]),
        ([25.5], [0]),
    ],
)
def test_only_a_gross_departure_or_a_limit_does_not_wait(desk, temps, starts):
    desk = desk(m='min_duration = "3m"\nlimits = { temp = [0, 25] }')
    desk.rows(len(temps), temps)
    desk.rows(20)
    assert desk.listed("start") == list(map(at, starts))
    assert len(desk.sent) == 2 * len(starts)


def test_an_incident_is_sent_again_at_each_higher_severity(desk):
    desk = desk()
    for temp in (22.6, 22.7, 23.1, 22.6, 26, 27, 26, 60, 70, 23):
        desk.rows(1, temp)
    assert desk.said("severity", "pages") == [("info", 1), ("warning", 2), ("critical", 3)]
    assert len(set(desk.said("id"))) == 1


def test_a_mild_departure_that_lasts_is_a_warning(desk):
    desk = desk()
    for _ in range(10):
        desk.rows(3, 22.7)
    assert desk.said("severity") == ["info", "warning"]


def test_a_fault_during_the_echo_of_another_is_its_own_incident(desk):
    desk = desk()
    machine, temps = desk.machine(), [60.0] * 3 + [20.0] * 30 + [60.0]
    rows = judged(
        np.c_[temps, [50] * 34], START + 60.0 * np.arange(34), {machine.id: np.arange(34)}
    )
    for row in range(3, 33):
        rows.alarms[row], rows.causes[row] = True, [Cause(0, 20, 0.5, Symptom.HIGH, 64)]
    desk.round(lambda ledger: ledger.observe(rows, {machine.id: machine}))
    assert desk.listed("start", "end") == [(at(0), at(2)), (at(33), None)]


@pytest.mark.parametrize("answer", ["acknowledge", "fault"])
@pytest.mark.parametrize(
    ("temp", "flow", "pages"), [(45, 50, 1), (32, 50, 1), (140, 50, 2), (40, 0, 2), (-10, 50, 2)]
)
def test_an_answered_incident_absorbs_no_other_fault(desk, answer, temp, flow, pages):
    desk = desk()
    desk.rows(3, 40)
    desk.answer(answer)
    for _ in range(3):
        desk.rows(10, temp, flow)
    assert desk.said("status") == ["open"] * pages
    assert desk.listed("acknowledged") == [pages == 1]
    assert pages == 1 or f"{flow if temp == 40 else temp}" in desk.sent[-1].reason


def test_a_fault_that_spreads_at_its_onset_is_one_page(desk):
    desk = desk()
    desk.rows(3, 40)
    desk.rows(30, 150, 10)
    assert desk.said("status") == ["open"]
    assert desk.listed("columns") == [["temp", "flow"]]


@pytest.mark.parametrize("when", ["during", "after"])
@pytest.mark.parametrize(
    ("temp", "flow", "pages"),
    [
        (30, 50, False),
        (31, 50, False),
        (45, 50, True),
        (10, 50, True),
        (24, 50, True),
        (30, 60, True),
    ],
)
def test_normal_covers_one_column_side_and_size(desk, when, temp, flow, pages):
    desk = desk()
    desk.rows(8, 30)
    desk.rows(20 if when == "after" else 1, 20 if when == "after" else 30)
    desk.answer("normal")
    desk.rows(30, 30 if when == "during" else 20, changed=True)
    desk.rows(30)
    desk.restart()
    desk.rows(8, temp, flow)
    assert desk.said("status") == ["open", "resolved"] + ["open"] * pages


def test_normal_on_one_member_of_a_group_holds_for_its_peers(desk):
    desk = desk()
    desk.machine("a").group = desk.machine("b").group = "web"
    desk.rows(8, 30)
    desk.answer("normal")
    desk.rows(8, 30, on="b c")
    assert desk.said("machine") == ["a", "a", "c"]


def test_what_is_excused_does_not_creep(desk):
    desk = desk()
    desk.rows(8, 30)
    desk.answer("normal")
    desk.rows(40, np.linspace(30, 40, 40))
    assert desk.said("status") == ["open", "resolved", "open"]


def test_a_limit_holds_from_the_first_row_and_through_every_answer(desk):
    desk = desk(m=LIMIT)
    desk.rows(2, 150, learning=True)
    assert desk.said("reason") == ["temp = 150, above its limit of 90"]
    desk.answer("normal")
    desk.rows(30, 150, learning=True)
    assert desk.listed("status") == ["open"]
    desk.rows(10, learning=True)
    desk.rows(1, 150)
    assert desk.said("status") == ["open", "resolved", "open"]


@pytest.mark.parametrize("answer", ["undo", "fault"])
@pytest.mark.parametrize("over", [False, True])
def test_normal_can_be_taken_back(desk, answer, over):
    desk = desk()
    desk.rows(8, 30)
    desk.answer("normal")
    desk.rows(20, 20 if over else 30)
    desk.rows(3, 30)
    desk.answer(answer)
    desk.rows(1, 30)
    assert desk.said("status") == ["open", "resolved", "open"]
    assert len(set(desk.said("id"))) == 1 + over
    assert [lesson.verdict for lesson in desk.lessons] == ["fault"] * (answer == "fault")


def test_a_first_start_sends_only_what_is_still_open(desk):
    desk = desk(caught_up=False)
    desk.rows(5, 40, more=True)
    desk.rows(20, more=True)
    desk.rows(5, 40)
    assert desk.listed("status", "pages") == [("resolved", 0), ("open", 1)]
    desk.rows(45, [20] * 20 + [40] * 5 + [20] * 20)
    assert desk.said("status") == ["open", "resolved"] * 2


@pytest.mark.parametrize("learning", [False, True])
def test_a_machine_that_sends_blanks_is_missed_until_it_has_readings(desk, learning):
    desk = desk()
    desk.rows(10, learning=learning)
    for _ in range(4):
        desk.rows(2, np.nan, np.nan, learning=learning)
        desk.restart()
    desk.rows(1, learning=learning)
    assert desk.said("kind", "start", "end") == [
        ("silence", at(10), None),
        ("silence", at(10), at(18)),
    ]


def test_a_lost_column_is_an_incident_unless_it_is_often_blank(desk):
    desk = desk()
    sparse = np.where(np.arange(300) % 30, np.nan, 50)
    desk.rows(300, flow=sparse, learning=True)
    desk.rows(300, flow=sparse)
    assert not desk.sent
    desk.rows(20, np.nan)
    assert desk.said("columns") == [["temp"]]
    desk.answer("normal")
    desk.rows(200, np.nan)
    assert desk.said("status") == ["open", "resolved"]
    desk.rows(200, np.nan, np.nan)
    assert desk.sent[-1].reason.startswith("Its rows have no readings")


def test_a_machine_that_has_never_had_a_reading_is_missed(desk):
    desk = desk()
    desk.rows(20, np.nan, np.nan, learning=True)
    assert desk.said("kind", "start") == [("silence", at(0))]


def test_with_no_history_a_column_that_starts_blank_is_taken_for_sparse(desk):
    desk = desk()
    desk.rows(300, flow=np.where(np.arange(1, 301) % 60, np.nan, 50))
    assert not desk.sent


def test_a_gap_that_was_called_normal_may_recur(desk):
    desk = desk()
    desk.rows(1)
    gap = [np.nan] * 30 + [50]
    desk.rows(31, flow=gap)
    for answer, incidents in (("normal", 1), ("undo", 2)):
        desk.answer(answer)
        desk.rows(31, flow=gap)
        assert len(desk.store.incidents()) == incidents


def test_blank_rows_resolve_no_fault(desk):
    desk = desk(m="silence = false")
    desk.rows(3, 40)
    desk.rows(50, np.nan)
    assert desk.listed("status") == ["open"]


def test_machines_that_are_turned_away_are_an_incident(desk):
    desk = desk()
    for count in (1, 3, 0):
        desk.round(lambda ledger, n=count: ledger.turned_away(n, "There is no room.", START))
    assert desk.said("status", "machine") == [("open", None), ("resolved", None)]


def test_a_source_outage_lasts_as_long_as_it_did(desk, wait):
    desk = desk()
    desk.round(lambda ledger: ledger.absent(None, START, START + 300, "No rows."))
    wait(120)
    desk.round(lambda ledger: ledger.present(None))
    assert desk.sent[-1].last - desk.sent[-1].start == pytest.approx(420, abs=5)


def _stretches(rng, count):
    levels = [(20, 50)] * 6 + [(23, 50), (26, 50), (60, 50), (150, 50), (20, 0), (np.nan, 50)]
    return [(rng.choice([1, 2, 5, 12, 25]), *rng.choice(levels)) for _ in range(count)]


@pytest.mark.parametrize("seed", range(8))
def test_no_cut_into_rounds_and_no_restart_changes_an_incident(desk, seed):
    rng = random.Random(seed)
    keys = f'{LIMIT}\nmin_duration = "{seed % 3}m"'.replace('"0m"', '"0s"')
    whole, cut = desk(m=keys), desk(m=keys)
    values = np.array([row for count, *row in _stretches(rng, 40) for _ in range(count)])
    whole.rows(len(values), *values.T)
    for piece in np.split(values, sorted(rng.sample(range(1, len(values)), 40))):
        cut.rows(len(piece), *piece.T)
        if rng.random() < 0.3:
            cut.restart()

    def lone(desk):
        keys = "key", "state", "start", "last", "severity", "reason", "alarms", "escalations"
        return {tuple(getattr(i, k) for k in keys) for i in desk.store.incidents() if not i.parts}

    assert lone(whole) == lone(cut) != set()


@pytest.mark.parametrize("seed", range(12))
def test_whatever_is_answered_receivers_know_the_truth_and_no_limit_is_hidden(desk, seed):
    rng, desk = random.Random(seed), desk(m=LIMIT)
    for count, temp, flow in _stretches(rng, 60):
        names = " ".join(rng.sample("abcd", rng.choice([1, 1, 3])))
        desk.rows(count, temp, flow, on=names, changed=rng.random() < 0.2)
        incidents = desk.store.incidents()
        called_normal = {each.machine for each in incidents if each.verdict == "normal"}
        if incidents and rng.random() < 0.5:
            answer = rng.choice(["acknowledge", "normal", "fault", "undo"])
            desk.answer(answer, rng.choice(incidents[:4]).id)
            called_normal |= set("abcd") if answer == "normal" else set()
        if rng.random() < 0.2:
            desk.restart()
        now_open = {each.id: each for each in desk.store.open_incidents()}
        troubled = {each.machine for each in now_open.values() if not each.parts}
        if temp == 150:
            assert troubled >= set(names.split())
        elif temp > 20 or flow == 0:
            assert troubled >= set(names.split()) - called_normal
        believed = {
            id for id, status in dict(desk.said("id", "status")).items() if status == "open"
        }
        assert believed <= set(now_open)
        assert all((each.part_of or each.id) in believed for each in now_open.values())
    for id in set(desk.said("id")):
        told = [(each.is_open, each.pages) for each in desk.sent if each.id == id]
        assert told[0][0]
        assert all(earlier != later for earlier, later in pairwise(told))
