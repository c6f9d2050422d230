"""How each monitor and machine is doing, as the pages and the metrics both tell it."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from tocsin.watch.console._health import Health
from tocsin.watch.store import Feed, Incident, Machine, Store, plain_span

# From the most urgent to the least. Only the state "normal" is green.
STATES = ("incident", "silent", "failing", "unusual", "stale", "learning", "normal", "retired")

# A judgement is out of date after this many of the machine's steps and the monitor's rounds.
_FRESH_STEPS = 3
_FRESH_SECONDS = 60
_LARGE_FLEET = 5_000
_REUSE_SECONDS = 10


class MachineStatus(NamedTuple):
    id: int
    name: str
    state: str
    remark: str
    progress: float
    score: float | None
    heard_at: float

    @classmethod
    def of(
        cls, machine: Machine, incidents: Sequence[Incident], feed: Feed, problem: str | None
    ) -> Self:
        """`incidents` are its open ones, and `problem` is its monitor's."""
        state, remark = _state(machine, incidents, feed, problem)
        name, progress = machine.name or machine.monitor, min(machine.progress, 1)
        return cls(machine.id, name, state, remark, progress, machine.score, machine.heard_at)


def _state(
    machine: Machine, incidents: Sequence[Incident], feed: Feed, problem: str | None
) -> tuple[str, str]:
    if feed.removed:
        return "retired", "Its monitor is no longer in the file."
    if incidents:
        silent = any(incident.kind == "silence" for incident in incidents)
        return "silent" if silent else "incident", incidents[0].reason
    if machine.retired:
        return "retired", "No rows are expected of it."
    if machine.problem:
        return "failing", machine.problem
    if machine.learning:
        return "learning", f"{min(machine.progress, 1):.0%} of its history"
    judged_at = machine.judged_at or 0
    # A problem that is not in the store has no time, so no judgement is known to be later.
    if problem and not (problem == feed.problem and judged_at >= (feed.failing_at or 0)):
        return "stale", "It is not being judged, because its monitor is failing."
    if not judged_at:
        return "stale", "No row of it has been judged yet."
    age = time.time() - judged_at
    if age > _FRESH_SECONDS + _FRESH_STEPS * max(machine.step or 0, feed.every):
        return "stale", f"It was last judged {plain_span(age)} ago."
    if machine.status != "ok":
        return "unusual", "Its last row was not normal, but no incident is open."
    return "normal", ""


@dataclass(frozen=True)
class MonitorStatus:
    """`incidents` are open, and part of no other. `machines` are by urgency, then by name."""

    feed: Feed
    problem: str | None
    machines: list[MachineStatus]
    incidents: list[Incident]
    counts: Counter[str]

    @classmethod
    def read(cls, store: Store, feed: Feed, problem: str | None) -> Self:
        incidents, by_machine = store.open_incidents(feed.monitor), defaultdict(list)
        for incident in incidents:
            by_machine[incident.machine_id].append(incident)
        machines = [
            MachineStatus.of(machine, by_machine.get(machine.id, ()), feed, problem)
            for machine in store.each_machine(feed.monitor)
            if not machine.is_group
        ]
        machines.sort(key=lambda status: (STATES.index(status.state), status.name))
        whole = [incident for incident in incidents if not incident.part_of]
        return cls(feed, problem, machines, whole, Counter(each.state for each in machines))


class Statuses:
    """Reads statuses from the store, but that of a large fleet only once in ten seconds.

    So a console that is left open on many screens cannot delay the rounds.
    """

    def __init__(self, health: Health) -> None:
        self._health, self._lock = health, threading.Lock()
        self._kept: dict[str, tuple[float, MonitorStatus]] = {}

    def problem(self, feed: Feed) -> str | None:
        return self._health.monitors.get(feed.monitor) or feed.problem

    def all(self, store: Store) -> list[MonitorStatus]:
        """With the monitors that could not store even their start."""
        feeds = {name: Feed(name, time.time()) for name in list(self._health.monitors)}
        feeds |= {name: feed for name, feed in store.feeds().items() if name in feeds}
        return [self.of(store, feed) for feed in feeds.values()]

    def of(self, store: Store, feed: Feed) -> MonitorStatus:
        with self._lock:
            problem = self.problem(feed)
            until, status = self._kept.get(feed.monitor, (0.0, None))
            if status is None or time.monotonic() >= until or status.problem != problem:
                status = MonitorStatus.read(store, feed, problem)
                if len(status.machines) > _LARGE_FLEET:
                    self._kept[feed.monitor] = time.monotonic() + _REUSE_SECONDS, status
            return status
