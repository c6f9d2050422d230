"""Put members' scores on one scale. Each is fitted on training scores, then frozen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tocsin._types import Floats
from tocsin.registry import part

_EM_STEPS = 50


@part("linear_normaliser")
@dataclass(frozen=True)
class Linear:
    origin: float
    unit: float

    def __call__(self, scores: Floats) -> Floats:
        return (scores - self.origin) / self.unit


@part("sigmoid_normaliser")
@dataclass(frozen=True)
class Sigmoid:
    log_odds: Linear

    def __call__(self, scores: Floats) -> Floats:
        return expit(self.log_odds(scores))


@part("rank_normaliser")
@dataclass(frozen=True)
class Rank:
    """The share of training scores below, with ties counted as half."""

    ordered: Floats

    def __call__(self, scores: Floats) -> Floats:
        margin = 1e-9 * np.abs(scores)  # Rounding must not break a tie.
        below = np.searchsorted(self.ordered, scores - margin, side="left")
        through = np.searchsorted(self.ordered, scores + margin, side="right")
        return (below + through) / (2 * len(self.ordered))


Normaliser = Linear | Sigmoid | Rank


def _z_score(scores: Floats) -> Linear:
    return _linear(scores.mean(), scores.std())


def _min_max(scores: Floats) -> Linear:
    return _linear(scores.min(), np.ptp(scores))


def _linear(origin: float, unit: float) -> Linear:
    """Scores that differ only by rounding keep their own unit."""
    return Linear(float(origin), float(unit) if unit > 1e-12 * abs(origin) else 1.0)


def _probability(scores: Floats) -> Sigmoid:
    """The chance of being an outlier, as a sigmoid fitted by EM (Gao and Tan 2006).

    It is the posterior of two normal laws with one variance, so it rises with the score.
    """
    standard = _z_score(scores)
    z = standard(scores)
    outlying = (z > np.quantile(z, 0.95)).astype(float)
    midpoint, slope = 3.0, 1.0
    for _ in range(_EM_STEPS):
        share = outlying.mean()
        if not 1e-9 < share < 0.5:
            break
        high, low = np.average(z, weights=outlying), np.average(z, weights=1 - outlying)
        variance = max(1 - share * high**2 - (1 - share) * low**2, 1e-3)
        slope = max((high - low) / variance, 1e-3)
        midpoint = (high + low) / 2 - np.log(share / (1 - share)) / slope
        outlying = expit(slope * (z - midpoint))
    return Sigmoid(_linear(standard.origin + midpoint * standard.unit, standard.unit / slope))


NORMALISERS: dict[str, Callable[[Floats], Normaliser]] = {
    "zscore": _z_score,
    "minmax": _min_max,
    "rank": lambda scores: Rank(np.sort(scores)),
    "probability": _probability,
}
