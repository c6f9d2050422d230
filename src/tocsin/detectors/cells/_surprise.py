"""How surprising each cell is, on one scale for all columns: about −log of a tail probability."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._numbers import STEPS, Numbers, even_quantiles
from tocsin.detectors.cells._predictor import Prediction, typical_size
from tocsin.kernels import window_radii
from tocsin.registry import part

# A residual is ordinary if this share of the others lies close to it, or at least these rows.
_NEIGHBOUR_SHARE, _LEAST_NEIGHBOURS = 0.02, 6
_LEAST_RADIUS = 0.4
_NARROW = ndtri(np.linspace(0.001, 0.999, STEPS + 1)) * _LEAST_RADIUS / 3
_TAIL_POWER = 3.0
_PRIOR_ROWS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1e4])
# A likelihood ratio understates a tail probability, so levels get more weight than numbers.
_LEVEL_WEIGHT = 1.75
_SMALL_LEVEL = 10


@part("cell_residual_law")
@dataclass(frozen=True)
class ResidualLaw:
    """The `quantiles` of each number's residuals, in units of the local spread plus `floors`.

    Missing cells widen the floors too, up to `ceilings`.

    Surprise grows with the distance to the `span` nearest quantiles, as in a Pareto tail. That
    distance exceeds `radii` for the same share of rows, `span` in `STEPS`.
    """

    floors: Floats
    ceilings: Floats
    quantiles: Floats
    span: int
    radii: Floats

    @classmethod
    def learn(cls, seen: Prediction, numbers: Numbers) -> Self:
        floors = np.maximum(
            typical_size((seen.points - seen.centres) / seen.widening) / 2, numbers.resolutions
        )
        ceilings = np.maximum(floors, 4 * numbers.widths)
        residuals = ((seen.points - seen.centres) / _spreads(seen, floors, ceilings)).T
        share = min(max(_NEIGHBOUR_SHARE, _LEAST_NEIGHBOURS / len(seen.points)), 0.25)
        quantiles, span = even_quantiles(residuals), round(share * STEPS)
        radii = even_quantiles(window_radii(residuals, quantiles, span))[:, -1 - span]
        return cls(floors, ceilings, quantiles, span, np.maximum(radii, _LEAST_RADIUS))

    def surprises(self, seen: Prediction) -> Floats:
        residuals = (seen.points - seen.centres) / _spreads(seen, self.floors, self.ceilings)
        radii = window_radii(residuals.T, self.quantiles, self.span).T / self.radii
        return _TAIL_POWER * np.log1p(radii * ((STEPS / self.span) ** (1 / _TAIL_POWER) - 1))

    def usual(self, seen: Prediction, columns: Ints) -> Floats:
        """Even quantiles of what one number of each row could have been."""
        cells = np.arange(len(columns)), columns
        spreads = _spreads(seen, self.floors, self.ceilings)[cells]
        quantiles = self.quantiles[columns]
        # An exact relation has next to no residuals, but a missing cell still leaves it in doubt.
        exact = (quantiles[:, -STEPS // 10] - quantiles[:, STEPS // 10] < _LEAST_RADIUS / 2)[
            :, None
        ]
        quantiles = np.where(exact & (seen.widening[cells][:, None] > 2), _NARROW, quantiles)
        return seen.centres[cells][:, None] + spreads[:, None] * quantiles


@part("cell_level_law")
@dataclass(frozen=True)
class LevelLaw:
    """A level is surprising as far as it is rarer among similar rows than among all rows.

    So a level that is merely small is not. `counts` has the levels of all categories from `starts`.
    The share among similar rows is shrunk to the overall share, as if by `priors` more rows.
    """

    starts: Ints
    counts: Floats
    totals: Floats
    priors: Floats
    novelties: Floats  # The surprise of a new level.

    @classmethod
    def learn(cls, levels: Floats, new: Bools, seen: Prediction, layout: Layout) -> Self:
        sizes = [len(own) + 1 for own in layout.levels[: levels.shape[1]]]
        counts = [
            np.bincount(own[~np.isnan(own)].astype(np.int64), minlength=size)
            for own, size in zip(levels.T, sizes, strict=True)
        ]
        totals = np.array([max(own.sum(), 1) for own in counts], dtype=float)
        # Good and Turing: the more rows have one-off or small levels, the likelier a new one is.
        small = np.array([own[own < _SMALL_LEVEL].sum() for own in counts])
        novelties = 2 * np.log(np.maximum(len(levels) / (1 + new.sum(axis=0) + 3 * small), 1))
        joined = np.maximum(np.concatenate([np.empty(0), *counts]), 1)
        law = cls(np.cumsum([0, *sizes])[:-1], joined, totals, totals, novelties)
        losses = [
            np.nansum(replace(law, priors=prior)._log_ratios(levels, seen), axis=0)
            for prior in _PRIOR_ROWS
        ]
        return replace(law, priors=_PRIOR_ROWS[np.argmin(np.round(losses, 6), axis=0)])

    def surprises(self, levels: Floats, new: Bools, seen: Prediction) -> Floats:
        return np.where(new, self.novelties, _LEVEL_WEIGHT * self._log_ratios(levels, seen))

    def _log_ratios(self, levels: Floats, seen: Prediction) -> Floats:
        counts = self.counts[self.starts + np.nan_to_num(levels).astype(np.int64)] + 0 * levels
        similar = seen.sizes * seen.shares * self.totals / counts
        # With n rows of a level, one in n may well lie apart from the others.
        return np.log(np.minimum((seen.sizes + self.priors) / (similar + self.priors), counts))


def _spreads(seen: Prediction, floors: Floats, ceilings: Floats) -> Floats:
    return seen.spreads + np.minimum(floors * seen.widening, ceilings)


def range_surprises(distances: Floats) -> Floats:
    """What a number adds by lying outside its column's range. It tells a culprit from a victim."""
    return _TAIL_POWER / 2 * np.log1p(4 * np.minimum(distances, 1e150) ** 2)
