"""Laws of normal scores. Each gives the chance of a score at least as high."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from tocsin._types import Floats
from tocsin.registry import part

# Alarms at most this many rows apart are one incident.
INCIDENT_ROWS = 10
# Scores this close are tied: rounding must not turn a common score into a record.
_TIE = 1e-9
_MAX_SHAPE = 0.5
_SHAPE_MARGIN = 2.0


@part("tail")
@dataclass(frozen=True)
class Tail:
    """The law of the excess over `start`: generalised Pareto (Pickands 1975), kept unbounded.

    A Pareto law of negative shape ends at a finite score. Here a negative shape instead gives a
    hazard that rises linearly, like a Gaussian's, and agrees with Pareto's to second order.
    """

    start: float
    scale: float
    shape: float

    @classmethod
    def fit(cls, ordered: Floats) -> Self:
        """Fit the top of ascending scores by probability-weighted moments (Hosking and Wallis)."""
        n = len(ordered)
        count = min(n - 1, max(10, int(3 * np.sqrt(n))))
        start = float(ordered[n - count - 1])
        excess = ordered[ordered > start + _TIE * abs(start)] - start
        if not len(excess):
            width = float(ordered[-1] - ordered[0]) / 10
            return cls(start, max(width, 1e-6 * abs(start), 1e-9), 0.0)
        mean = float(excess.mean())
        weighted = float(np.mean(excess * (1 - (np.arange(len(excess)) + 0.65) / len(excess))))
        shape = float(np.clip(2 - mean / (mean - 2 * weighted), 0.0, _MAX_SHAPE))
        # A tail guessed too light adds more false alarms than one guessed too heavy takes away.
        return cls(start, mean * (1 - shape), shape + _SHAPE_MARGIN / max(count, 10))

    def hazard(self, scores: Floats | float) -> Floats:
        """The cumulative hazard: −log P(score > each of `scores` | score > `start`)."""
        with np.errstate(over="ignore"):
            excess = np.maximum(np.asarray(scores) - self.start, 0.0) / self.scale
            if self.shape > 0:
                return np.log1p(self.shape * excess) / self.shape
            return excess * (1 - self.shape * excess / 2) if self.shape else excess

    def score_at(self, hazard: float) -> float:
        """The inverse of `hazard`."""
        if self.shape > 0:
            return self.start + self.scale * float(np.expm1(self.shape * hazard)) / self.shape
        root = float(np.sqrt(1 - 2 * self.shape * hazard))
        return self.start + self.scale * 2 * hazard / (1 + root)


@part("ranks")
@dataclass(frozen=True)
class Ranks:
    """The rank among known scores, continued by a tail past the last of them.

    `total` counts the rows behind the law. Those that are not in `ordered` lie in the tail.
    """

    ordered: Floats
    total: float
    tail: Tail

    @classmethod
    def among(cls, scores: Floats) -> Self:
        ordered = np.sort(scores)
        return cls(ordered, float(len(ordered)), Tail.fit(ordered))

    def p_values(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            lowered = scores * (1 - _TIE * np.sign(scores))
        below = np.searchsorted(self.ordered, lowered, side="left")
        beyond = np.maximum(self.tail.hazard(lowered) - self.tail.hazard(self.ordered[-1]), 0.0)
        return (1 + self.total - below) / (self.total + 1) * np.exp(-beyond)


@part("chi_square")
@dataclass(frozen=True)
class ChiSquare:
    degrees_of_freedom: int

    def p_values(self, scores: Floats) -> Floats:
        return chdtrc(self.degrees_of_freedom, np.maximum(scores, 0.0))
