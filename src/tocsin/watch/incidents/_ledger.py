"""All that one monitor knows of incidents: it is told of rows and silences, and heeds answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from tocsin._feedback import counted
from tocsin._types import Bools, Floats
from tocsin.watch.incidents._anomalies import TOPIC, Anomalies
from tocsin.watch.incidents._blanks import Gaps, follow_blanks
from tocsin.watch.incidents._book import IncidentBook
from tocsin.watch.incidents._evidence import ColumnLimits, Evidence
from tocsin.watch.incidents._forecasts import Climb, Target, follow_climb, targets
from tocsin.watch.incidents._planned import WorkPlan
from tocsin.watch.incidents._states import Trigger, move
from tocsin.watch.settings import MonitorSettings
from tocsin.watch.store import Feed, Incident, Machine, PlannedWork, Store

_SILENCE, _PAST_SILENCE, _TURNED_AWAY = "silence", "past silence", "turned away"
_REPLAYED_ROUNDS = 100
_DAYS_TO_KNOW = 3


class Lesson(NamedTuple):
    """What a machine's model is to make of a past stretch. `planned` rows are to be unlearned."""

    machine_id: int
    start: float
    end: float
    verdict: Literal["normal", "fault", "planned"]


@dataclass
class _Memory:
    """What is remembered of a machine between incidents."""

    gaps: Gaps
    climbs: dict[str, Climb] = field(default_factory=dict)

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        climbs = {name: Climb(**climb) for name, climb in record["climbs"].items()}
        return cls(Gaps(**record["gaps"]), climbs)


@dataclass
class _Progress:
    """Whether a monitor has ever `caught_up`, and is now `behind`; the planned work it knows."""

    caught_up: bool = False
    behind: bool = False
    planned: list[str] = field(default_factory=list)


