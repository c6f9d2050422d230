"""Turn the members' normalised scores into one (Aggarwal and Sathe 2015)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_between, require_count
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part

COMBINERS = ("mean", "max", "median", "mean_rank", "aom", "moa", "thresh", "vote")
# These two are defined on one scale, whichever normaliser was asked for.
OWN_NORMALISER = {"mean_rank": "rank", "thresh": "zscore"}
_WEIGHTED = ("mean", "mean_rank", "thresh", "vote")
_VOTE_QUANTILE = 0.95


@part("combiner")
@dataclass(frozen=True)
class Combiner:
    """Its input has one row per member.

    With `adds_margin`, a unanimous vote scores 1 plus the least margin by which a member passed
    `cut`. Members agree on more normal rows than may alarm, so a tie there would silence them all.
    """

    method: str
    weights: Floats
    buckets: list[Ints]
    cut: float
    adds_margin: bool = False

    @classmethod
    def fit(
        cls,
        method: str,
        training: Floats,
        weights: ArrayLike | None,
        n_buckets: int | None,
        cut: float | None,
        rng: np.random.Generator,
    ) -> Self:
        members, buckets = len(training), []
        if method in ("aom", "moa"):
            count = round(members**0.5) if n_buckets is None else n_buckets
            require_count("n_buckets", count)
            buckets = np.array_split(rng.permutation(members), min(count, members))
        if cut is None:
            cut = float(np.quantile(training, _VOTE_QUANTILE)) if method == "vote" else 0.0
        require_between("cut", cut, -np.inf)
        return cls(method, _checked_weights(weights, members, method), buckets, cut, True)

    def __call__(self, scores: Floats) -> Floats:
        match self.method:
            case "max":
                return scores.max(axis=0)
            case "median":
                return np.median(scores, axis=0)
            case "aom":
                maxima = (scores[bucket].max(axis=0) for bucket in self.buckets)
                return sum(maxima, np.zeros(1)) / len(self.buckets)
            case "moa":
                return np.max([sum(scores[bucket]) / len(bucket) for bucket in self.buckets], 0)
            case "thresh":
                return self._mean(np.where(scores > self.cut, scores, 0.0)) * len(scores)
            case "vote":
                margin = np.maximum(scores[self.weights > 0].min(axis=0) - self.cut, 0)
                return self._mean(scores > self.cut) + (margin if self.adds_margin else 0)
        return self._mean(scores)

    def _mean(self, scores: np.ndarray) -> Floats:
        # Unlike a matrix product, a running sum rounds the same whatever the size of the batch.
        return sum(map(np.multiply, scores, self.weights)) / self.weights.sum()


def _checked_weights(weights: ArrayLike | None, members: int, method: str) -> Floats:
    if weights is None:
        return np.ones(members)
    if method not in _WEIGHTED:
        raise TocsinError(f"Weights need one of the combiners {', '.join(_WEIGHTED)}.")
    checked = np.asarray(weights)
    numbers = checked.shape == (members,) and checked.dtype.kind in "iuf"
    if not (numbers and checked.min() >= 0 and 0 < checked.sum() < np.inf):
        raise TocsinError(f"weights must be {members} numbers, none negative and not all zero.")
    return checked.astype(float)
