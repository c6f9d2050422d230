"""Linear relations among the columns, which trees could follow only in coarse steps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Scaling
from tocsin.kernels import regress_on_others
from tocsin.registry import part

_MOST_TERMS = 128
_ROWS_PER_TERM = 10
_MOST_INDICATORS = 12
_RIDGE = 1e-7  # Well below the squared resolution of a number.
_INDICATOR_RIDGE = 1e-4
# Each refit leaves out the rows with a residual past this many deviations, up to a share.
_REFITS, _OUTLYING, _MOST_LEFT_OUT = 4, 4.0, 0.05


@part("cell_relations")
@dataclass(frozen=True)
class Relations:
    """A joint normal law of some `numbers` on one `scaling`, and of indicators of common levels.

    Each row of `indicators` is a column and one of its levels.
    """

    numbers: Ints
    scaling: Scaling
    indicators: Ints
    centre: Floats
    precision: Floats

    @classmethod
    def learn(cls, cells: Floats, scaling: Scaling, judged: int) -> Self | None:
        """From the first `judged` columns of `cells`. None if there are too few complete rows."""
        count, missing = len(scaling.centre), np.isnan(cells[:, :judged])
        complete = np.ones(len(cells), dtype=bool)
        numbers: list[int] = []
        indicators: list[tuple[int, int]] = []
        for column in np.argsort(missing.sum(axis=0), kind="stable").tolist():
            own = [] if column < count else _common_levels(cells[:, column])
            terms = len(numbers) + len(indicators) + max(1, len(own))
            left = complete & ~missing[:, column]
            enough = left.sum() >= max(_ROWS_PER_TERM * terms, len(cells) / 3)
            if enough and terms <= _MOST_TERMS and (own or column < count):
                complete = left
                numbers += [column] * (column < count and not scaling.constant[column])
                indicators += [(column, level) for level in own]
        if not numbers or len(numbers) + len(indicators) < 2:
            return None
        chosen = np.sort(numbers)
        own_scaling = replace(scaling, centre=scaling.centre[chosen], spread=scaling.spread[chosen])
        pairs = np.array(indicators, dtype=np.int64).reshape(-1, 2)
        unfitted = cls(chosen, own_scaling, pairs, np.empty(0), np.empty(0))
        centre, precision = _robust_law(unfitted._terms(cells[complete]), len(chosen))
        return replace(unfitted, centre=centre, precision=precision)

    def predict(self, cells: Floats) -> tuple[Floats, Floats]:
        """Each of `numbers` given the rest, and the factor by which missing cells widen that."""
        count = len(self.numbers)
        means, widening = regress_on_others(self._terms(cells) - self.centre, self.precision, count)
        with np.errstate(over="ignore"):
            return self.scaling.undo(means + self.centre[:count]), widening

    def strengths(self, width: int) -> Floats:
        """For each of `numbers` (down), the variance that each column adds to its prediction."""
        count, variances = len(self.numbers), np.linalg.inv(self.precision).diagonal()
        slopes = (self.precision / self.precision.diagonal()[:, None])[:count]
        shares = (slopes**2 * variances / variances[:count, None]) * (1 - np.eye(*slopes.shape))
        columns = np.append(self.numbers, self.indicators[:, 0])
        return shares @ (columns[:, None] == np.arange(width))

    def _terms(self, cells: Floats) -> Floats:
        points = self.scaling.apply(cells.take(self.numbers, axis=1), np.nan)
        if not len(self.indicators):
            return points
        levels = cells.take(self.indicators[:, 0], axis=1)
        return np.hstack([points, (levels == self.indicators[:, 1]) + 0 * levels])


def _common_levels(levels: Floats) -> list[int]:
    """Those after the commonest, which is the baseline."""
    counts = np.bincount(levels[~np.isnan(levels)].astype(np.int64))
    order = np.argsort(-counts, kind="stable")[1 : 1 + _MOST_INDICATORS]
    return order[counts[order] >= _ROWS_PER_TERM].tolist()


def _robust_law(terms: Floats, numbers: int) -> tuple[Floats, Floats]:
    """Centre and precision. Rows far outside a column's range never count, for their leverage."""
    low, high = np.quantile(terms[:, :numbers], [0.01, 0.99], axis=0)
    margin = np.where(high > low, (high - low) / 2, np.inf)
    inside = (np.abs(terms[:, :numbers] - (low + high) / 2) <= 2 * margin).all(axis=1)
    kept = inside = inside if inside.mean() > 0.5 else np.ones(len(terms), dtype=bool)
    ridge = np.where(np.arange(terms.shape[1]) < numbers, _RIDGE, _INDICATOR_RIDGE)
    for _ in range(_REFITS):
        centre = terms[kept].mean(axis=0)
        offsets = terms - centre
        units = offsets[kept].std(axis=0)
        units = np.where(units > 1e-12, units, 1.0)
        points = offsets[kept] / units
        precision = np.linalg.inv(points.T @ points / len(points) + np.diag(ridge + ~points.any(0)))
        precision = precision / units / units[:, None]
        residuals = offsets @ precision[:, :numbers] / np.sqrt(precision.diagonal()[:numbers])
        worst = np.abs(residuals).max(axis=1)
        kept = inside & (worst <= max(_OUTLYING, np.quantile(worst[inside], 1 - _MOST_LEFT_OUT)))
    return centre, (precision + precision.T) / 2
