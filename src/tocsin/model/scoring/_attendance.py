"""Tell which machines of a fleet sent nothing, or stopped while the others went on."""

from typing import NamedTuple, Self

import numpy as np

from tocsin.model.scoring._batch import group_key
from tocsin.model.scoring._path import Fitted
from tocsin.model.scoring._scored import Scored
from tocsin.model.summary import ModelSummary, SilentMachine

# A machine is silent once it has missed this many of its own steps.
_MISSED_STEPS = 10


class _Seen(NamedTuple):
    """The times of a machine's first and last scored rows, and the last as the data wrote it."""

    first: float
    last: float
    written: str
    name: str


class Attendance:
    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}
        self._present: set[str] = set()

    def add(self, scored: Scored) -> None:
        batch = scored.batch
        self._present.update(batch.machines)
        if batch.clock is None or not batch.schema.dated:
            return
        times = np.where(np.isnan(scored.scores), np.nan, batch.clock.times)
        written = batch.frame[batch.schema.with_role("clock")].array
        for key, rows in batch.machines.items():
            if len(rows := rows[~np.isnan(times[rows])]):
                last = rows[times[rows].argmax()]
                texts = str(written[last]), str(batch.machine_at(last))
                self._add(key, _Seen(times[rows].min(), times[last], *texts))

    def extend(self, later: Self) -> None:
        self._present |= later._present
        for key, seen in later._seen.items():
            self._add(key, seen)

    def silent(self, model: Fitted) -> list[SilentMachine]:
        """Those that stopped, the earliest first, and then those that sent nothing."""
        summary, column = model.summary, model.schema.group
        absent = [
            SilentMachine(summary.machine_name(key), None)
            for key in summary.machines
            if key not in self._present and not (column and key.startswith(group_key(column, "")))
        ]
        return [*self._stopped(summary), *absent]

    def _stopped(self, model: ModelSummary) -> list[SilentMachine]:
        by_end = sorted(self._seen.items(), key=lambda item: item[1].last)
        if not by_end:
            return []
        # In a large fleet, not the very last: one wrong clock must not make all others silent.
        latest = by_end[-1 - len(by_end) // 20][1]
        return [
            SilentMachine(seen.name, seen.written)
            for key, seen in by_end
            if (step := model.machines.get(key, model).step_seconds)
            # One that ended before the latest began is an earlier recording, and not missed.
            and latest.first <= seen.last < latest.last - _MISSED_STEPS * step
        ]

    def _add(self, key: str, seen: _Seen) -> None:
        earlier = self._seen.get(key, seen)
        latest = max(earlier, seen, key=lambda one: one.last)
        self._seen[key] = latest._replace(first=min(earlier.first, seen.first))
