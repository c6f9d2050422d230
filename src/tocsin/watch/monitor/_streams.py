"""Each machine's model and stream state in memory, scored many machines at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tocsin._types import Bools, Ints
from tocsin.model.persistence import from_bytes, to_bytes
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, Scorer, Track, score_batch, teach
from tocsin.watch.monitor._cells import table_of
from tocsin.watch.monitor._learning import MachineModel
from tocsin.watch.store import Reading

# A column of machine ids. The reader trims names, so none of the user's is spelled like this.
_ID = " machine"
# After this many rows from before its latest time, it is the latest time that was wrong.
_LATE_ROWS = 8


class MachineStreams:
    """Reading a batch costs more than scoring a row, so machines with equal columns share one."""

    def __init__(self) -> None:
        self._fleets: dict[bytes, Fitted] = {}
        self._models: dict[bytes, Fitted] = {}
        self._keys: dict[bytes, bytes] = {}
        self._fleet_of: dict[int, bytes] = {}
        self._tracks: dict[str, Track] = {}

    def __contains__(self, machine: int) -> bool:
        return machine in self._fleet_of

    def add(self, machine: int, model: MachineModel) -> None:
        """Its stream has no history yet."""
        self.remove(machine)
        schema = model.fitted.schema
        if (key := to_bytes(schema)) not in self._fleets:
            shared = schema.named_by(_ID)
            self._fleets[key] = replace(model.fitted, schema=shared, scorers={}, n_jobs=1)
            self._models[key] = replace(model.fitted, scorers={})
        self._fleet_of[machine], self._tracks[str(machine)] = (
            self._keys.setdefault(key, key),
            Track(),
        )
        self._fleets[key].scorers[str(machine)] = model.scorer

    def model(self, machine: int) -> MachineModel:
        return MachineModel(self._models[self._fleet_of[machine]], self._scorer(machine))

    def restore(self, machine: int, saved: bytes | None) -> None:
        if saved is not None:
            self._tracks[str(machine)] = from_bytes(saved)
            self._compact(machine)

    def hand_on(self, source: int, target: int) -> None:
        """One stream goes on from what another of the same model has learned, at any time."""
        track = self._tracks[str(source)]
        self._tracks[str(target)] = replace(track, latest=-np.inf, stalled=0, before_leap=None)

    def follow_clock(self, machine: int, time: float) -> bool:
        """Whether its clock has been set back to `time`. Its rows are then no longer late."""
        track = self._tracks[str(machine)]
        if set_back := track.stalled >= _LATE_ROWS and track.latest > time:
            self._tracks[str(machine)] = replace(track, latest=time, stalled=0, before_leap=None)
        return set_back

    def remove(self, machine: int) -> None:
        if (key := self._fleet_of.pop(machine, None)) is not None:
            del self._fleets[key].scorers[str(machine)], self._tracks[str(machine)]

    def saved(self, machine: int) -> bytes:
        saved = to_bytes(self._tracks[str(machine)])
        self._compact(machine)
        return saved

    def threshold(self, machine: int) -> float:
        return self._scorer(machine).mode.threshold(self._tracks[str(machine)])

    def score(
        self,
        arrivals: Mapping[int, list[Reading]],
        columns: list[str],
        explain: Explain,
        excluded: Mapping[int, Bools],
    ) -> Iterator[tuple[Scored, dict[int, Ints]]]:
        """Each scored batch, with the positions of its machines' readings.

        Those that are `excluded` teach nothing. It has all the machines, or none.
        """
        sharing: dict[bytes, list[int]] = defaultdict(list)
        for machine in arrivals:
            sharing[self._fleet_of[machine]].append(machine)
        for key, machines in sharing.items():
            fleet = self._fleets[key]
            batch = _batch(fleet, [row for id in machines for row in arrivals[id]], columns)
            if excluded:
                batch = replace(batch, excluded=np.concatenate([excluded[id] for id in machines]))
            before = {name: self._tracks[name] for name in map(str, machines)}
            scored, after = score_batch(fleet, batch, before, explain)
            self._tracks.update(after)
            yield scored, {machine: batch.machines[str(machine)] for machine in machines}

    def teach(self, readings: list[Reading], columns: list[str], *, normal: bool) -> None:
        """`readings` are a past stretch of one machine. A frozen model is left as it is."""
        name, fleet = str(readings[0].machine), self._fleets[self._fleet_of[readings[0].machine]]
        if fleet.scorers[name].detector.tags.adapts:
            batch, state = _batch(fleet, readings, columns), {name: self._tracks[name]}
            self._tracks.update(teach(fleet, batch, state, normal=normal, excuse=False))

    def _scorer(self, machine: int) -> Scorer:
        return self._fleets[self._fleet_of[machine]].scorers[str(machine)]

    def _compact(self, machine: int) -> None:
        self._scorer(machine).mode.compact(self._tracks[str(machine)])


def _batch(fleet: Fitted, readings: list[Reading], columns: list[str]) -> Batch:
    table = table_of((reading.cells for reading in readings), columns)
    table[_ID] = np.array([reading.machine for reading in readings])
    return Batch.of(fleet.schema, table)
