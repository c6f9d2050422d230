"""A monitor's machines at work: each learns, is scored, and is taught.

A stream's state is large, so it is saved only now and then. Its readings are saved in every round,
and after a restart those since the last checkpoint are scored again, which gives the same state.
"""

import math
import time
from collections.abc import Mapping
from itertools import compress

import numpy as np

from tocsin._feedback import collect_notices, notice
from tocsin._types import Bools
from tocsin.errors import TocsinError
from tocsin.model.persistence import from_bytes, to_bytes
from tocsin.model.scoring import Explain, Fitted, Scorer
from tocsin.model.summary import ModelSummary
from tocsin.watch.incidents import Ledger, Lesson
from tocsin.watch.monitor._judged import keep_scores, keep_unscored
from tocsin.watch.monitor._learning import ModelSource, estimate_progress, measure_history
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._silence import learn_pace
from tocsin.watch.monitor._streams import MachineStreams
from tocsin.watch.store import Feed, Machine, Reading, Store

_CHECKPOINT_ROWS = 200
_REPLAY_MACHINES = 200
# Machines that are already watched wait no longer than this for others to learn.
_LEARNING_SECONDS = 2.0
_STARTING_ROWS = 200_000
_PACE_ROWS = 1_024
# After a fit has failed, the next is tried once a quarter of a history more has come.
_RETRY_PROGRESS = 0.75
_DUE = 0.99999


