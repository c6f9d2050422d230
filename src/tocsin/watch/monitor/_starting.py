"""From a machine's first row to its model: the one given, its group's, or one of its own."""

import time
from collections.abc import Mapping
from itertools import compress

import numpy as np

from tocsin._feedback import notice
from tocsin.watch.monitor._fleet import WatchedFleet
from tocsin.watch.monitor._groups import group_history, unlike_members
from tocsin.watch.monitor._judged import keep_unscored, past_limits
from tocsin.watch.monitor._learning import MachineModel, estimate_progress, measure_history
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._silence import learn_pace
from tocsin.watch.store import Expiry, Machine, Reading

# Machines that are already watched wait no longer than this, and one fit, for others to learn.
_LEARNING_SECONDS = 1.0
_STARTING_ROWS = 200_000
_PACE_ROWS = 1_024
# After a fit has failed, the next is tried once a quarter of a history more has come.
_RETRY_PROGRESS = 0.75
_DUE, _NEARLY = 0.99999, 0.999


class Starter:
    """Each reading is given to the incidents once: when it is scored, or known to be history."""

    def __init__(self, fleet: WatchedFleet) -> None:
        self._fleet, self._models, self._roster = fleet, fleet.models, fleet.roster

    def due(self) -> list[Machine]:
        """Those that can have a model now: first groups, then machines that are past a limit."""
        due = [
            each
            for each in self._roster
            if (each.learning or each.borrows) and (each.tracked < each.rows or self._is_due(each))
        ]
        due.sort(
            key=lambda each: (not each.is_group, each.id not in self._fleet.urgent, each.borrows)
        )
        return due

    def advance(self, work: Round, arrivals: Mapping[int, list[Reading]]) -> None:
        """Score the readings of machines that have a model, and keep those of the others."""
        fleet, watched, learning = self._fleet, {}, {}
        self._learn_paces(work, arrivals)
        absent = (work.machines[id] for id in arrivals if id not in fleet.streams)
        fleet.resume(work.store, work.feed, [each for each in absent if not each.learning])
        joined: dict[str, float] = {}
        for id, readings in arrivals.items():
            if (first := readings[0]).number == 1 and (key := work.machines[id].group):
                joined[key] = min(first.time, joined.get(key, first.time))
        for key, joined_at in joined.items():
            if not (group := self._roster.machines[key]).learning:
                self._prepare(work, group, joined_at)
        for id, readings in arrivals.items():
            machine = work.machines[id]
            if machine.learning or machine.borrows:
                self._note_progress(work, machine, readings)
            if machine.learning:
                work.writes.readings += readings
                learning[id] = readings
            else:
                watched[id] = readings
        # For a machine that is due, its start tells the history from the rest.
        queued = {id: rows for id, rows in learning.items() if self._is_due(work.machines[id])}
        self._keep_unscored(work, {id: learning[id] for id in learning if id not in queued})
        self._fleet.urgent |= past_limits(work, queued, self._models.limits)
        fleet.score(work, watched)

    def _learn_paces(self, work: Round, arrivals: Mapping[int, list[Reading]]) -> None:
        """Each time that the rows of a machine with no history of its own have doubled."""
        for id, readings in arrivals.items():
            machine = work.machines[id]
            young = machine.rows <= _PACE_ROWS and (self._models.given or machine.borrows)
            doubled = machine.rows.bit_length() > (readings[0].number - 1).bit_length()
            if doubled and (machine.learning or young):
                times = work.store.times(id) + [reading.time for reading in readings]
                learn_pace(machine, work.feed, times)

    def start_some(self, work: Round, due: list[Machine]) -> list[Machine]:
        """Give models to machines that are due, and score what they hold. Returns those started."""
        deadline, rows = time.monotonic() + _LEARNING_SECONDS, 0
        held, unscored, started = {}, {}, []
        for machine in due:
            if time.monotonic() > deadline or rows > _STARTING_ROWS:
                break
            if machine.is_group:
                self._start_group(work, work.changed(machine))
                break  # Whether its members are due depends on it.
            readings, was_learning = work.store.kept_readings(machine), machine.learning
            unscored[machine.id], replayed = self._start(work, work.changed(machine), readings)
            if replayed:
                held[machine.id], rows = replayed, rows + len(replayed)
            started += [machine] * (was_learning and not machine.learning)
            self._fleet.urgent.discard(machine.id)
        self._keep_unscored(work, unscored)
        self._fleet.score(work, held, checkpoint=True)
        for id in unscored:
            if work.machines[id].retired:
                self._fleet.streams.remove(id)
        return started

    def _is_due(self, machine: Machine) -> bool:
        if not machine.learning:  # It must not learn a fault as its own normal.
            return machine.progress > _DUE and self._is_healthy(machine)
        if machine.progress > _DUE:
            return True
        group = self._roster.group_of(machine)
        return bool(machine.rows and group and (group.progress > _DUE or not group.learning))

    def _note_progress(self, work: Round, machine: Machine, readings: list[Reading]) -> None:
        history, group = self._models.history, self._roster.group_of(machine)
        estimate_progress(machine, history, readings)
        if self._models.given_for(machine):
            machine.progress = 1.0
        elif group and group.learning:
            work.changed(group).member_rows += len(readings)
            if group.member_rows >= group.retry_rows:
                group.progress = 1.0

    def _prepare(self, work: Round, group: Machine, time: float) -> None:
        """Bring a group up to `time`, for a newcomer: by a member's stream, or a new fit."""
        there = [each for each in self._roster.members(group) if each.id in self._fleet.streams]
        healthy = sorted(filter(self._is_healthy, there), key=lambda each: -(each.last_time or 0))
        for member in healthy:
            self._fleet.hand_on(work, member)
        history = self._models.history
        span = max(history.seconds, history.rows * (group.step or 0))
        if time - (group.newest or time) > span / 2 and 2 * len(healthy) >= len(there):
            work.changed(group).learning, group.progress = True, 1.0

    def _is_healthy(self, machine: Machine) -> bool:
        return not machine.retired and self._fleet.ledger.is_healthy(machine)

    def _start(
        self, work: Round, machine: Machine, readings: list[Reading]
    ) -> tuple[list[Reading], list[Reading]]:
        """Returns the readings that no model is to judge, and those that its new stream takes."""
        streams, group = self._fleet.streams, self._roster.group_of(machine)
        model, history = self._models.given_for(machine), list[Reading]()
        if model is None and machine.progress > _DUE and not (machine.learning and machine.borrows):
            model, history = self._learn(work, machine, readings)
        if model is not None:
            machine.learning, machine.borrows, machine.problem = False, False, None
            streams.add(machine.id, model)
            return history, readings
        if not machine.learning:
            return [], []
        if group is None or group.learning:
            machine.progress = min(machine.progress, _NEARLY)
            return readings, []
        machine.learning, machine.borrows = False, True
        streams.add(machine.id, streams.model(group.id))
        streams.hand_on(group.id, machine.id)
        # Its rows from before its group had a model were that model's history.
        past = (each for each in readings if each.time <= (group.watched_from or 0))
        last = max([machine.tracked, *(each.number for each in past)])
        work.feed.reading_counts.count_scored(max(0, last - machine.counted))
        machine.counted = max(last, machine.counted)
        if not (later := [each for each in readings if each.number > last]):
            self._fleet.checkpoint(work, machine)
        return [each for each in readings if each.number <= last], later

    def _learn(
        self, work: Round, machine: Machine, readings: list[Reading]
    ) -> tuple[MachineModel | None, list[Reading]]:
        """Its model, if it can have one yet, and its readings up to the last that was fitted on."""
        times = np.array([reading.time for reading in readings])
        unplanned = ~work.ledger.planned(machine, times)
        usable = list(compress(readings, unplanned))
        machine.progress, count = measure_history(self._models.history, times[unplanned])
        if machine.progress < 1:
            machine.progress = min(machine.progress, _NEARLY)
            return None, []
        # If its first rows would not do, its latest may.
        latest = (
            machine.problem or not machine.learning or (machine.is_group and machine.watched_from)
        )
        history = usable[-count:] if latest else usable[:count]
        first, last = readings.index(history[0]), readings.index(history[-1])
        learn_pace(machine, work.feed, times[first : last + 1])
        try:
            model = self._models.fit(work.feed, history)
        except Exception as error:  # One machine's history must not stop the others.
            machine.problem, machine.progress = str(error) or repr(error), _RETRY_PROGRESS
            notice(
                f"No model could be fitted for {machine.name or machine.monitor!r}. {error}",
                str(error),
            )
            if machine.learning and not machine.is_group:
                self._drop_before(work, machine, history[0].number)
            return None, []
        work.writes.models[machine.id] = model.saved()
        return model, readings[: last + 1]

    def _drop_before(self, work: Round, machine: Machine, number: int) -> None:
        work.feed.reading_counts.give_up("no model could be fitted", number - 1 - machine.counted)
        machine.counted = max(machine.counted, number - 1)
        expiry = Expiry(machine, np.inf, np.inf, number - 1, self._fleet.keep_seconds)
        work.writes.expiring.append(expiry)

    def _start_group(self, work: Round, group: Machine) -> None:
        members, streams = self._roster.members(group), self._fleet.streams
        model, history = self._learn(work, group, group_history(work, members, self._models))
        if model is None:
            # Try again when as many rows have come as it seems to lack.
            group.retry_rows = int(group.member_rows / max(group.progress, 0.5)) + 1
            group.learning = group.id not in streams
            return
        group.learning, group.problem = False, None
        group.watched_from = group.watched_from or history[-1].time
        group.newest = history[-1].time
        streams.add(group.id, model)
        work.writes.streams[group.id] = streams.saved(group.id)
        for member in members:
            if member.borrows and member.id in streams:
                streams.add(member.id, model)
                self._fleet.checkpoint(work, work.changed(member))
        for member in unlike_members(
            work, [each for each in members if each.learning], self._models
        ):
            notice(f"{member.name!r} is unlike the rest of {group.name}, whose model judges it.")
            work.changed(member).borrows = True

    def _keep_unscored(self, work: Round, held: Mapping[int, list[Reading]]) -> None:
        keep_unscored(work, held, self._models.key_columns(work.feed))
