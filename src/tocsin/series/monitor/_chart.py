"""The usual range of a signal, row by row and averaged over longer spans."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import (
    TICKS,
    block_peaks,
    clipped_moments,
    means_at,
    running_totals,
    strongest_means,
)
from tocsin.registry import part
from tocsin.series.base import known_median, unseen_range
from tocsin.series.monitor import _constants as tuned

_UNKNOWN = 1e30


@part("gauge")
@dataclass(frozen=True)
class ControlChart:
    """For each column, its centre and the spread of its mean over each of `spans` rows.

    `spreads` hold above the centre and `below` under it. Means clip each reading at `limit`.
    A chart of an older file has no `below`: it is symmetric, and its means never restart.
    """

    centre: Floats
    limit: Floats
    spans: Ints
    spreads: Floats
    below: Floats | None = None

    def __post_init__(self) -> None:
        (width,), (count,) = self.centre.shape, self.spans.shape
        if self.limit.shape != (width,) or {side.shape for side in self.sides} != {(count, width)}:
            raise ValueError("the parts of a chart differ in shape")
        if count < 2 or self.spans.min() < 1:
            raise ValueError("a chart has two spans or more, of at least one row")

    @classmethod
    def learn(
        cls, signal: Floats, steps: Ints, finest: tuple[Floats, Floats], fitted: Floats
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
        spread, unseen = np.maximum(spread, finest[0]), tuned.UNSEEN * unseen_range(seen, fitted)
        limit = tuned.CLIP * np.hypot(spread, unseen)
        spreads = [np.hypot(np.maximum(_sides(signal[steps], centre), spread), unseen)]
        totals, counts = running_totals(signal, centre, limit)
        for span in tuned.SPANS[1:]:
            means = means_at(totals, counts, steps, span)
            # A few overlapping windows understate the spread, so the row's own fills in for one.
            windows, sides = known / span, _sides(means, 0 * centre) * limit / TICKS
            variance = (windows**2 * sides**2 + spread**2) / (windows**2 + 1)
            variance += unseen**2 + (tuned.WANDER * spread) ** 2
            spreads.append(np.maximum(np.sqrt(variance), finest[1]) * span**tuned.LONG_SPAN_COST)
        # Of a column that was hardly ever known, nothing can be said.
        above, below = np.where(known < 2, _UNKNOWN, np.stack(spreads, axis=1))
        return cls(centre, limit, np.array(tuned.SPANS), above, below)

    @property
    def sides(self) -> tuple[Floats, Floats]:
        return self.spreads, self.spreads if self.below is None else self.below

    @property
    def reach(self) -> int:
        """How many earlier rows of the signal a departure reads."""
        return int(self.spans[-1]) + (0 if self.below is None else 2 * int(self.spans[1]))

    def moved(self, shift: Floats, gains: Floats) -> Self:
        """This chart with its centre shifted, and widened by `gains` above and below."""
        above, below = (side * gain for side, gain in zip(self.sides, gains, strict=True))
        limit = self.limit * np.maximum(*gains)
        return replace(self, centre=self.centre + shift, limit=limit, spreads=above, below=below)

    def outliers(self, signal: Floats) -> Bools:
        above, below = (tuned.OUTLIER * side[0] for side in self.sides)
        return (signal > self.centre + above) | (signal < self.centre - below)

    def read(self, signal: Floats, count: int) -> tuple[Floats, Ints]:
        """For the last `count` rows, the strongest departure in spreads, signed, and its span."""
        if signal.shape[1] != len(self.centre):
            raise ValueError(f"expected {len(self.centre)} columns, got {signal.shape[1]}")
        signal, restarts = signal[-count - self.reach :], self.below is not None
        first = len(signal) - count
        return strongest_means(
            signal, first, self.centre, self.limit, self.spans, *self.sides, restarts
        )


def usual_peaks(values: Floats, centre: Floats) -> tuple[Floats, Floats, float]:
    """How far each column goes above and below `centre`, in all but its most extreme blocks.

    Also how far a standard normal law would go.
    """
    rows = len(values)
    blocks = min(rows, max(tuned.BLOCKS, rows // tuned.BLOCK_ROWS))
    faulty = min(tuned.MOST_FAULTS, int(tuned.FAULTY_SHARE * blocks))
    high, low = np.sort(block_peaks(values, centre, blocks), axis=1)[:, -1 - faulty]
    return high, low, max(1.0, -float(ndtri((faulty + 0.7) / (rows + 1))))


def _sides(values: Floats, centre: Floats) -> Floats:
    """Each column's spread above and below `centre`: its deviation, or more for a heavy tail.

    So every chart passes a threshold about equally often, and a spiky one cannot set it for all.
    """
    high, low, normal = usual_peaks(values, centre)
    mean, spread, _ = clipped_moments(values, centre - low, centre + high)
    return np.maximum(np.array([high, low]) / normal, np.hypot(spread, mean - centre))
