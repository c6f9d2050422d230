"""Which columns tell what a row is about, such as a person, or a product and its size.

Rows that share a good key differ much less than two rows drawn at random.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.cells._layout import Layout

# A key serves a column if it leaves at most this share of the difference between random rows.
_STEADY = 0.65
# It fixes a column if so few of the pairs that share it disagree, outright and against chance.
_FIXED, _FIXED_OF_CHANCE = 0.04, 0.2
# For a key of one, two or three columns, the share of rows that must repeat an earlier one's.
_LEAST_COVERAGES = (0.4, 0.4, 0.8)
_SELDOM = 0.08
# Trees can tell this many levels apart by themselves.
FEW_LEVELS = 20
_FEW_VALUES = 64
_LEAST_PAIRS = 30
_MOST_KEYS, _MOST_ORDERS = 12, 6
_MOST_COLUMNS = 100


class RowKey(NamedTuple):
    """The `parts` name a group of rows, and `order` is their time within it, or −1."""

    parts: tuple[int, ...]
    order: int = -1


def key_codes(cells: Floats, parts: Ints) -> Ints:
    """A hash of the row's values in `parts`, and 0 if one is missing."""
    codes = np.zeros(len(cells), dtype=np.uint64)
    for part in parts:
        codes = pd.util.hash_array(codes ^ (cells[:, part] + 0.0).view(np.uint64)) | np.uint64(1)
    return np.where(np.isnan(cells[:, parts]).any(axis=1), 0, codes.view(np.int64))


def find_keys(cells: Floats, layout: Layout) -> dict[RowKey, list[int]]:
    """Each key with the columns that it serves best. The rows must come in random order."""
    pairs = _Pairs(cells, layout)
    distinct = pairs.distinct
    coded = sorted(range(layout.numbers, len(distinct)), key=lambda at: -distinct[at])[:_MOST_KEYS]
    numbers = sorted(range(layout.numbers), key=lambda at: distinct[at])
    numbers = [at for at in numbers if layout.measured[at] and distinct[at] > 1]
    counts = [at for at in numbers if distinct[at] <= _FEW_VALUES][: _MOST_KEYS - len(coded)]

    best: dict[int, tuple[float, RowKey]] = {}
    for part in (at for at in coded if distinct[at] > FEW_LEVELS):
        key = _with_order(pairs, part, [at for at in numbers if distinct[at] > 2])
        left, plain = pairs.compare(key).left, pairs.compare(RowKey((part,))).left
        # Unless the order is plainly a year or a round, each column must gain by it.
        gains = (left < 0.9 * plain) | (distinct[key.order] <= 2 * _FEW_VALUES)
        # With a flag that is seldom set, nearly all rows agree whatever the key.
        telling = pairs.compare(key).fixed.copy()
        telling[pairs.columns] |= pairs.by_chance[1] > _SELDOM
        for column in np.flatnonzero((left < _STEADY) & telling).tolist():
            choice = left[column], key if gains[column] else RowKey((part,))
            best[column] = min(best.get(column, choice), choice)
    chosen = {column: key for column, (_, key) in best.items()}
    for column in pairs.columns:
        if column not in chosen or not pairs.compare(chosen[column]).fixed[column]:
            chosen |= _fixing(pairs, column, coded + counts)
    keys: dict[RowKey, list[int]] = {}
    for column, key in sorted(chosen.items()):
        # A price may tell its product too, but it is the product that sets the price.
        fixed_by_it = (at for at in key.parts if at in chosen and column in chosen[at].parts)
        if not min(fixed_by_it, default=column) < layout.numbers <= column:
            keys.setdefault(key, []).append(column)
    return keys


class _Comparison(NamedTuple):
    """Of neighbouring rows that share a key, by column. A column that is in the key gets NaN."""

    left: Floats  # Their difference, as a share of that between random rows.
    unequal: Floats
    fixed: Bools
    coverage: float  # The share of rows that have such a neighbour.
    tied: float  # The share of the pairs that have the same time.


