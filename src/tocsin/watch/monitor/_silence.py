"""A feed or a machine that falls silent is an incident.

A feed is timed by the watcher's clock, since the last row arrived, so its own times may be old or
have no zone. A machine is timed by how far the rest of the feed has gone on without it.
"""

from collections.abc import Collection, Mapping

import numpy as np

from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Feed, Machine, Reading, plain_span

# The feed has reached a time once this many rows of one machine have. So a mistyped time, or the
# first machine back after an outage, makes no other machine look silent.
_WITNESSES = 3
_PATIENT_STEPS = 5
_LEAST_PATIENCE = 60.0
# For a monitor that fails, or whose pace is not known yet.
_DEFAULT_PATIENCE = 300.0


def learn_pace(machine: Machine, feed: Feed, times: Collection[float]) -> None:
    """A wait that its history shows twice, such as a weekend, is no silence."""
    if len(waits := np.sort(np.diff(np.unique(list(times))))) >= _WITNESSES:
        # With no clock, the rows of one round are dated a moment apart.
        machine.step = max(float(np.median(waits)), 0.0 if feed.clock else feed.every)
        machine.patience = max(_PATIENT_STEPS * machine.step, 1.5 * waits[-2], _LEAST_PATIENCE)


def hear(work: Round, arrivals: Mapping[int, list[Reading]]) -> None:
    """Note that these rows have come, which ends any silence."""
    feed, reached = work.feed, []
    for machine_id, readings in arrivals.items():
        machine = work.machines[machine_id]
        machine.recent = [*machine.recent, *(own.time for own in readings[-_WITNESSES:])]
        machine.recent = machine.recent[-_WITNESSES:]
        machine.heard = max(readings[-1].time, feed.reached or readings[-1].time)
        machine.heard_at = feed.heard_at = work.now
        machine.retired = False
        work.ledger.present(machine, readings[0].time)
        reached += [min(machine.recent)] if len(machine.recent) == _WITNESSES else []
    feed.reached = max(reached, default=feed.reached)


def judge_feed(work: Round, fleet: Collection[Machine], allowed: float | None) -> None:
    """`allowed` is the user's setting. A monitor that keeps failing is silent whatever it is."""
    feed = work.feed
    paces = (machine.patience for machine in fleet if machine.patience)
    patience = allowed or min(paces, default=_DEFAULT_PATIENCE)
    patience = max(patience, 0 if allowed else 3 * feed.every)
    waited = work.now - (feed.heard_at or feed.started_at)
    failing = feed.failing_at and work.now - feed.failing_at > min(patience, _DEFAULT_PATIENCE)
    if waited <= patience and not feed.problem:
        work.ledger.present(None)
    elif waited > patience or failing:
        latest = max((m.recent[-1] for m in fleet if m.recent), default=work.now - waited)
        reason = f"No rows for more than {plain_span(patience)}."
        reason = f"The monitor is failing. {feed.problem}" if feed.problem else reason
        work.ledger.absent(None, latest, latest + waited, reason)


def judge_machines(work: Round, fleet: Collection[Machine], allowed: float | None) -> None:
    """Only once the feed has been read to its end."""
    for machine in fleet:
        patience, reached = allowed or machine.patience, work.feed.reached
        if machine.retired or not (patience and reached and machine.heard):
            continue
        if (waited := reached - machine.heard) > patience:
            reason = (
                f"No rows for more than {plain_span(patience)}, while other machines send some."
            )
            work.ledger.absent(machine, machine.recent[-1], machine.recent[-1] + waited, reason)
