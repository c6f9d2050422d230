"""The usual range of a signal, row by row and averaged over longer spans."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels import TICKS, running_totals, strongest_means
from tocsin.registry import part
from tocsin.series.base import known_mean, tail_spread

SPANS = np.array([1, 4, 16, 64])
# In spreads. One wild reading must not move a mean.
_CLIP = 4.0
# No real sensor holds its mean more closely than this share of its spread.
_SLACK = 0.25
# A false alarm of a long mean lasts long, so it gets a smaller share of the rate.
_ALLOWANCE = 0.05


@part("gauge")
@dataclass(frozen=True)
class ControlChart:
    """For each column, its centre and the spread of its mean over each of `spans` rows.

    Every spread includes the range that the history was too short to show.
    """

    centre: Floats
    limit: Floats
    spans: Ints
    spreads: Floats

    def __post_init__(self) -> None:
        (width,), (count,) = self.centre.shape, self.spans.shape
        if self.limit.shape != (width,) or self.spreads.shape != (count, width):
            raise ValueError("the parts of a chart differ in shape")
        if count < 2 or self.spans.min() < 1:
            raise ValueError("a chart has two spans or more, of at least one row")

    @classmethod
    def learn(cls, signal: Floats, steps: Ints, unseen: Floats, finest: float) -> Self:
        """Learn from `steps`. No spread is less than `finest`, however exact the history was."""
        centre = known_mean(signal[steps])
        deviations = signal[steps] - centre
        spread = np.maximum(np.sqrt(known_mean(deviations**2)), finest)
        limit = _CLIP * np.hypot(spread, unseen)
        totals, counts = running_totals(signal, centre, limit)
        spreads = [np.hypot(np.maximum(tail_spread(deviations), spread), unseen)]
        ends = totals[steps + 1], counts[steps + 1]
        for span in SPANS[1:]:
            starts = np.maximum(steps + 1 - span, 0)
            count = ends[1] - counts[starts]
            means = (ends[0] - totals[starts]) * (limit / TICKS) / np.sqrt(span * count.clip(1))
            means[2 * count <= span] = np.nan
            # A few overlapping windows understate the spread, so the row's own fills in for one.
            windows = np.isfinite(means).sum(axis=0) / span
            variance = (windows**2 * tail_spread(means) ** 2 + spread**2) / (windows**2 + 1)
            spreads.append(
                np.sqrt(variance + unseen**2 + (_SLACK * spread) ** 2) * span**_ALLOWANCE
            )
        # Of a column that was hardly ever known, nothing can be said.
        unknown = np.isfinite(deviations).sum(axis=0) < 2
        return cls(centre, limit, SPANS.copy(), np.where(unknown, 1e30, np.array(spreads)))

    def read(self, signal: Floats, count: int) -> tuple[Floats, Ints]:
        """For the last `count` rows, the strongest departure in spreads, signed, and its span."""
        if signal.shape[1] != len(self.centre):
            raise ValueError(f"expected {len(self.centre)} columns, got {signal.shape[1]}")
        first = len(signal) - count
        return strongest_means(signal, first, self.centre, self.limit, self.spans, self.spreads)
