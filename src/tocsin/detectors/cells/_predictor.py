"""What each cell should be, given the rest of its row: a linear relation if any, then trees."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Scaling
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._numbers import Numbers, log_scaling
from tocsin.detectors.cells._relations import Relations
from tocsin.kernels import BINS, CellForest, Tree, blocks, cell_codes, grow_tree, parallel_map
from tocsin.registry import part

# A relation serves a column if it leaves at most this share of its mean absolute deviation.
_USEFUL = 0.75
_FEW_VALUES = 8
_RANKS = 256
_MOST_INPUTS = 24
_MOST_GIVEN = 2
_BLOCK = 256
_WIDEST_RELATED = 1_000


class Prediction(NamedTuple):
    """Each array has one row for each row of the table. The numbers are on their fitting scale."""

    points: Floats
    centres: Floats
    spreads: Floats
    widening: Floats  # By what factor missing cells have widened the spread.
    shares: Floats  # Among similar rows, the share with the same level.
    sizes: Floats  # How many similar rows that rests on.


@part("cell_predictor")
@dataclass(frozen=True)
class Predictor:
    """`served[r]` has the places, among the numbers of `relations[r]`, of those that it predicts.

    The trees predict what is left. `residuals` has even quantiles of that for each number, and
    `given` the columns that each column leans on most, or −1. With `bounds_donors`, a gap is
    never filled from far outside its column's range.
    """

    numbers: Numbers
    relations: list[Relations]
    served: list[Ints]
    edges: Floats
    forest: CellForest
    residuals: Floats
    given: Ints
    bounds_donors: bool = False

    @classmethod
    def learn(
        cls, cells: Floats, layout: Layout, coins: Ints, pairs: int, rng: np.random.Generator
    ) -> Self:
        count, starts = layout.numbers, layout.starts
        numbers = Numbers.learn(cells[:, :count], cells[:, layout.categories])
        relations, served = _useful_relations(cells, numbers, layout.judged)
        edges = np.vstack([numbers.edges, np.zeros((len(layout.levels), BINS))])
        points, trends, widening = _trends(cells, numbers, relations, served)
        codes = cell_codes(np.hstack([points, cells[:, count:]]), edges, starts)
        targets = np.hstack([(points - trends) / widening, cells[:, layout.categories]])

        inputs = _inputs(codes, count)

        def grow(job: tuple[int, np.random.Generator]) -> _Grown:
            at, own_rng = job
            levels = starts[at + 1] - starts[at]
            return _grow(codes, starts, inputs[at], targets[:, at], levels, coins, pairs, own_rng)

        grown = parallel_map(grow, enumerate(rng.spawn(layout.judged)))
        trees = [tree for own in grown for tree in own.trees]
        members = [member for own in grown for member in own.members]
        strengths = np.array([own.strengths for own in grown])
        for relation, own in zip(relations, served, strict=True):
            strengths[relation.numbers[own]] *= _USEFUL**2 / 2
            strengths[relation.numbers[own]] += relation.strengths(len(codes))[own]
        residuals = np.array([own.quantiles for own in grown[:count]]).reshape(count, _RANKS)
        forest = CellForest.join(layout.judged, starts, trees, members)
        given = _strongest(strengths)
        return cls(numbers, relations, served, edges, forest, residuals, given, bounds_donors=True)

    def predict(self, cells: Floats, coins: Ints) -> Prediction:
        count = len(self.residuals)
        points, trends, widening = _trends(cells, self.numbers, self.relations, self.served)
        first, second = self.forest.summarise(self._codes(points, cells), coins)
        centres, spreads = trends + widening * first[:, :count], widening * second[:, :count]
        return Prediction(points, centres, spreads, widening, first[:, count:], second[:, count:])

    def donors(self, cells: Floats, coins: Ints, column: int) -> Floats:
        """Values of one column from similar training rows, moved along its relation if any."""
        points, trends, widening = _trends(cells, self.numbers, self.relations, self.served)
        members = self.forest.donors(self._codes(points, cells), coins, column, each=4)
        if column >= len(self.residuals):
            return members.astype(float)
        values = trends[:, [column]] + widening[:, [column]] * self.residuals[column][members]
        ends = self.numbers.quantiles[column, [0, -1]] + self.numbers.widths[column] * np.r_[-1, 1]
        return values.clip(*ends) if self.bounds_donors else values

    def _codes(self, points: Floats, cells: Floats) -> np.ndarray:
        if points.shape != cells.shape:
            points = np.hstack([points, cells[:, points.shape[1] :]])
        return cell_codes(points, self.edges, self.forest.starts)


class _Grown(NamedTuple):
    trees: list[Tree]
    members: list[np.ndarray]
    quantiles: Floats
    strengths: Floats  # The share of the target's variance that each column accounts for.


def _inputs(codes: np.ndarray, numbers: int) -> list[Ints]:
    """The columns that may predict each column. In a wide table, only the closest numbers may."""
    everyone = np.arange(len(codes))
    if numbers <= _MOST_INPUTS:
        return [np.delete(everyone, at) for at in everyone]
    bins = Scaling.learn(codes[:numbers].T.astype(float)).apply(codes[:numbers].T.astype(float))
    inputs = []
    for block in blocks(numbers, _BLOCK):
        for at, closeness in enumerate(np.abs(bins[:, block].T @ bins).round(3), block.start):
            closeness[at] = -np.inf
            inputs.append(np.append(_largest(closeness, _MOST_INPUTS), everyone[numbers:]))
    return inputs + [np.delete(everyone, at) for at in everyone[numbers:]]


def _largest(values: Floats, count: int) -> Ints:
    """Their places, from the largest down and the first of equals first, without a whole sort."""
    count = min(count, len(values))
    places = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return places[np.argsort(-values[places], kind="stable")[:count]]


def _grow(
    codes: np.ndarray,
    starts: Ints,
    inputs: Ints,
    target: Floats,
    levels: int,
    coins: Ints,
    pairs: int,
    rng: np.random.Generator,
) -> _Grown:
    known = np.flatnonzero(~np.isnan(target))
    rows = known[np.argsort(target[known], kind="stable")] if len(known) else np.zeros(1, np.int64)
    y = np.nan_to_num(target[rows])
    quantiles = y[(2 * np.arange(_RANKS) + 1) * len(y) // (2 * _RANKS)]
    members = (y if levels else np.arange(len(y)) * _RANKS // len(y)).astype(np.uint16)
    guide = y.clip(quantiles[0], quantiles[-1])
    grown = _Grown([], [], quantiles, np.zeros(len(codes)))
    for tree in range(2 * pairs):
        if levels:  # Each tree parts the levels along a random direction of their indicators.
            guide = rng.normal(size=levels)[members]
        half = (coins[rows] >> tree // 2 & 1) != tree % 2
        half |= not half.any()
        seed = int(rng.integers(1, 2**31 - 1))
        found = grow_tree(codes, starts, rows[half], inputs, guide[half], y[half], seed)
        grown.trees.append(
            found._replace(gains=np.empty(0))
        )  # They would fill a wide table's memory.
        grown.members.append(members[half])
        grown.strengths[:] += found.gains / (pairs * len(y) * guide.var() or 1.0)
    return grown


def _trends(
    cells: Floats, numbers: Numbers, relations: list[Relations], served: list[Ints]
) -> tuple[Floats, Floats, Floats]:
    """The numbers on their scale, what the relations predict or else 0, and its widening."""
    values = cells[:, : len(numbers.lows)]
    points = numbers.scaling.apply(values, np.nan)
    widening = np.ones_like(points)
    if not relations:
        return points, np.zeros_like(points), widening
    predicted = np.full_like(points, np.nan)
    for relation, own in zip(relations, served, strict=True):
        means, factors = relation.predict(cells)
        columns = relation.numbers[own]
        predicted[:, columns], widening[:, columns] = means[:, own], factors[:, own]
    trends = numbers.scaling.apply(predicted)
    # On a logarithmic scale, a prediction just past zero would lie very far out.
    trends = np.where(
        numbers.wrong_sign(predicted), trends.clip(numbers.lows, numbers.highs), trends
    )
    return points, trends, widening


def _useful_relations(
    cells: Floats, numbers: Numbers, judged: int
) -> tuple[list[Relations], list[Ints]]:
    """Sums are linear on one scale and products on another. Each number takes the better one."""
    values = cells[:, : len(numbers.lows)]
    if values.shape[1] > _WIDEST_RELATED:  # A relation would take in only the first few.
        return [], []
    standard = Scaling.learn(values)
    scalings = filter(None, [standard, log_scaling(values, standard)])
    relations = list(filter(None, (Relations.learn(cells, own, judged) for own in scalings)))
    if not relations:
        return [], []
    points = numbers.scaling.apply(values, np.nan)
    errors = [_USEFUL * typical_size(points - numbers.medians)]
    for relation in relations:
        handicap = 1 / _USEFUL if relation.scaling.soft else 1.0
        everyone = np.arange(len(relation.numbers))
        _, trends, widening = _trends(cells, numbers, [relation], [everyone])
        errors.append(np.full(len(errors[0]), np.inf))
        own = typical_size((points - trends) / widening)[relation.numbers]
        errors[-1][relation.numbers] = own * handicap
    # Between the few values of a flag or a count, a line would only add noise.
    best = np.argmin(errors, axis=0) * np.isfinite(numbers.edges[:, _FEW_VALUES - 1])
    served = [np.flatnonzero(best[own.numbers] == at) for at, own in enumerate(relations, 1)]
    used = [at for at, own in enumerate(served) if len(own)]
    return [relations[at] for at in used], [served[at] for at in used]


def typical_size(residuals: Floats) -> Floats:
    """Each column's mean absolute value, without NaN and with its top 2% drawn in."""
    sizes = np.sort(np.abs(residuals), axis=0)
    counts = np.maximum((~np.isnan(sizes)).sum(axis=0), 1)
    tops = sizes[(0.98 * (counts - 1)).astype(np.int64), np.arange(sizes.shape[1])]
    return np.nansum(np.minimum(sizes, tops), axis=0) / counts


def _strongest(strengths: Floats) -> Ints:
    order = np.array([_largest(row.round(6), _MOST_GIVEN) for row in strengths])
    top = np.take_along_axis(strengths, order, axis=1)
    return np.where((top >= 0.1) & (top >= top[:, :1] / 4) & (top[:, :1] >= 0.2), order, -1)
