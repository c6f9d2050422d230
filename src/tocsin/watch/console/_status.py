"""How each monitor and machine is doing, as the pages and the metrics both tell it."""

import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from tocsin.watch.console._charts import schedule_of
from tocsin.watch.console._health import Health
from tocsin.watch.incidents import WorkPlan
from tocsin.watch.store import Feed, Incident, Machine, Store, plain_span

# From the most urgent to the least. Only the state "normal" is green.
STATES = (
    "incident",
    "silent",
    "failing",
    "unusual",
    "stale",
    "planned",
    "learning",
    "normal",
    "retired",
)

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
    incidents: int


class _MachineStates:
    """Gives the machines of one monitor their states. `problem` is the monitor's."""

    def __init__(self, store: Store, feed: Feed, problem: str | None, schedule: WorkPlan) -> None:
        self._feed, self._problem, self._now = feed, problem, time.time()
        self._latest = feed.latest or 0
        self._schedule = schedule if schedule.touches(self._latest, self._latest) else None
        self._incidents: dict[int | None, list[Incident]] = defaultdict(list)
        for incident in store.running_incidents(feed.monitor):
            self._incidents[incident.machine_id].append(incident)

    def status(self, machine: Machine) -> MachineStatus:
        state, remark = self._state(machine, running := self._incidents.get(machine.id, []))
        name, progress = machine.name or machine.monitor, min(machine.progress, 1)
        return MachineStatus(
            machine.id, name, state, remark, progress, machine.score, machine.heard_at,
            sum(incident.is_open for incident in running),
        )  # fmt: skip

    def _state(self, machine: Machine, running: list[Incident]) -> tuple[str, str]:
        feed, problem = self._feed, self._problem
        if feed.removed:
            return "retired", "Its monitor is no longer in the file."
        if current := [incident for incident in running if incident.is_open]:
            silent = any(incident.kind == "silence" for incident in current)
            return "silent" if silent else "incident", current[0].reason
        accepted = [each for each in running if each.state in ("accepted", "excused")]
        if machine.retired or any(incident.topic == "silence" for incident in accepted):
            return "retired", "No rows are expected of it."
        if machine.problem:
            return "failing", machine.problem
        if machine.learning:
            return "learning", f"{min(machine.progress, 1):.0%} of its history"
        judged_at = machine.judged_at or 0
        # A problem that is not in the store has no time, so no judgement is known to be later.
        if problem and not (problem == feed.problem and judged_at >= (feed.failing_at or 0)):
            return "stale", "It is not being judged, because its monitor is failing."
        if self._schedule and (now := self._schedule.periods(machine, self._latest, self._latest)):
            return "planned", now[0].note or "It is in planned work."
        if not judged_at:
            return "stale", "No row of it has been judged yet."
        # In a backlog, rows that are judged just now may have stopped long before the feed's.
        missed = 0 if machine.heard is None else (feed.reached or 0) - machine.heard
        age = max(self._now - judged_at, missed)
        if age > _FRESH_SECONDS + _FRESH_STEPS * max(machine.step or 0, feed.every):
            return "stale", f"No row of the last {plain_span(age)} has been judged."
        if machine.status == "ok":
            return "normal", ""
        if accepted and len(accepted) == len(running):
            return "normal", "Its last row is like those that were called normal."
        return "unusual", "Its last row was not normal, but no incident is open."


@dataclass(frozen=True)
class MonitorStatus:
    """`machines` are in order of urgency, then of name."""

    feed: Feed
    problem: str | None
    machines: list[MachineStatus]
    counts: Counter[str]


class Statuses:
    """Reads statuses from the store, but that of a large fleet only once in ten seconds.

    So a console that is left open on many screens cannot delay the rounds.
    """

    def __init__(self, health: Health) -> None:
        self._health, self._lock = health, threading.Lock()
        self._kept: dict[str, tuple[float, MonitorStatus]] = {}

    def _problem(self, feed: Feed) -> str | None:
        return self._health.monitors.get(feed.monitor) or feed.problem

    def all(self, store: Store) -> list[MonitorStatus]:
        """With the monitors that could not store even their start."""
        feeds = {name: Feed(name, time.time()) for name in list(self._health.monitors)}
        feeds |= {name: feed for name, feed in store.feeds().items() if name in feeds}
        return [self.of(store, feed) for feed in feeds.values()]

    def of(self, store: Store, feed: Feed) -> MonitorStatus:
        with self._lock:
            problem = self._problem(feed)
            until, status = self._kept.get(feed.monitor, (0.0, None))
            if status is None or time.monotonic() >= until or status.problem != problem:
                status = self._read(store, feed, problem)
                if len(status.machines) > _LARGE_FLEET:
                    self._kept[feed.monitor] = time.monotonic() + _REUSE_SECONDS, status
            return status

    def of_machine(self, store: Store, feed: Feed, machine: Machine) -> MachineStatus:
        return self._states(store, feed, self._problem(feed)).status(machine)

    def _read(self, store: Store, feed: Feed, problem: str | None) -> MonitorStatus:
        states = self._states(store, feed, problem)
        machines = [states.status(m) for m in store.each_machine(feed.monitor) if not m.is_group]
        machines.sort(key=lambda status: (STATES.index(status.state), status.name))
        return MonitorStatus(feed, problem, machines, Counter(each.state for each in machines))

    def _states(self, store: Store, feed: Feed, problem: str | None) -> _MachineStates:
        return _MachineStates(store, feed, problem, schedule_of(store, feed, self._health.watched))