class Ledger:
    """Holds what the store holds, once saved. After a round that fails, make a new one.

    `machines` is the monitor's own mapping, which it keeps up to date.
    """

    def __init__(
        self,
        store: Store,
        settings: MonitorSettings,
        machines: Mapping[str, Machine],
        limits: ColumnLimits | None = None,
    ) -> None:
        self._store, self._settings, self._machines = store, settings, machines
        self._limits = limits or settings.keywords.get("limits") or {}
        self._book = book = IncidentBook(store, settings, machines)
        self._anomalies = Anomalies(book, settings.min_duration)
        self._progress = _Progress(**store.ledgers().get(settings.name, {}))
        self._feed = Feed(settings.name, 0.0)
        self._work: list[PlannedWork] = []
        self._schedule: tuple[bool, WorkPlan] | None = None
        self._changed: dict[int, _Memory | None] = {}
        self._read: list[tuple[int, str | None, str]] = []

    def begin(self, feed: Feed, now: float) -> None:
        """Start a round."""
        book = self._book
        self._feed, book.now, book.zoned = feed, now, feed.zoned
        book.backlog = not self._progress.caught_up
        if (work := self._store.planned()) != self._work:
            self._work, self._schedule = work, None

    def heed(self) -> list[Lesson] | None:
        """Act on new answers and planned work. Gives what models must learn; None if no news."""
        book, progress = self._book, self._progress
        lessons = []
        for incident, count, taught in self._store.unread_answers(self._settings.name):
            lessons += self._heed(book.current(incident), taught)
            self._read.append((count, incident.verdict, incident.key))
        for incident in self._anomalies.settled:
            if incident.machine_id is not None and incident.state == "accepted":
                lessons.append(Lesson(incident.machine_id, incident.start, math.inf, "normal"))
        self._anomalies.settled.clear()
        if added := [work for work in self._work if work.id not in progress.planned]:
            lessons += self._plan_the_past(added)
        progress.planned = [work.id for work in self._work]
        return lessons if lessons or added or self._read else None

    def note_progress(self, *, more_rows: bool, more_work: bool) -> None:
        """Whether the source has more rows at once, and machines wait for their models."""
        self._progress.behind = more_rows
        self._progress.caught_up |= bool(self._machines) and not (more_rows or more_work)

    def planned(self, machine: Machine, times: Floats) -> Bools:
        """Which rows lie in planned work, and so must teach nothing."""
        return self.schedule.covers(machine, times)

    @property
    def schedule(self) -> WorkPlan:
        # Only the first rows show whether a feed's times have a zone.
        if self._schedule is None or self._schedule[0] != self._feed.zoned:
            self._schedule = self._feed.zoned, self._schedule_of(self._work)
        return self._schedule[1]

    def observe(self, rows: Evidence, machines: Mapping[int, Machine]) -> None:
        """Each row must come once. Most machines' rows need no more than a glance."""
        book, bounds = self._book, rows.bounds(self._limits)
        book.zoned = self._feed.zoned
        departing = rows.departing(bounds)
        blank = np.any(np.isnan(rows.values[:, rows.numeric]), axis=1)
        departed, blanked = _owners(rows, departing), _owners(rows, blank)
        for id, places in rows.places.items():
            if (memory := self._memories.get(id)) is None:
                memory = self._memories[id] = self._changed[id] = _Memory(
                    Gaps.at_first(rows, places[0])
                )
            gaps, machine = memory.gaps, machines[id]
            if id in departed or book.get(id, TOPIC):
                self._anomalies.follow(machine, rows, departing, bounds, self.schedule)
            if id in blanked or gaps.since:
                before = dict(gaps.since), dict(gaps.longest)
                planned = self.planned(machine, rows.times[places])
                follow_blanks(book, machine, gaps, rows, planned, self._settings.silence)
                if before != (gaps.since, gaps.longest):
                    self._changed[id] = memory
        self._forecast(rows, machines, targets(rows, bounds, self._settings.warn_before))

    def lacks_trends(self, machine: Machine) -> bool:
        """Whether it was watched before `warn_before` was set. Then `recall` its readings."""
        if not self._settings.warn_before or machine.learning or machine.is_group:
            return False
        return machine.id not in self._memories or not self._memories[machine.id].climbs

    def recall(self, rows: Evidence, machine: Machine) -> None:
        memory = self._memories.setdefault(machine.id, _Memory(Gaps()))
        for target in targets(rows, rows.bounds(self._limits), self._settings.warn_before):
            climb = memory.climbs[target.topic] = Climb()
            for time, value in target.samples:
                climb.add(time, value, target.horizon, machine.id)
        self._changed[machine.id] = memory

    def absent(self, machine: Machine | None, since: float, until: float, reason: str) -> None:
        """A machine, or the whole feed, has sent nothing for too long. Times are the data's."""
        book = self._book
        incident = book.get(machine.id if machine else None, _SILENCE)
        if self._is_planned_silence(machine, since, until):
            # Work that was announced late explains a silence only if it was there from its start.
            if incident and self._is_planned_silence(machine, since, since + 2 * incident.step):
                book.move(incident, "clear")
            return
        incident = incident or self._open_silence(_SILENCE, machine, since, reason)
        # A large fleet's silences are not written again in every round. Their end is exact.
        if reason != incident.reason or until - incident.last > (until - incident.start) / 10:
            book.changed(incident).reason = reason
            incident.last, incident.seen_at = max(incident.last, until), book.now

    def was_absent(
        self, machine: Machine | None, since: float, until: float, patience: float, reason: str
    ) -> None:
        """A silence that is over, judged at the moments at which a live watcher would have."""
        moments = np.linspace(since + patience, until, _REPLAYED_ROUNDS).tolist()
        if not all(self._is_planned_silence(machine, since, moment) for moment in moments):
            self._open_silence(_PAST_SILENCE, machine, since, reason)
            self._book.end(machine.id if machine else None, _PAST_SILENCE, until)

    def present(self, machine: Machine | None, time: float | None = None) -> None:
        """Rows have come, the first at `time`. With none, it ends as far on as it has lasted."""
        if incident := self._book.get(id := machine.id if machine else None, _SILENCE):
            waited = incident.last + self._book.now - (incident.seen_at or self._book.now)
            self._book.end(id, _SILENCE, waited if time is None else time)

    def turned_away(self, count: int, reason: str, time: float) -> None:
        """So many machines are not watched at all. None ends the incident."""
        book = self._book
        if not count:
            book.end(None, _TURNED_AWAY, time)
            return
        text = f"Not watched: {counted(count, 'machine')}. {reason}"
        incident = book.get(None, _TURNED_AWAY) or book.open(
            _TURNED_AWAY, "silence", None, time, ""
        )
        book.changed(incident).reason, incident.last = text, max(incident.last, time)
        book.move(incident, "confirm")

    def is_healthy(self, machine: Machine) -> bool:
        """Whether its last row was normal, and no run of alarms is still being followed."""
        return machine.status == "ok" and self._book.get(machine.id, TOPIC) is None

    def forget(self, machine: Machine) -> None:
        for incident in list(self._book.running.get(machine.id, {}).values()):
            self._book.move(incident, "clear")
        self._memories.pop(machine.id, None)
        self._changed[machine.id] = None

    def save(self) -> None:
        """Call it within the round's transaction."""
        store, progress, name = self._store, self._progress, self._settings.name
        self._book.save()
        store.mark_answers_read(self._read)
        store.put_memories(name, self._changed)
        store.put_ledger(name, progress)
        self._read, self._changed = [], {}

    @cached_property
    def _memories(self) -> dict[int, _Memory]:
        records = self._store.memories(self._settings.name)
        return {machine: _Memory.of(record) for machine, record in records.items()}

    def _schedule_of(self, work: list[PlannedWork]) -> WorkPlan:
        return WorkPlan(work, self._feed, self._settings.keywords.get("timezone"))

    def _heed(self, incident: Incident, taught: str | None) -> list[Lesson]:
        """`taught` is the verdict that was last acted on."""
        verdict, machine = incident.verdict, incident.machine_id
        self._book.remember(incident)
        triggers: list[Trigger] = [] if verdict == "normal" else ["undo"]
        if verdict == "normal" and not incident.past_limit:
            triggers.append("normal")
        elif incident.acknowledged:
            triggers.append("fault" if verdict == "fault" else "acknowledge")
        for trigger in triggers:
            self._book.move(incident, trigger)
        # `normal` is kept here and not in the model, so that it can be taken back exactly.
        announced = taught == "normal" and incident.note is not None
        if machine is None or incident.topic != TOPIC or verdict == taught:
            return []
        end = math.inf if incident.is_open and not incident.quiet else incident.last
        return [Lesson(machine, incident.start, end, "fault")] * (verdict == "fault" or announced)

    def _plan_the_past(self, added: list[PlannedWork]) -> list[Lesson]:
        """Unlearn the rows that new periods cover, and end the incidents that lie within them."""
        schedule, lessons = self._schedule_of(added), []
        for machine in self._machines.values() if schedule else ():
            if machine.newest is None:
                continue
            periods = schedule.periods(machine, machine.kept_from, machine.newest)
            lessons += [Lesson(machine.id, start, end, "planned") for start, end, _ in periods]
            for incident in list(self._book.running.get(machine.id, {}).values()):
                for start, end, note in periods:
                    if start - incident.step <= incident.start and incident.last < end:
                        incident.note = note
                        self._book.move(incident, "clear")
                        break
        return lessons

    def _open_silence(
        self, topic: str, machine: Machine | None, since: float, reason: str
    ) -> Incident:
        incident = self._book.open(topic, "silence", machine, since, reason)
        incident.severity = "warning" if machine else "critical"
        self._book.move(incident, "confirm")
        return incident

    def _is_planned_silence(self, machine: Machine | None, since: float, until: float) -> bool:
        """After planned work, a machine has as long to come back as it has at any other time."""
        if not self.schedule:
            return False
        if machine is None and not self.schedule.periods(None, since, until):
            machines = self._machines.values()
            return bool(machines) and all(
                self._is_planned_silence(m, since, until) for m in machines
            )
        machines_asked = [machine] if machine else self._machines.values()
        patience = self._settings.silence or max(
            (m.patience or 0 for m in machines_asked), default=0
        )
        return bool(self.schedule.periods(machine, max(since, until - patience), until))

    def _forecast(
        self, rows: Evidence, machines: Mapping[int, Machine], limits: list[Target]
    ) -> None:
        in_work = bool(rows.places) and self.schedule.touches(rows.times.min(), rows.times.max())
        for target, (id, places) in product(limits, rows.places.items()):
            climbs, machine = self._memories[id].climbs, machines[id]
            climb = climbs.get(target.topic) or climbs.setdefault(target.topic, Climb())
            kept = places[~self.planned(machine, rows.times[places])] if in_work else places
            for row in kept.tolist():
                time, value = target.samples[row]
                if climb.add(time, value, target.horizon, id):
                    self._changed[id] = self._memories[id]
                    # While it learns, it must first show what it does each day.
                    if rows.modelled or len(climb.days) > _DAYS_TO_KNOW:
                        follow_climb(self._book, machine, target, climb)
        followed = {target.topic for target in limits}
        for troubled in self._book.running.keys() & rows.places.keys():
            for topic, incident in list(self._book.running[troubled].items()):
                if incident.kind == "forecast" and topic not in followed:
                    self._book.move(incident, "clear")  # Its limit has left the file.


def close_ledger(store: Store, monitor: str, now: float) -> None:
    """End all of a monitor's incidents, and forget its machines. Call it within a transaction."""
    running = store.running_incidents(monitor)
    for incident in running:
        move(incident, "clear", now)
    store.drop_incidents(each.key for each in running if each.state == "dropped")
    resolved = {each.key: each for each in running if each.state == "resolved"}
    store.put_incidents(resolved.values(), resolved)
    store.drop_ledger(monitor)


def _owners(rows: Evidence, chosen: Bools) -> set[int]:
    """The machines that have any of the chosen rows."""
    if not (chosen.any() and rows.places):
        return set()
    ids = np.repeat(list(rows.places), [len(places) for places in rows.places.values()])
    return set(ids[chosen[np.concatenate(list(rows.places.values()))]].tolist())
