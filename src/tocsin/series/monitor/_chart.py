"""The usual range of a signal, row by row and averaged over longer spans."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import (
    TICKS,
    clipped_moments,
    means_at,
    running_totals,
    strongest_means,
)
from tocsin.registry import part
from tocsin.series.base import known_median, unseen_range
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._faults import usual_peaks

_UNKNOWN = 1e30


@part("gauge")
@dataclass(frozen=True)
class ControlChart:
    """For each column, its centre and the spread of its mean over each of `spans` rows.

    `spreads` hold above the centre and `below` under it. Means clip each reading at `limit`.

    Where the signal is a logarithm, in `log_unit`s, a reading far above the centre counts by its
    ratio again. Otherwise a spike of twenty times the level would look like one of five.
    """

    centre: Floats
    limit: Floats
    spans: Ints
    spreads: Floats
    below: Floats
    log_unit: Floats | None = None

    def __post_init__(self) -> None:
        (width,), (count,) = self.centre.shape, self.spans.shape
        if self.limit.shape != (width,) or {side.shape for side in self.sides} != {(count, width)}:
            raise ValueError("the parts of a chart differ in shape")
        if count < 2 or self.spans.min() < 1:
            raise ValueError("a chart has two spans or more, of at least one row")

    @classmethod
    def learn(
        cls,
        signal: Floats,
        steps: Ints,
        finest: tuple[Floats, Floats],
        fitted: Floats | float,
        lag: float,
    ) -> Self:
        """Learn from `steps`, a few of which may be faults.

        `finest` has the least spread of a row and of a mean. Every spread includes the slow
        movement that the history was too short to show. `fitted` counts the wandering sensors that
        each column was regressed on.
        """
        seen = signal[steps]
        median = np.nan_to_num(known_median(seen[:: 1 + len(seen) // 1_000]))
        high, low, _ = usual_peaks(seen, median)
        seen = seen.clip(median - low, median + high)
        centre, spread, known = clipped_moments(seen, median - low, median + high)
        spread, unseen = np.maximum(spread, finest[0]), unseen_range(seen, fitted)
        limit = tuned.OUTLIER * np.hypot(spread, unseen)
        spreads = [np.hypot(np.maximum(_sides(signal[steps], centre), spread), unseen)]
        totals, counts = running_totals(signal, centre, limit)
        for span in tuned.SPANS[1:]:
            means = means_at(totals, counts, steps, span)
            sides = np.maximum(_sides(means, 0 * centre) * limit / TICKS, spread / np.sqrt(span))
            variance = sides**2 + unseen**2 + (tuned.WANDER * spread) ** 2
            spreads.append(np.maximum(np.sqrt(variance), finest[1]))
        lasts = np.maximum(tuned.SPANS, lag if lag < np.inf else 1)[:, None]
        # Of a column that was hardly ever known, nothing can be said.
        above, below = np.where(
            known < 2, _UNKNOWN, np.stack(spreads, axis=1) * lasts**tuned.SLOW_COST
        )
        return cls(centre, limit, np.array(tuned.SPANS), above, below)

    @property
    def sides(self) -> tuple[Floats, Floats]:
        return self.spreads, self.below

    @cached_property
    def reach(self) -> int:
        """How many earlier rows of the signal a departure reads."""
        return int(self.spans[-1]) + 2 * int(self.spans[1])

    def widened(self, gain: Floats) -> Self:
        """This chart with its spreads multiplied by `gain[0]` above and `gain[1]` below."""
        up, down = gain
        above, below, limit = (
            self.spreads * up,
            self.below * down,
            self.limit * np.maximum(up, down),
        )
        return type(self)(self.centre, limit, self.spans, above, below, self.log_unit)

    def outliers(self, signal: Floats) -> Bools:
        low, high = self._fences
        return (signal < low) | (signal > high)

    def read(self, signal: Floats, count: int) -> tuple[Floats, Ints]:
        """For the last `count` rows, the strongest departure in spreads, signed, and its span."""
        if signal.shape[1] != len(self.centre):
            raise ValueError(f"expected {len(self.centre)} columns, got {signal.shape[1]}")
        signal = signal[-count - self.reach :]
        first = len(signal) - count
        departure, span = strongest_means(
            signal, first, self.centre, self.limit, self.spans, *self.sides
        )
        if self.log_unit is not None and self.log_unit.any():
            row = (signal[first:] - self.centre) / self.spreads[0]
            ratio = np.expm1(np.minimum(row * self._bend, 60.0)) / self._ratio_unit
            higher = (row > tuned.USUAL_PEAK) & (ratio > departure) & (self.log_unit > 0)
            departure, span = np.where(higher, ratio, departure), np.where(higher, 1, span)
        return departure, span

    def interval(self, reach: Floats) -> tuple[Floats, Floats]:
        """The lowest and highest signal in one row that departs by no more than `reach`."""
        above, below = self.sides
        up = reach
        if self.log_unit is not None:
            up = np.minimum(reach, np.log1p(reach * self._ratio_unit) / self._bend)
        return self.centre - reach * below[0], self.centre + up * above[0]

    @cached_property
    def _fences(self) -> tuple[Floats, Floats]:
        above, below = (tuned.OUTLIER * side[0] for side in self.sides)
        return self.centre - below, self.centre + above

    @cached_property
    def _bend(self) -> Floats:
        """The logarithm of the ratio that one spread above the centre stands for."""
        return np.clip(self.log_unit * self.spreads[0], 1e-12, 1.0)

    @cached_property
    def _ratio_unit(self) -> Floats:
        """The scale at which the ratio and the plain departure agree at `USUAL_PEAK`."""
        return np.expm1(tuned.USUAL_PEAK * self._bend) / tuned.USUAL_PEAK


def _sides(values: Floats, centre: Floats) -> Floats:
    """Each column's spread above and below `centre`: its deviation, or more for a heavy tail.

    So every chart passes a threshold about equally often, and a spiky one cannot set it for all.
    """
    high, low, normal = usual_peaks(values, centre)
    mean, spread, _ = clipped_moments(values, centre - low, centre + high)
    return np.maximum(np.array([high, low]) / normal, np.hypot(spread, mean - centre))
