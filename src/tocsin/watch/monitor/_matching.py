"""A reading's key is its machine and its time. This tells which of a machine's rows are new.

A row whose key is taken repeats or corrects that reading, and is no new evidence. But a clock
that is coarse, or was set back, gives one time to several readings, and none of them may be lost.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tocsin.watch.monitor._cells import agree, look_corrected
from tocsin.watch.store import Machine, Reading

_HOUR, _DAY = 3_600.0, 86_400.0
_NEARBY_STEPS = 30
# A clock is coarse if this share of its readings have the time of the one before.
_COARSE_SHARE, _FEWEST_ROWS = 0.1, 32
# A source that is still summing changes its last rows alone.
_MOST_REVISED = 3


class Row(NamedTuple):
    """A `snapshot` shows what the source now holds. Other rows were added to those before."""

    time: float
    cells: str
    snapshot: bool = False


@dataclass
class Matched:
    """What became of some rows. `revised` says that the source has changed its newest row."""

    new: list[Row] = field(default_factory=list)
    corrected: list[Reading] = field(default_factory=list)
    too_old: int = 0
    revised: bool = False


@dataclass
class _Held:
    """A row that has its key: a stored `reading`, or else one that waits or has just come."""

    time: float
    cells: str
    reading: Reading | None = None
    claimed: bool = False
    changed: bool = False


def match(
    machine: Machine, rows: list[Row], stored: Callable[[float, float], list[Reading]]
) -> Matched:
    """`stored` gives its readings between two times. Rows that wait are corrected in place."""
    newest = -np.inf if machine.newest is None else machine.newest
    if rows[0].time > newest and (
        len(rows) == 1 or all(a.time < b.time for a, b in pairwise(rows))
    ):
        machine.newest, machine.rewound, machine.corrected = rows[-1].time, None, None
        return Matched(rows)
    return _Matcher(machine, _in_order(machine, rows), stored).run()


class _Matcher:
    def __init__(
        self, machine: Machine, rows: list[Row], stored: Callable[[float, float], list[Reading]]
    ) -> None:
        self._machine, self._rows, self._step = machine, rows, machine.step or 0.0
        times = [row.time for row in rows]
        readings = stored(min(times) - _NEARBY_STEPS * self._step, max(times))
        self._waiting = [_Held(time, cells) for time, cells, _ in machine.waiting]
        self._before = [_Held(each.time, each.cells, each) for each in readings] + self._waiting
        self._by_time: dict[float, list[_Held]] = defaultdict(list)
        for held in self._before:
            self._by_time[held.time].append(held)
        self._last = machine.last_time
        self._new: list[_Held] = []
        self._too_old = 0

    def run(self) -> Matched:
        machine, newest = self._machine, self._last
        # Rows that are unchanged go first, so that a changed one replaces none of theirs.
        repeated = list(map(self._repeats, self._rows))
        others = [row for row, repeats in zip(self._rows, repeated, strict=True) if not repeats]
        # What follows its last reading in a snapshot has been added since.
        ends = (at for at, row in enumerate(self._rows) if repeated[at] and row.time == newest)
        added = {
            row for row in self._rows[max(ends, default=len(repeated)) :] if row.time != newest
        }
        clashes = self._clashes(others)
        slight = bool(clashes) and look_corrected(
            [cells for cells, _ in clashes], [row.cells for _, row in clashes],
            [held.cells for held in self._before[-1_000:]] or [row.cells for row in others[:1_000]],
        )  # fmt: skip
        several = len({row.time for _, row in clashes}) > 1
        for row in others:
            self._place(row, slight=slight, several=several, added=row in added and not slight)
        for waiting, held in zip(machine.waiting, self._waiting, strict=True):
            waiting[1] = held.cells
        changed = [held for held in self._before if held.changed]
        return Matched(
            [Row(held.time, held.cells) for held in self._new],
            [held.reading._replace(cells=held.cells) for held in changed if held.reading],
            self._too_old,
            len(changed) <= _MOST_REVISED and any(held.time == newest for held in changed),
        )

    def _repeats(self, row: Row) -> bool:
        same = [held for held in self._by_time.get(row.time, ()) if held.cells == row.cells]
        same = same or [
            held for held in self._by_time.get(row.time, [])[-8:] if agree(held.cells, row.cells)
        ]
        for held in [held for held in same if not held.claimed][:1]:
            held.claimed = True
        return bool(same)

    def _clashes(self, rows: list[Row]) -> list[tuple[str, Row]]:
        """The rows whose times are taken, each after the cells that have that time."""
        cells = {time: held[-1].cells for time, held in self._by_time.items()}
        clashes = []
        for row in rows:
            if cells.get(row.time, row.cells) != row.cells:
                clashes.append((cells[row.time], row))
            cells[row.time] = row.cells
        return clashes

    def _place(self, row: Row, *, slight: bool, several: bool, added: bool) -> None:
        machine, taken = self._machine, self._by_time[row.time]
        if not taken:
            if not any(low <= row.time <= high for low, high in machine.expired):
                self._add(row)
            self._too_old += not (taken or row.snapshot)
        elif self._repeats(row):
            pass
        elif row.snapshot and not added and (free := [held for held in taken if not held.claimed]):
            self._correct(free[-1], row)
        elif row.time == self._last and (self._is_coarse() or (row.snapshot and not slight)):
            machine.ties += 1
            self._add(row)
        elif self._goes_on_from(machine.rewound, row) or self._ends_summer_time(row):
            self._add(row, rewound=True)
        elif row.snapshot:
            if not slight:
                self._add(row, rewound=True)
        elif not slight and (several or self._goes_on_from(machine.corrected, row)):
            self._add(row, rewound=True)
        else:
            self._correct(taken[-1], row)
            machine.corrected = None if slight else row.time

    def _add(self, row: Row, *, rewound: bool = False) -> None:
        machine, held = self._machine, _Held(row.time, row.cells, claimed=True)
        self._new.append(held)
        self._by_time[row.time].append(held)
        self._last, machine.rewound, machine.corrected = (
            row.time,
            row.time if rewound else None,
            None,
        )
        machine.newest = row.time if machine.newest is None else max(machine.newest, row.time)

    def _correct(self, held: _Held, row: Row) -> None:
        held.claimed = True
        if held.reading and held.reading.score is None and not self._machine.learning:
            self._add(row)  # It was blank, so it has not been judged.
        else:
            held.cells, held.changed = row.cells, True

    def _is_coarse(self) -> bool:
        rows = self._machine.rows + len(self._waiting) + len(self._new)
        return rows < _FEWEST_ROWS or self._machine.ties > _COARSE_SHARE * rows

    def _goes_on_from(self, time: float | None, row: Row) -> bool:
        return time is not None and 0 < row.time - time <= (3 * self._step or _HOUR)

    def _ends_summer_time(self, row: Row) -> bool:
        if self._last is None or not 0 < self._step < _HOUR:
            return False
        return abs(self._last + self._step - _HOUR - row.time) < self._step / 2


def _in_order(machine: Machine, rows: list[Row]) -> list[Row]:
    """As they came, where that is mostly forwards: a clock may have been set back. Else by time."""
    times = np.array([row.time for row in rows])
    if (np.diff(times) < 0).sum() > max(1, len(rows) // 50):
        rows, times = sorted(rows, key=lambda row: row.time), np.sort(times)
    if len(rows) < 2 or machine.last_time is None or (np.diff(times) < 0).any():
        return rows
    # A source that sorts by time puts the rows of a mended clock before its last wrong ones.
    at = int(np.diff(times).argmax()) + 1
    gap, since = times[at] - times[at - 1], times[at] - machine.last_time
    return rows[at:] + rows[:at] if gap > _DAY and 0 <= since < gap / 2 else rows
