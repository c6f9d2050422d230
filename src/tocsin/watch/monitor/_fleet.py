"""A monitor's machines at work: their readings are scored, and their models taught.

A stream's state is large, so it is saved only now and then. Its readings are saved in every round,
and after a restart those since the last checkpoint are scored again, which gives the same state.
"""

import math
import time
from collections.abc import Mapping

import numpy as np

from tocsin._feedback import collect_notices, notice
from tocsin._types import Bools
from tocsin.errors import TocsinError
from tocsin.model.scoring import Explain
from tocsin.watch.incidents import Ledger, Lesson
from tocsin.watch.monitor._judged import keep_scores, unscored_evidence
from tocsin.watch.monitor._learning import MachineModel, ModelSource
from tocsin.watch.monitor._roster import Roster
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._streams import MachineStreams
from tocsin.watch.store import Expiry, Feed, Machine, Reading, Store

_CHECKPOINT_ROWS = 200
_REPLAY_MACHINES = 1_000
# More at once would hold more states twice, the old and the new.
_SCORED_MACHINES = 500
# Whatever its clock says, a machine keeps up to this many of the readings that it sent last.
_SURELY_KEPT_ROWS = 2_000


class WatchedFleet:
    """Holds what the store holds. After a round that fails, make a new one."""

    def __init__(self, store: Store, feed: Feed, models: ModelSource, keep_seconds: float) -> None:
        self.models, self.streams = models, MachineStreams()
        self.roster = Roster(store.machines(feed.monitor), self.streams.remove)
        self.urgent: set[int] = set()  # Past a limit, while they wait for their turn to learn.
        self.ledger = Ledger(store, models.settings, self.roster.machines, models.limits)
        self.ledger.begin(feed, time.time())
        for machine in filter(self.ledger.lacks_trends, self.roster):
            if kept := store.readings(machine.id, machine.kept_from):
                self.ledger.recall(unscored_evidence(feed, {machine.id: kept}, []), machine)
        self.keep_seconds = max(keep_seconds, models.history.seconds)
        watched = [machine for machine in self.roster if not (machine.learning or machine.retired)]
        watched.sort(key=lambda machine: not machine.is_group)
        for at in range(0, len(watched), _REPLAY_MACHINES):
            self.resume(store, feed, watched[at : at + _REPLAY_MACHINES])

    def score(
        self, work: Round, arrivals: Mapping[int, list[Reading]], *, checkpoint: bool = False
    ) -> None:
        ids = list(arrivals)
        for at in range(0, len(ids), _SCORED_MACHINES):
            some = {id: arrivals[id] for id in ids[at : at + _SCORED_MACHINES]}
            planned = self._planned(some, work.machines)
            for scored, places in self.streams.score(
                some, work.feed.columns, Explain.BAND, planned
            ):
                keep_scores(work, scored, places, some)
        for id, readings in arrivals.items():
            machine, earliest = work.machines[id], min(reading.time for reading in readings)
            machine.threshold = self.streams.threshold(id)
            machine.replay_from = min(earliest, machine.replay_from or earliest)
            set_back = self.streams.follow_clock(id, readings[-1].time)
            # The id staggers them, so that a fleet does not save all its states in one round.
            last, now = (machine.checkpoint + id, machine.rows + id)
            if checkpoint or set_back or now // _CHECKPOINT_ROWS > last // _CHECKPOINT_ROWS:
                self.checkpoint(work, machine)

    def teach(self, work: Round, lessons: list[Lesson]) -> None:
        machines = {machine.id: machine for machine in self.roster}
        for id, start, end, verdict in lessons:
            if id not in self.streams or (machine := work.changed(machines[id])).learning:
                continue
            if not (readings := work.store.readings(id, start, end)):
                continue
            in_history = start < (machine.watched_from or math.inf) and not machine.borrows
            if verdict == "planned" and in_history and not self.models.given_for(machine):
                machine.learning, machine.progress = True, 1.0  # Only a new fit unlearns it.
                continue
            try:
                self.streams.teach(readings, work.feed.columns, normal=verdict == "normal")
            except TocsinError as error:
                notice(f"The answer taught the model nothing. {error}")
            self.checkpoint(work, machine)

    def retire(self, work: Round, member: Machine) -> None:
        """It has left its group. Its state goes to the store, in case it comes back."""
        if member.id in self.streams:
            self.hand_on(work, member)
            self.checkpoint(work, member)
            self.streams.remove(member.id)
        work.changed(member).retired = True
        self.ledger.forget(member)

    def hand_on(self, work: Round, member: Machine) -> None:
        """Have the next newcomer to its group go on from this member's stream, if it is healthy."""
        group = self.roster.group_of(member)
        if not (group and member.borrows and member.id in self.streams):
            return
        if self.ledger.is_healthy(member) and (member.last_time or 0) > (group.newest or 0):
            self.streams.hand_on(member.id, group.id)
            work.writes.streams[group.id] = self.streams.saved(group.id)
            work.changed(group).newest = member.last_time

    def checkpoint(self, work: Round, machine: Machine) -> None:
        """Save its stream, and let its old readings go."""
        work.writes.streams[machine.id] = self.streams.saved(machine.id)
        if machine.replay_from is not None:
            before = min([machine.replay_from, *machine.recent]) - self.keep_seconds
            after = max(machine.recent) + self.keep_seconds
            kept = min(self.keep_seconds / (machine.step or 1), _SURELY_KEPT_ROWS)
            last = machine.rows - int(max(kept, self.models.history.rows))
            work.writes.expiring.append(Expiry(machine, before, after, last, self.keep_seconds))
        machine.checkpoint, machine.replay_from = machine.rows, None

    def resume(self, store: Store, feed: Feed, machines: list[Machine]) -> None:
        """Load their models and streams. A group must come before its members."""
        missed = {}
        for machine in machines:
            try:
                self.streams.add(machine.id, self._model_of(store, machine))
                self.streams.restore(machine.id, store.stream(machine))
            except TocsinError as error:
                notice(
                    f"The saved state of {machine.name!r} is unusable, so it starts anew. {error}"
                )
                self.streams.remove(machine.id)
                machine.learning, machine.progress, machine.borrows = True, 1.0, False
                continue
            if machine.replay_from is not None:
                held = store.readings(machine.id, machine.replay_from)
                later = [each for each in held if each.number > machine.checkpoint]
                missed[machine.id] = sorted(later, key=lambda reading: reading.number)
        with collect_notices(mute=True):
            planned = self._planned(missed, {machine.id: machine for machine in machines})
            for _ in self.streams.score(missed, feed.columns, Explain.NOTHING, planned):
                pass

    def _model_of(self, store: Store, machine: Machine) -> MachineModel:
        if given := self.models.given_for(machine):
            return given
        group = self.roster.group_of(machine)
        if machine.borrows and group and group.id in self.streams:
            return self.streams.model(group.id)
        return MachineModel.loaded(store.model(machine.id) or b"")

    def _planned(
        self, arrivals: Mapping[int, list[Reading]], machines: Mapping[int, Machine]
    ) -> dict[int, Bools]:
        """The rows that lie in planned work, for the machines that have any."""
        schedule, planned = self.ledger.schedule, {}
        times = [reading.time for rows in arrivals.values() for reading in rows] if schedule else []
        if times and schedule.touches(min(times), max(times)):
            for id, rows in arrivals.items():
                planned[id] = schedule.covers(machines[id], np.array([row.time for row in rows]))
        return planned
