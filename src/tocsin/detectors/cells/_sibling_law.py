"""How surprising a cell is beside the same cell of its siblings, on the scale of `_surprise.py`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.cells._keys import find_keys
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._numbers import STEPS, Numbers
from tocsin.detectors.cells._predictor import Prediction, typical_size
from tocsin.detectors.cells._siblings import Nearby, Siblings, medians
from tocsin.registry import part

_ROWS_SEARCHED = 20_000
# A number that agrees with a sibling in all but this share of rows is expected exactly.
_INEXACT = 0.1
_EXACT_WEIGHT = 2.0
# Up to this share of rows, a value that no sibling has is taken for an error and not for a change.
_ERRORS = 0.015
_TAIL_SHARE, _TAIL_POWER = 0.02, 8.0
_LEAST_RADIUS = 0.4
_LEAST_SPREAD = 0.01  # In ranks.
_RANKS_PER_WIDTH = 0.1  # Outside a column's range, where ranks end.
_FORMULA = 0.01
_LEEWAY = 1.25  # Siblings may err this much more than the trees, and still be asked.


@part("cell_sibling_column")
@dataclass(frozen=True)
class SiblingColumn:
    """How far one column usually lies from its siblings.

    Departures are measured in ranks, so that a long tail does not pass for errors. The pairs are
    for a row between its siblings in time, and for one that has them all on one side.

    Attributes:
        column: Its place among the cells.
        changes: If it is expected exactly, the chance that it rightly differs from every sibling.
        floor: What is added to the spread of the siblings.
        radii: If it is a number of over two values, the departure that few rows pass.
    """

    column: int
    changes: Floats
    floor: float
    radii: Floats

    @classmethod
    def learn(
        cls, column: int, cells: Floats, siblings: Floats, near: Nearby, numbers: Numbers
    ) -> Self:
        agreeing, counts = _agreeing(cells, siblings)
        lone, sides = (counts > 0) & (agreeing == 0), (~near.one_sided, near.one_sided)
        inner, outer = (_share(lone, side & (counts > 1)) for side in sides)
        law = cls(column, np.empty(0), 0.0, np.empty(0))
        if column >= len(numbers.lows) or _share(lone, counts > 1) < _INEXACT:
            # A real change lasts or recurs, so it leaves rows that agree with a minority.
            split = _share((agreeing > 0) & (2 * agreeing <= counts), counts > 2)
            change = split / 2 + max(inner - _ERRORS, 0) + 1 / len(cells)
            law = replace(law, changes=np.array([change, max(2 * change, outer - inner)]))
        if column >= len(numbers.lows) or np.isinf(numbers.edges[column, 1]):
            return law
        departures, spreads = _departures(cells, siblings, near, _RankScale(numbers, column))
        law = replace(law, floor=float(typical_size(departures[:, None])[0]) + _LEAST_SPREAD)
        sizes = departures / (spreads + law.floor)
        known = (sizes[side & ~np.isnan(sizes)] for side in sides)
        radii = [np.quantile(own, 1 - _TAIL_SHARE) if len(own) else 0.0 for own in known]
        return replace(law, radii=np.maximum.accumulate(radii).clip(min=_LEAST_RADIUS))

    @property
    def is_exact(self) -> bool:
        return bool(len(self.changes) and self.changes[0] < _ERRORS)

    def surprises(self, cells: Floats, siblings: Floats, near: Nearby, numbers: Numbers) -> Floats:
        agreeing, counts = _agreeing(cells, siblings)
        surprises = np.where(counts > 0, 0.0, np.nan)
        rows = np.flatnonzero(2 * agreeing < counts)
        cells, siblings, near = cells[rows], siblings[rows], near.take(rows)
        sides = near.one_sided.astype(np.int64)
        if len(self.changes):
            # Siblings that differ among themselves, or a single one, are weaker witnesses.
            discord = 1 - _agreeing(commonest(siblings), siblings)[0] / counts[rows]
            chances = self.changes[sides] * near.remoteness * np.where(counts[rows] > 1, 1, 3)
            chances = np.where(agreeing[rows] > 0, 1, np.minimum(chances + discord**2, 1))
            surprises[rows] = -_EXACT_WEIGHT * np.log(chances)
        if len(self.radii):
            departures, spreads = _departures(
                cells, siblings, near, _RankScale(numbers, self.column)
            )
            sizes = departures / (spreads + self.floor) / self.radii[sides]
            growth = _TAIL_SHARE ** (-1 / _TAIL_POWER) - 1
            surprises[rows] = np.maximum(surprises[rows], _TAIL_POWER * np.log1p(sizes * growth))
        return surprises


@part("cell_sibling_law")
@dataclass(frozen=True)
class SiblingLaw:
    """The `siblings` by one key, and the columns that they predict better than the trees do."""

    siblings: Siblings
    columns: list[SiblingColumn]

    def surprises(self, cells: Floats, ids: Ints, numbers: Numbers) -> Floats:
        """For each of `columns`, and NaN for a cell that is missing or has no siblings."""
        surprises = np.zeros((len(cells), len(self.columns)))
        rows = np.flatnonzero(~self.siblings.confirm(cells))
        near = self.siblings.near(cells := cells[rows], ids[rows])
        for at, law in enumerate(self.columns):
            suggested = self.siblings.suggested(near, at)
            surprises[rows, at] = law.surprises(cells[:, law.column], suggested, near, numbers)
        return surprises

    def expected(self, cells: Floats, ids: Ints, at: int) -> Floats:
        """Low, middle and high for the column at `at`: values that siblings have, or NaN."""
        siblings = self.siblings.suggested(self.siblings.near(cells, ids), at)
        if len(self.columns[at].changes):
            exact = commonest(siblings)
            agreeing, counts = _agreeing(exact, siblings)
            settled = (2 * agreeing > counts) | (not len(self.columns[at].radii))
            siblings = np.where(settled[:, None], exact[:, None], siblings)
        return np.c_[
            np.fmin.reduce(siblings, axis=1), medians(siblings), np.fmax.reduce(siblings, axis=1)
        ]


def sibling_laws(
    cells: Floats,
    ids: Ints,
    sample: tuple[Floats, Ints],
    layout: Layout,
    numbers: Numbers,
    seen: Prediction,
    rng: np.random.Generator,
) -> list[SiblingLaw]:
    """Learned from all `cells`, and tried on the `sample` against what the trees have `seen`."""
    # A total follows from its count and price in every row, also where no other row has the two.
    laws, by_formula = [], typical_size(seen.points - seen.centres) < _FORMULA * numbers.widths
    searched = cells[rng.permutation(len(cells))[:_ROWS_SEARCHED]]
    for key, columns in find_keys(searched, layout).items():
        siblings = Siblings.learn(cells, ids, key, np.array(columns), layout.numbers)
        near, kept = siblings.near(*sample), {}
        for at, column in enumerate(columns):
            if key.parts[0] < layout.numbers > column and by_formula[column]:
                continue
            own, suggested = sample[0][:, column], siblings.suggested(near, at)
            law = SiblingColumn.learn(column, own, suggested, near, numbers)
            if _no_worse(column, own, suggested, numbers, seen):
                kept[at] = law
        if kept:
            laws.append(SiblingLaw(siblings.only(np.array(list(kept))), list(kept.values())))
    return laws


def _no_worse(
    column: int, cells: Floats, siblings: Floats, numbers: Numbers, seen: Prediction
) -> bool:
    """Whether the siblings predict the cells that they know as well as the rest of the row does."""
    agreeing, counts = _agreeing(cells, siblings)
    if not (known := counts > 0).any():
        return False
    if np.mean(agreeing[known] / counts[known]) > 1 - _INEXACT:
        return True
    if column >= len(numbers.lows):
        shares = seen.shares[known, column - len(numbers.lows)]
        return bool(np.mean(agreeing[known] / counts[known]) > shares.mean())
    centres = _RankScale(numbers, column).points(medians(siblings[known, :4]))
    errors = np.c_[centres, seen.centres[known, column]] - seen.points[known, column, None]
    by_siblings, by_trees = typical_size(errors)
    return bool(by_siblings < _LEEWAY * by_trees)


@dataclass(frozen=True)
class _RankScale:
    numbers: Numbers
    column: int

    def __call__(self, values: Floats) -> Floats:
        points, numbers, at = self.points(values), self.numbers, self.column
        outside = points - points.clip(numbers.lows[at], numbers.highs[at])
        return np.interp(points, *self._steps) + _RANKS_PER_WIDTH * outside / numbers.widths[at]

    def points(self, values: Floats) -> Floats:
        scaling, at = self.numbers.scaling, [self.column]
        scaling = replace(scaling, centre=scaling.centre[at], spread=scaling.spread[at])
        return scaling.apply(values.reshape(-1, 1), np.nan).reshape(values.shape)

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        points, counts = np.unique(self.numbers.quantiles[self.column], return_counts=True)
        return points, (counts.cumsum() - counts / 2) / STEPS


def _departures(
    cells: Floats, siblings: Floats, near: Nearby, ranks: _RankScale
) -> tuple[Floats, Floats]:
    """From the siblings' median and the span of the two nearest in time, and their spread."""
    cells, siblings = ranks(cells), ranks(siblings)
    centres = medians(siblings)
    departures, spreads = np.abs(cells - centres), medians(np.abs(siblings - centres[:, None]))
    if near.lags.any():
        low, high = np.fmin(siblings[:, 0], siblings[:, 1]), np.fmax(siblings[:, 0], siblings[:, 1])
        departures = (departures + np.fmin(departures, np.abs(cells - cells.clip(low, high)))) / 2
    return departures / np.sqrt(near.remoteness), spreads


def _agreeing(cells: Floats, siblings: Floats) -> tuple[Ints, Ints]:
    """How many siblings have the cell's value, and how many have any. 0 for a missing cell."""
    with np.errstate(over="ignore"):
        gaps = np.abs(siblings - cells[:, None])
    equal = gaps <= 1e-12 * np.abs(cells[:, None])
    return np.count_nonzero(equal, axis=1), np.count_nonzero(gaps == gaps, axis=1)


def commonest(siblings: Floats) -> Floats:
    votes = (siblings[:, None] == siblings[:, :, None]).sum(axis=2)
    return siblings[np.arange(len(siblings)), votes.argmax(axis=1)]


def _share(chosen: Bools, among: Bools) -> float:
    return float((chosen & among).sum() / max(among.sum(), 1))
