"""What a column such as "running" adds to each sensor, also while the plant starts or stops."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints, Singles
from tocsin.registry import part
from tocsin.series.base._steadiness import known_median

# A switch has at most so many positions, and a sensor settles within so many rows of its turning.
MOST_MODES, SETTLING_ROWS = 4, 63
_MOST_SWITCHES = 8


@part("modes")
@dataclass(frozen=True)
class Modes:
    """`table[mode, age, sensor]` is a sensor's level `age` rows after its switch turned to a mode.

    `switches` has each sensor's switch column, and `positions[mode, sensor]` that column's level in
    each mode. A sensor that follows no switch has a table of zeros. It is `idle[mode, sensor]` if
    it then holds one value, as a flow does while its pump is off.
    """

    switches: Ints
    positions: Floats
    table: Singles
    idle: Bools

    def __post_init__(self) -> None:
        width = len(self.switches)
        shapes = (MOST_MODES, width), (MOST_MODES, SETTLING_ROWS + 1, width)
        if (self.positions.shape, self.table.shape) != shapes or self.switches.max() >= width:
            raise ValueError("the parts of the modes differ in shape")

    @classmethod
    def learn(cls, levels: Floats, steps: Ints, candidates: Ints) -> Self | None:
        """Give each sensor the candidate that explains most of it, if one explains half."""
        width, seen = levels.shape[1], levels[steps]
        least = _mean_size(seen - known_median(seen)) / 2
        switches, positions = np.zeros(width, np.int64), np.full((MOST_MODES, width), np.inf)
        table = np.zeros((MOST_MODES, SETTLING_ROWS + 1, width), np.float32)
        idle = np.zeros(positions.shape, dtype=bool)
        for switch in candidates:
            found = np.unique(seen[np.isfinite(seen[:, switch]), switch])[:MOST_MODES]
            found = np.append(found, [np.inf] * (MOST_MODES - len(found)))
            mode, age = _modes_and_ages(levels[:, [switch]], found[:, None])[:, steps, 0]
            each_mode = mode == np.arange(MOST_MODES)[:, None]
            effects = np.array([_settling(seen[rows], age[rows]) for rows in each_mode])
            misfit = _mean_size((seen - effects[mode, age])[mode >= 0])
            # Two switches would explain each other, and neither would be judged.
            better = (misfit < least) & ~np.isin(np.arange(width), candidates)
            least = np.where(better, misfit, least)
            switches[better], positions[:, better] = switch, found[:, None]
            table[:, :, better] = effects[:, :, better]
            for k, rows in enumerate(each_mode):
                still = (seen[rows] == effects[k, -1]).sum(axis=0) > 0.8 * rows.sum()
                idle[k, better] = still[better]
        return cls(switches, positions, table, idle) if table.any() else None

    def cells(self, levels: Floats) -> Ints:
        """By row and sensor: the mode, or −1 if that is unknown, then the rows since it began."""
        return _modes_and_ages(levels[:, self.switches], self.positions)

    def idle_in(self, cells: Ints) -> Bools:
        return self.idle[cells[0], np.arange(len(self.switches))] & (cells[0] >= 0)

    def at(self, cells: Ints) -> Floats:
        """Each sensor's effect, or NaN where it follows a switch whose mode is unknown."""
        mode, age = cells
        effects = self.table[mode, age, np.arange(len(self.switches))].astype(float)
        return np.where((mode < 0) & np.isfinite(self.positions[0]), np.nan, effects)


def switch_columns(levels: Floats) -> Ints:
    """The columns that take a few values, each again and again and for some rows at a time."""
    found = []
    for index, column in enumerate(levels.T):
        readings = column[np.isfinite(column)]
        turns = readings[1:][readings[1:] != readings[:-1]]
        if 0 < 8 * len(turns) <= len(readings):
            visits, rows = (np.sort(np.unique(x, return_counts=True)[1]) for x in (turns, readings))
            again = len(visits) > 1 and visits[-2] > 1 and 20 * rows[-2] > len(readings)
            if again and len(rows) <= MOST_MODES:
                found.append(index)
    return np.array(found[:_MOST_SWITCHES], dtype=np.int64)


def _modes_and_ages(switches: Floats, positions: Floats) -> Ints:
    matches = switches[:, None] == positions
    mode = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
    rows, turned = np.arange(len(mode))[:, None], np.zeros(mode.shape, dtype=bool)
    turned[1:] = (mode[1:] != mode[:-1]) & (mode[1:] >= 0) & (mode[:-1] >= 0)
    since = np.maximum.accumulate(np.where(turned, rows, -SETTLING_ROWS))
    return np.array([mode, np.minimum(rows - since, SETTLING_ROWS)])


def _settling(levels: Floats, ages: Ints) -> Floats:
    """By age, the median level in one mode, until that is within its error of the settled level."""
    table = np.zeros((SETTLING_ROWS + 1, levels.shape[1]))
    if not len(levels):
        return table
    late = levels[ages >= np.median(ages)]
    table += np.nan_to_num(settled := known_median(late))
    spread, moving = 1.5 * known_median(np.abs(late - settled)), np.ones(len(settled), dtype=bool)
    for age in range(SETTLING_ROWS):
        if not (moving.any() and len(seen := levels[ages == age]) >= 2):
            break
        level = known_median(seen)
        moving &= np.abs(level - settled) > 2 * spread / np.sqrt(len(seen))
        table[age, moving] = level[moving]
    # Settling slows down, and ends with no jump. Any other slope is the time of day's.
    first, middle, last = table[0].copy(), table[28:35].mean(axis=0), table[-8:-1].mean(axis=0)
    table[:-1] += table[-1] - last
    return np.where(np.abs(first - middle) < 2 * np.abs(middle - last), table[-1], table)


def _mean_size(errors: Floats) -> Floats:
    known = np.isfinite(errors)
    return np.where(known, np.minimum(np.abs(errors), 3.0), 0.0).sum(0) / known.sum(0).clip(1)