class _Pairs:
    def __init__(self, cells: Floats, layout: Layout) -> None:
        self.cells, self.distinct = cells, [len(pd.unique(column)) for column in cells.T]
        self.columns = np.flatnonzero(~layout.context)[-_MOST_COLUMNS:].tolist()
        self.ranks = pd.DataFrame(cells[:, self.columns]).rank(pct=True).to_numpy(np.float32)
        self.ranks = np.ascontiguousarray(self.ranks)
        self.is_level = np.array(self.columns) >= layout.numbers
        self.by_chance = self._differences(np.arange(1, len(cells)), np.arange(len(cells) - 1))
        self._known: dict[RowKey, _Comparison] = {}

    def compare(self, key: RowKey) -> _Comparison:
        if key not in self._known:
            self._known[key] = self._compare(key)
        return self._known[key]

    def _compare(self, key: RowKey) -> _Comparison:
        codes = key_codes(self.cells, np.array(key.parts))
        times = self.cells[:, key.order] if key.order >= 0 else np.zeros(len(codes))
        rows = np.lexsort((times, codes))
        same = (np.diff(codes[rows]) == 0) & (codes[rows[1:]] != 0)
        later, earlier = rows[1:][same], rows[:-1][same]
        sizes, unequal = self._differences(later, earlier)
        figures = np.full((3, self.cells.shape[1]), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            figures[:, self.columns] = (
                sizes / self.by_chance[0],
                unequal,
                unequal / self.by_chance[1],
            )
        figures[:, [*key.parts, *[key.order] * (key.order >= 0)]] = np.nan
        fixed = (figures[1] < _FIXED) & (figures[2] < _FIXED_OF_CHANCE)
        tied = (times[later] == times[earlier]).sum() / max(len(later), 1)
        return _Comparison(figures[0], figures[1], fixed, len(later) / len(codes), tied)

    def _differences(self, later: Ints, earlier: Ints) -> tuple[Floats, Floats]:
        """The mean difference, in ranks for a number, and the share of pairs that are unequal."""
        steps = np.abs(self.ranks[later] - self.ranks[earlier])
        counts = (steps >= 0).sum(axis=0).astype(float)
        counts[counts < _LEAST_PAIRS] = np.nan
        unequal = (steps > 0).sum(axis=0) / counts
        return np.where(self.is_level, unequal, np.nansum(steps, axis=0) / counts), unequal


def _with_order(pairs: _Pairs, part: int, numbers: list[int]) -> RowKey:
    """The key, with the number that best puts its rows in sequence, such as a year, if any does."""
    plain = pairs.compare(RowKey((part,)))
    if not (plain.left < _STEADY).any():
        return RowKey((part,))
    varying = [at for at in numbers if plain.unequal[at] > 0.8]
    # An age would do as well as the year, but then the age could not be checked.
    shared = [at for at in varying if plain.left[at] > _STEADY]
    others = [at for at in varying if at not in shared and pairs.distinct[at] <= 2 * _FEW_VALUES]
    gains = {-1: 0.05}
    for order in (shared + others)[:_MOST_ORDERS]:
        ordered = pairs.compare(RowKey((part,), order))
        steady = (ordered.left < _STEADY) & (plain.left > 0)
        steady[shared] &= order in shared
        if pairs.distinct[order] > 2 * _FEW_VALUES:  # Any measurement sorts those related to it.
            steady &= plain.left < _STEADY
        if ordered.tied < 0.3 and steady.any():
            gain = (plain.left - ordered.left)[steady].sum() / (plain.left[steady].sum() + 0.3)
            gains[order] = gain * np.clip(plain.left[order], 0.7, 1) ** 2
    return RowKey((part,), max(gains, key=gains.__getitem__))


def _fixing(pairs: _Pairs, column: int, candidates: list[int]) -> dict[int, RowKey]:
    """Add columns to the most promising keys, until one of them fixes `column` or none helps."""
    beam = {tuple[int, ...](): pairs.by_chance[1][pairs.columns.index(column)]}
    for least in _LEAST_COVERAGES:
        better = {}
        for parts, unequal in beam.items():
            for at in set(candidates) - {*parts, column}:
                found = pairs.compare(key := RowKey(tuple(sorted((*parts, at)))))
                if found.coverage > least and found.unequal[column] < 0.9 * unequal:
                    better[key] = found
        # Of two keys that do as well, that with fewer groups will know more new rows.
        costs = {key: own.unequal[column] - own.coverage / 50 for key, own in better.items()}
        ranked = sorted(better, key=lambda key: (costs[key], key))[:2]
        if ranked and better[ranked[0]].fixed[column]:
            return {column: ranked[0]}
        beam = {key.parts: better[key].unequal[column] for key in ranked}
    return {}