class Fleet:
    """Holds what the store holds. After a round that fails, make a new one."""

    def __init__(self, store: Store, feed: Feed, models: ModelSource, keep_seconds: float) -> None:
        self.machines = {machine.key: machine for machine in store.machines(feed.monitor)}
        self._models, self._streams = models, MachineStreams()
        limits = models.given.summary.limits_by_column if models.given else None
        self.ledger = Ledger(store, models.settings, self.machines, limits)
        self.ledger.begin(feed, time.time())
        self._history = models.history
        self._keep = max(keep_seconds, self._history.seconds)
        watched = [machine for machine in self.machines.values() if not machine.learning]
        for at in range(0, len(watched), _REPLAY_MACHINES):
            self._resume(store, feed, watched[at : at + _REPLAY_MACHINES])

    @property
    def due(self) -> list[Machine]:
        """Those that can have a model now."""
        return [own for own in self.machines.values() if own.learning and own.progress > _DUE]

    def advance(self, work: Round, arrivals: Mapping[int, list[Reading]]) -> None:
        watched, learning = {}, {}
        for machine_id, readings in arrivals.items():
            machine = work.machines[machine_id]
            doubled = machine.rows.bit_length() > (readings[0].number - 1).bit_length()
            if doubled and (
                machine.learning or (self._models.given and machine.rows <= _PACE_ROWS)
            ):
                times = work.store.times(machine_id) + [own.time for own in readings]
                learn_pace(machine, work.feed, times)
            if not machine.learning:
                watched[machine_id] = readings
                continue
            work.writes.readings += readings
            estimate_progress(machine, self._history, readings)
            if self._models.given_scorer(machine):
                machine.progress = 1.0
            if machine.progress <= _DUE:  # Else its start tells the history from the rest.
                learning[machine_id] = readings
        self._keep_unscored(work, learning)
        self._score(work, watched)

    def start_some(self, work: Round) -> list[Machine]:
        """Give models to machines that are due, and score what they hold. Returns those started."""
        deadline, held, rows = time.monotonic() + _LEARNING_SECONDS, {}, 0
        unscored = {}
        for machine in self.due:
            if time.monotonic() > deadline or rows > _STARTING_ROWS:
                break
            readings = work.store.readings(machine.id, machine.expired)
            unscored[machine.id] = self._start(work, work.changed(machine), readings)
            if not machine.learning:
                held[machine.id], rows = readings, rows + len(readings)
        self._keep_unscored(work, unscored)
        self._score(work, held, checkpoint=True)
        return [work.machines[machine_id] for machine_id in held]

    def teach(self, work: Round, lessons: list[Lesson]) -> None:
        machines = {machine.id: machine for machine in self.machines.values()}
        for id, start, end, verdict in lessons:
            if id not in self._streams or (machine := work.changed(machines[id])).learning:
                continue
            if not (readings := work.store.readings(id, start, end)):
                continue
            in_history = start < (machine.watched_from or math.inf)
            if verdict == "planned" and in_history and not self._models.given_scorer(machine):
                machine.learning, machine.progress = True, 1.0  # Only a new fit unlearns it.
                continue
            try:
                self._streams.teach(readings, work.feed.columns, normal=verdict == "normal")
            except TocsinError as error:
                notice(f"The answer taught the model nothing. {error}")
            self._checkpoint(work, machine)

    def forget(self, work: Round, machine: Machine) -> None:
        work.writes.forgotten.append(self.machines.pop(machine.key))
        self._streams.remove(machine.id)
        self.ledger.forget(machine)

    def _start(self, work: Round, machine: Machine, readings: list[Reading]) -> list[Reading]:
        """Returns the readings that no model is to judge: its history, or all if it is short."""
        history: list[Reading] = []
        model, scorer = self._models.given, self._models.given_scorer(machine)
        if model is None or scorer is None:
            if (learned := self._learn(work, machine, readings)) is None:
                return readings
            model, last = learned
            history = [reading for reading in readings if reading.time <= last]
            scorer, work.writes.models[machine.id] = model.scorers[""], to_bytes(_parts(model))
        machine.learning, machine.problem = False, None
        self._streams.add(machine.id, model, scorer, None)
        return history

    def _learn(
        self, work: Round, machine: Machine, readings: list[Reading]
    ) -> tuple[Fitted, float] | None:
        """Its model, and the time of the last row that it was fitted on."""
        times = np.array([reading.time for reading in readings])
        unplanned = ~self.ledger.planned(machine, times)
        readings = list(compress(readings, unplanned))
        machine.progress, count = measure_history(self._history, times[unplanned])
        if machine.progress < 1:
            machine.progress = min(machine.progress, 0.999)
            return None
        # If its first rows would not do, its latest may.
        history = readings[-count:] if machine.problem else readings[:count]
        learn_pace(
            machine, work.feed, times[(times >= history[0].time) & (times <= history[-1].time)]
        )
        try:
            model = self._models.fit(work.feed, history)
        except Exception as error:  # One machine's history must not stop the others.
            machine.problem, machine.progress = str(error) or repr(error), _RETRY_PROGRESS
            notice(f"No model could be fitted for {machine.name or 'it'!r}. {error}", str(error))
            machine.expired = history[0].time
            work.writes.expiring.append(machine)
            return None
        return model, history[-1].time

    def _keep_unscored(self, work: Round, held: Mapping[int, list[Reading]]) -> None:
        keep_unscored(work, held, [work.feed.clock, self._models.by])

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

    def _score(
        self, work: Round, arrivals: Mapping[int, list[Reading]], *, checkpoint: bool = False
    ) -> None:
        planned, columns = self._planned(arrivals, work.machines), work.feed.columns
        for scored, places in self._streams.score(arrivals, columns, Explain.BAND, planned):
            keep_scores(work, scored, places, arrivals)
        for machine_id, readings in arrivals.items():
            machine, earliest = work.machines[machine_id], readings[0].time
            machine.threshold = self._streams.threshold(machine_id)
            machine.replay_from = min(earliest, machine.replay_from or earliest)
            # The id staggers them, so that a fleet does not save all its states in one round.
            last, now = (machine.checkpoint + machine_id, machine.rows + machine_id)
            if checkpoint or now // _CHECKPOINT_ROWS > last // _CHECKPOINT_ROWS:
                self._checkpoint(work, machine)

    def _checkpoint(self, work: Round, machine: Machine) -> None:
        work.writes.streams[machine.id] = self._streams.saved(machine.id)
        if machine.replay_from is not None:
            # From the earliest of many times, so that a mistyped one expires nothing early.
            before = min([machine.replay_from, *machine.recent]) - self._keep
            machine.expired = max(before, machine.expired or before)
            work.writes.expiring.append(machine)
        machine.checkpoint, machine.replay_from = machine.rows, None

    def _resume(self, store: Store, feed: Feed, machines: list[Machine]) -> None:
        missed = {}
        for machine in machines:
            try:
                model, scorer = self._model_of(store, machine)
                self._streams.add(machine.id, model, scorer, store.file("streams", machine.id))
            except TocsinError as error:
                notice(
                    f"The saved state of {machine.name!r} is unusable, so it starts anew. {error}"
                )
                machine.learning, machine.progress = True, 1.0
                continue
            if machine.replay_from is not None:
                held = store.readings(machine.id, machine.replay_from)
                later = [own for own in held if own.number > machine.checkpoint]
                missed[machine.id] = sorted(later, key=lambda reading: reading.number)
        with collect_notices(mute=True):
            planned = self._planned(missed, {machine.id: machine for machine in machines})
            for _ in self._streams.score(missed, feed.columns, Explain.NOTHING, planned):
                pass

    def _model_of(self, store: Store, machine: Machine) -> tuple[Fitted, Scorer]:
        if self._models.given and (scorer := self._models.given_scorer(machine)):
            return self._models.given, scorer
        schema, scorer, summary = from_bytes(store.file("models", machine.id) or b"")
        return Fitted(schema, {"": scorer}, ModelSummary.from_dict(summary)), scorer


def _parts(model: Fitted) -> tuple[object, ...]:
    return model.schema, model.scorers[""], model.summary.to_dict()
