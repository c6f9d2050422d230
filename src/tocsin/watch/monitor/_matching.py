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

from tocsin.watch.monitor._cells import agree, completes, fills_blanks, look_corrected
from tocsin.watch.store import Machine, Reading

_HOUR, _DAY = 3_600.0, 86_400.0
_NEARBY_ROWS, _COMPARED_TIES = 30, 8
# A clock is coarse if this share of its readings have the time of the one before.
_COARSE_SHARE, _FEWEST_ROWS = 0.1, 32
# A source that is still summing changes its last rows alone.
_MOST_REVISED = 3

Stored = Callable[[float, float], list[Reading]]


class Row(NamedTuple):
    """A `snapshot` shows what the source now holds. Other rows were added to those before."""

    time: float
    cells: str
    snapshot: bool = False


@dataclass
class Matched:
    """What became of some rows. `revised` says that the source has changed its newest row."""

    new: list[Row]
    corrected: list[Reading] = field(default_factory=list)
    too_old: int = 0
    revised: bool = False


@dataclass(eq=False)
class _Held:
    """A row that has its key: a stored `reading`, or else one that waits or has just come."""

    time: float
    cells: str
    reading: Reading | None = None
    changed: bool = False


def match(machine: Machine, rows: list[Row], stored: Stored, *, settles: bool) -> Matched:
    """`stored` gives its readings between two times. Rows that wait are corrected in place.

    A source whose rows `settle` is known to change them, so its clock is not taken to be coarse.
    """
    newest = -np.inf if machine.newest is None else machine.newest
    if rows[0].time > newest and all(first.time < second.time for first, second in pairwise(rows)):
        machine.newest, machine.rewound, machine.corrected = rows[-1].time, None, None
        return Matched(rows)
    return _Matcher(machine, _in_order(machine, rows), stored, settles).run()


class _Matcher:
    def __init__(self, machine: Machine, rows: list[Row], stored: Stored, settles: bool) -> None:
        self._machine, self._rows, self._settles = machine, rows, settles
        self._step, self._last = machine.step or 0.0, machine.last_time
        times = [row.time for row in rows]
        readings = stored(min(times) - _NEARBY_ROWS * self._step, max(times))
        self._waiting = [_Held(time, cells) for time, cells, _ in machine.waiting]
        self._before = [_Held(each.time, each.cells, each) for each in readings] + self._waiting
        self._by_time: dict[float, list[_Held]] = defaultdict(list)
        # By time, those that no row has repeated or corrected yet.
        self._unmatched: dict[float, dict[_Held, None]] = defaultdict(dict)
        self._by_cells = {(held.time, held.cells): held for held in self._before}
        for held in self._before:
            self._by_time[held.time].append(held)
            self._unmatched[held.time][held] = None
        self._new: list[_Held] = []
        self._too_old = 0

    def run(self) -> Matched:
        rows, last = self._rows, self._last
        # Rows that are unchanged go first, so that a changed one replaces none of theirs.
        repeated = list(map(self._repeats, rows))
        others = [at for at, repeats in enumerate(repeated) if not repeats]
        clashes = self._clashes([rows[at] for at in others])
        slight, several = self._look_corrected(clashes), len({row.time for _, row in clashes}) > 1
        ends = (at for at, row in enumerate(rows) if repeated[at] and row.time == last)
        end = max(ends, default=len(rows))
        for at in others:
            row = rows[at]
            # An export that slides may show a repeated stretch of time without its first pass.
            if not self._replaces(row, after_last=at > end and row.time != last):
                self._place(row, slight=slight, several=several)
        for waiting, held in zip(self._machine.waiting, self._waiting, strict=True):
            waiting[1] = held.cells
        changed = [held for held in self._before if held.changed]
        return Matched(
            [Row(held.time, held.cells) for held in self._new],
            [held.reading._replace(cells=held.cells) for held in changed if held.reading],
            self._too_old,
            len(changed) <= _MOST_REVISED and any(held.time == last for held in changed),
        )

    def _repeats(self, row: Row) -> bool:
        near = self._by_time[row.time][-_COMPARED_TIES:]
        same = self._by_cells.get((row.time, row.cells))
        if same := same or next((held for held in near if agree(held.cells, row.cells)), None):
            self._unmatched[row.time].pop(same, None)
        return same is not None

    def _clashes(self, rows: list[Row]) -> list[tuple[str, Row]]:
        """The rows whose times are taken, each after the cells that have that time."""
        cells = {time: held[-1].cells for time, held in self._by_time.items() if held}
        clashes = []
        for row in rows:
            if cells.get(row.time, row.cells) != row.cells:
                clashes.append((cells[row.time], row))
            cells[row.time] = row.cells
        return clashes

    def _look_corrected(self, clashes: list[tuple[str, Row]]) -> bool:
        old, new = [cells for cells, _ in clashes], [row.cells for _, row in clashes]
        around = (self._before or self._rows)[-_NEARBY_ROWS - len(clashes) :]
        return bool(clashes) and look_corrected(old, new, [each.cells for each in around])

    def _replaces(self, row: Row, *, after_last: bool) -> bool:
        """A row of a snapshot stands in place of a reading of its time that the snapshot lacks."""
        if not (row.snapshot and (unmatched := self._unmatched[row.time])):
            return False
        held = next(iter(unmatched))
        if after_last and not self._look_corrected([(held.cells, row)]):
            return False
        self._correct(held, row)
        return True

    def _place(self, row: Row, *, slight: bool, several: bool) -> None:
        """Whether the rows that clash differ only by a `slight` amount, and at `several` times."""
        machine, taken = self._machine, self._by_time[row.time]
        if not taken:
            if any(low <= row.time <= high for low, high in machine.expired):
                self._too_old += not row.snapshot
            else:
                self._add(row)
        elif self._repeats(row):
            pass
        elif completed := [
            held for held in taken[-_COMPARED_TIES:] if completes(held.cells, row.cells)
        ]:
            self._correct(completed[-1], row)
        elif row.time == self._last and (self._is_coarse() or (row.snapshot and not slight)):
            machine.ties += 1
            self._add(row)
        elif (
            self._goes_on_from(machine.rewound, row)
            or self._ends_summer_time(row)
            or (
                not slight
                and (row.snapshot or several or self._goes_on_from(machine.corrected, row))
            )
        ):
            self._add(row, rewound=True)
        elif not row.snapshot:
            self._correct(taken[-1], row)
            machine.corrected = None if slight else row.time

    def _add(self, row: Row, *, rewound: bool = False) -> None:
        machine, held = self._machine, _Held(row.time, row.cells)
        self._new.append(held)
        self._by_time[row.time].append(held)
        self._by_cells[row.time, row.cells], self._last = held, row.time
        machine.rewound, machine.corrected = row.time if rewound else None, None
        machine.newest = row.time if machine.newest is None else max(machine.newest, row.time)

    def _correct(self, held: _Held, row: Row) -> None:
        self._unmatched[row.time].pop(held, None)
        unscored = held.reading and held.reading.score is None and not self._machine.learning
        if unscored and fills_blanks(held.cells, row.cells):
            self._add(row)
        else:
            held.cells, held.changed = row.cells, True

    def _is_coarse(self) -> bool:
        rows = self._machine.rows + len(self._waiting) + len(self._new)
        return not self._settles and (
            rows < _FEWEST_ROWS or self._machine.ties > _COARSE_SHARE * rows
        )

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
