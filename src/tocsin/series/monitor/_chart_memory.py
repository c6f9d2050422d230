"""How a stream moves and widens the monitor's charts, from what it saw in its last blocks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.registry import part
from tocsin.series.base import known_median
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._chart import ControlChart
from tocsin.series.monitor._panel import Findings, Panel


@part("chart_memory")
@dataclass(frozen=True)
class ChartMemory:
    """What each of the last blocks of rows showed of each chart. The newest block comes last.

    A gain multiplies a chart's spreads, and is indexed by check, side (above, below) and sensor.

    Attributes:
        ends: The time at which each block ended.
        shifts: After each block, how far each check's centre had moved for each sensor.
        needs: The gain under which each block's highest quiet row is a usual peak.
        unsettled: The least gain after a change, until later blocks need less.
        taught: The least gain under which what the user called normal is quiet.
    """

    ends: Floats
    shifts: Floats
    needs: Floats
    unsettled: Floats
    taught: Floats

    @classmethod
    def new(cls, checks: int, width: int) -> Self:
        """The check for stuck sensors has a gain too, after those of the `checks`."""
        ones, count = np.ones((checks + 1, 2, width)), tuned.BLOCKS
        needs = np.ones((count, *ones.shape), "f4")
        return cls(
            np.full(count, -np.inf), np.zeros((count, checks, width)), needs, 0 * ones, 0 * ones
        )

    @property
    def shift(self) -> Floats:
        return self.shifts[-1]

    @cached_property
    def gains(self) -> Floats:
        """A chart covers the peaks of three blocks in four, and never narrows past the model's."""
        usual = np.sort(self.needs, axis=0)[-tuned.BLOCKS // 4].astype(float)
        return np.maximum(np.maximum(usual, 1.0), np.maximum(self.unsettled, self.taught))

    def applied_to(self, panel: Panel) -> list[ControlChart]:
        """The charts of this memory's panel as they now stand, worked out once for a block."""
        if not self._applied:
            charts = (panel.charts[check.name] for check in panel.checks)
            self._applied[:] = list(map(ControlChart.moved, charts, self.shift, self.gains))
        return self._applied

    @cached_property
    def _applied(self) -> list[ControlChart]:
        return []

    def needed(self, found: Findings, rows: Bools | slice) -> Floats:
        """The gains under which the highest of these rows is a usual peak."""
        departures = found.departures[:, rows]
        peaks = [departures.max(axis=1, initial=0.0), -departures.min(axis=1, initial=0.0)]
        return np.stack(peaks, axis=1) * self.gains / tuned.USUAL_PEAK

    def after_block(self, found: Findings, quiet: Bools, end: float, held: Bools) -> Self:
        """Learn from a block's `quiet` rows: spreads, and centres unless a sensor is `held`."""
        shift = self.shift + tuned.FOLLOW * _off_centre(found, quiet) * ~held
        return replace(
            self,
            ends=np.append(self.ends[1:], end),
            shifts=np.concatenate([self.shifts[1:], shift[None]]),
            needs=np.concatenate([self.needs[1:], self.needed(found, quiet)[None].astype("f4")]),
        )

    def settled(self, found: Findings, rows: Bools) -> Self:
        """Give up the room that a whole block did not need, and take what most of its `rows` did.

        What shows in three fifths of a block is no short fault, so it counts at once.
        """
        starts = np.arange(5) * len(rows) // 5
        departures = found.departures * rows[:, None]
        sides = [np.maximum.reduceat(side, starts, axis=1) for side in (departures, -departures)]
        needs = np.sort(sides, axis=2).transpose(2, 1, 0, 3) * self.gains / tuned.USUAL_PEAK
        # One calm block does not undo what two before it needed.
        peak = np.maximum(needs[-1], np.sort(self.needs[-tuned.BLOCKS // 4 :], axis=0)[-2])
        room = np.minimum(self.unsettled, tuned.MARGIN * peak.max(axis=1, keepdims=True))
        # A fifth of a block peaks about a fifth lower than the whole.
        return replace(self, unsettled=np.maximum(room, 1.25 * needs[2]))

    def moved(self, check: int, move: Floats) -> Self:
        shifts = self.shifts.copy()
        shifts[-1, check] += move
        return replace(self, shifts=shifts)

    def widened(self, checks: int | slice, gain: Floats) -> Self:
        unsettled = self.unsettled.copy()
        unsettled[checks] = np.maximum(unsettled[checks], gain)
        return replace(self, unsettled=unsettled)

    def without(self, first: float, last: float) -> Self:
        """Forget the blocks from time `first` to `last`, and undo their moves if they hold."""
        start, stop = np.searchsorted(self.ends, [first, last])
        needs = self.needs.copy()
        needs[start : stop + 1] = 0.0
        before, during = self.shifts[max(start - 1, 0)], self.shifts[min(stop, len(needs) - 1)]
        holds = np.abs(self.shift - during) <= np.abs(self.shift - before)
        shifts = np.concatenate([self.shifts[:-1], np.where(holds, before, self.shift)[None]])
        return replace(self, shifts=shifts, needs=needs, unsettled=0 * self.unsettled)


def _off_centre(found: Findings, rows: Bools) -> Floats:
    """By check and sensor, how far the median row is from the centre of a chart that stays put."""
    moves = np.zeros((len(found.results), found.run_lengths.shape[1]))
    if rows.any():
        followed = [each for each in found.results if each.check.recentred]
        errors = np.array([each.signal[rows] - each.chart.centre for each in followed])
        moves[[each.check.recentred for each in found.results]] = known_median(errors, axis=1)
    return np.where(np.isnan(moves), 0.0, moves)
