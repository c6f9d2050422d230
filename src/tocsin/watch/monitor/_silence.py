"""A feed or a machine that falls silent is an incident.

A feed is timed by the watcher's clock, since the last row arrived, so its own times may be old or
have no zone. A machine is timed by how long the rest of the feed has gone on without it. That is
counted in the steps between each machine's rows, and so rests on no machine's clock being right.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise
from statistics import median

import numpy as np

from tocsin.watch.monitor._roster import Roster
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Feed, Machine, Reading, plain_span

_RECENT_ROWS = 3
_PATIENT_STEPS = 5
# A longer wait is an outage or a clock that has jumped, and counts as one step.
_LONGEST_WAIT_STEPS = 4
_LEAST_PATIENCE = 60.0
# For a monitor that fails, or whose pace is not known yet.
_DEFAULT_PATIENCE = 300.0


def learn_pace(machine: Machine, feed: Feed, times: Collection[float]) -> None:
    """A wait that its history shows twice, such as a weekend, is no silence."""
    if len(waits := np.sort(np.diff(np.unique(list(times))))) >= _RECENT_ROWS:
        # With no clock, the rows of one round are dated a moment apart.
        machine.step = max(float(np.median(waits)), 0.0 if feed.clock else feed.every)
        machine.patience = max(_PATIENT_STEPS * machine.step, 1.5 * waits[-2], _LEAST_PATIENCE)


def note_arrivals(work: Round, roster: Roster, arrivals: Mapping[int, list[Reading]]) -> None:
    """Move the feed's clock on, and note when on it each machine sent its last row."""
    if not arrivals:
        return
    feed, before = work.feed, work.feed.reached or 0.0
    sent = {id: [reading.time for reading in readings] for id, readings in arrivals.items()}
    sent |= _sent_by_groups(work, roster, sent)
    reached, latest, by_own_clock = before, feed.latest, {}
    for id, new in sent.items():
        machine = work.machines[id]
        start, times = before if machine.heard is None else machine.heard, machine.recent[-1:] + new
        # A newcomer's history is no time that has passed for the others.
        since = feed.latest if machine.heard is None and feed.latest is not None else -math.inf
        by_steps = start + _elapsed(times, machine.step, since)
        by_own_clock[id] = before + max(by_steps - start, times[-1] - times[0])
        if machine.group and machine.heard is None:
            by_own_clock[id] = -math.inf  # It may have come and gone within this batch.
        if by_steps > reached or latest is None:
            reached, latest = max(reached, by_steps), times[-1]
    assert latest is not None
    for id, new in sent.items():
        machine = work.machines[id]
        # Its rows may have stopped within this batch. Both clocks must say so.
        machine.heard = reached - max(0.0, min(reached - by_own_clock[id], latest - new[-1]))
        machine.recent = (machine.recent + new[-_RECENT_ROWS:])[-_RECENT_ROWS:]
        machine.heard_at, machine.retired = work.now, False
        work.ledger.present(machine, new[0])
    feed.reached, feed.latest, feed.heard_at = reached, latest, work.now


def judge_feed(work: Round, fleet: Collection[Machine], allowed: float | None) -> None:
    """`allowed` is the user's setting. A monitor that keeps failing is silent whatever it is."""
    feed, patience = work.feed, feed_patience(work.feed, fleet, allowed)
    waited = work.now - (feed.heard_at or feed.started_at)
    failing = feed.failing_at and work.now - feed.failing_at > min(patience, _DEFAULT_PATIENCE)
    if waited <= patience and not feed.problem:
        work.ledger.present(None)
    elif waited > patience or failing:
        latest = max((m.recent[-1] for m in fleet if m.recent), default=work.now - waited)
        problem = feed.problem
        reason = f"The monitor is failing. {problem}" if problem else feed_silent(patience)
        work.ledger.absent(None, latest, latest + waited, reason)


def judge_machines(work: Round, roster: Roster, allowed: float | None) -> list[Machine]:
    """Only once the feed has been read to its end. Returns the members that have left a group."""
    reached, left = work.feed.reached or 0.0, []
    for machine in roster:
        if machine.retired or machine.heard is None or machine.heard == reached:
            continue
        if group := roster.group_of(machine):
            patience = machine.patience or group.patience or math.inf
            if (group.heard or 0) - machine.heard > patience:
                left.append(machine)
        elif (waited := reached - machine.heard) > (
            patience := allowed or machine.patience or math.inf
        ):
            last = machine.recent[-1]
            work.ledger.absent(machine, last, last + waited, machine_silent(machine, patience))
    return left


def feed_patience(feed: Feed, fleet: Collection[Machine], allowed: float | None) -> float:
    paces = (machine.patience for machine in fleet if machine.patience)
    return allowed or max(min(paces, default=_DEFAULT_PATIENCE), 3 * feed.every)


def feed_silent(patience: float) -> str:
    return f"No rows for more than {plain_span(patience)}."


def machine_silent(machine: Machine, patience: float) -> str:
    whose = " from any member" if machine.is_group else ""
    return f"No rows{whose} for more than {plain_span(patience)}, while other machines send some."


def _elapsed(times: list[float], step: float | None, since: float) -> float:
    waits = [later - earlier for earlier, later in pairwise(times) if later > max(earlier, since)]
    if not waits:
        return 0.0
    step = step or median(waits)
    return sum(wait if wait <= _LONGEST_WAIT_STEPS * step else step for wait in waits)


def _sent_by_groups(
    work: Round, roster: Roster, sent: dict[int, list[float]]
) -> dict[int, list[float]]:
    """A group goes on for as long as any member does, and at its members' pace."""
    times = defaultdict[int, set[float]](set)
    for id, new in sent.items():
        if group := roster.group_of(member := work.machines[id]):
            times[work.changed(group).id].update(new)
            if member.step and (group.learning or not group.step):
                group.step, group.patience = member.step, member.patience
    return {id: sorted(all_times) for id, all_times in times.items()}
