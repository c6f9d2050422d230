"""A measure, totalled for each combination of the dimensions and each stretch of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tocsin._types import Floats, Ints
from tocsin.diagnosis._episode import DAY, Episode
from tocsin.errors import TocsinError
from tocsin.tables.io import TooLarge
from tocsin.tables.parsing import as_levels, as_text

DEEPEST = 3
MAX_DIMENSIONS = 12
# The combinations that occur, times the sets of up to three dimensions.
MAX_SEARCHED = 100_000_000
_MOST_STRETCHES, _FEWEST_STRETCHES = 16, 6


@dataclass(frozen=True)
class Dimension:
    """A column's levels as they are first spelled, and the level of each row or leaf."""

    name: str
    levels: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        distinct = pd.Series(values)
        same = as_levels(distinct).dictionary_encode().indices.to_numpy()
        spelled = as_text(distinct).take(np.unique(same, return_index=True)[1]).to_pylist()
        return cls(str(column.name), spelled, same.astype(np.min_scalar_type(-len(same)))[codes])


@dataclass(frozen=True)
class Stretches:
    """Stretches of the reference, and last the episode. Each has a start, an end and a length.

    Given three days, they are the same time on earlier days, and given three weeks on the same
    weekday, since a slice's share of the whole often follows the clock. `times` are the distinct
    ones, which are `regular` in a table of totals, and not in a log of events.
    """

    starts: Floats
    ends: Floats
    lengths: Floats
    times: Floats
    regular: bool
    described: str

    @classmethod
    def of(cls, episode: Episode) -> Self:
        times = np.sort(episode.times[episode.times <= episode.end], kind="stable")
        times = times[np.diff(times, prepend=np.nan) != 0]
        first, waits = int(np.searchsorted(times, episode.start)), np.diff(times)
        if first < 2:
            raise TocsinError("There is only one time before `start`, too few to compare with.")
        step = float(np.median(waits))
        regular = bool((np.abs(waits - step) < step / 5).mean() > 0.8)
        # Half a step early, so that a row that comes a little early is in the right stretch.
        start = max(times[first] - step / 2, times[first - 1 : first + 1].mean())
        start, end = (start if regular else episode.start), times[-1] + step / 2
        length, history = end - start, start - times[0] + step / 2
        lag, count, described = length, int(history / length + 1e-6), "the time just before"
        for cycle, name in ((DAY, "day"), (7 * DAY, "week")) if episode.dated else ():
            turn = math.ceil(length / cycle - 1e-6) * cycle
            if step < cycle and (turns := int(history / turn + 1e-6)) >= 3:
                lag, count, described = turn, min(turns, 7), f"the same time in earlier {name}s"
        if lag == length and count < _FEWEST_STRETCHES:
            count = min(first, _FEWEST_STRETCHES)
            lag = length = history / count
        starts = np.append(start - lag * np.arange(min(count, _MOST_STRETCHES), 0, -1), start)
        ends = np.append(np.minimum(starts[:-1] + length, start), end)
        seen = np.searchsorted(times, ends) - np.searchsorted(times, starts)
        # Where rows keep a pace, a time with no row at all is a gap in the record.
        lengths, kept = seen * step if regular else ends - starts, seen > 0
        if kept.sum() >= 3:
            return cls(starts[kept], ends[kept], lengths[kept], times, regular, described)
        # The record has a long gap before the start, so all earlier times are shared out.
        count = min(first, _FEWEST_STRETCHES)
        bounds = np.append(first * np.arange(count + 1) // count, len(times))
        edges = np.append(times, end)[bounds]
        return cls(
            edges[:-1], edges[1:], np.diff(bounds) * step, times, regular, "all earlier rows"
        )

    def holding(self, times: Floats) -> Ints:
        """The stretch of each time, or -1."""
        found = np.searchsorted(self.starts, times, "right") - 1
        return np.where(times < self.ends[found], found, -1)


@dataclass(frozen=True)
class Cube:
    """A leaf is one combination of the levels of all `dimensions`, which have a code for each."""

    dimensions: list[Dimension]
    stretches: Stretches
    rows: Ints
    leaf_of_row: Ints
    stretch_of_row: Ints

    @classmethod
    def of(cls, dimensions: Sequence[Dimension], episode: Episode) -> Self:
        stretches = Stretches.of(episode)
        stretch = stretches.holding(episode.times)
        rows = np.flatnonzero(stretch >= 0)
        leaf, leaves = combined([(one.codes[rows], len(one.levels)) for one in dimensions], True)
        sets = _sets(len(dimensions))
        if sets * leaves > MAX_SEARCHED:
            raise TooLarge(
                f"{len(dimensions)} dimensions make {leaves:,} combinations, past the limit of "
                f"{MAX_SEARCHED // sets:,} for so many. Name fewer with `by`."
            )
        example = np.empty(leaves, dtype=np.intp)
        example[leaf] = rows
        by_leaf = [Dimension(one.name, one.levels, one.codes[example]) for one in dimensions]
        return cls(by_leaf, stretches, rows, leaf, stretch[rows])

    @property
    def leaves(self) -> int:
        return len(self.dimensions[0].codes)

    @property
    def sets(self) -> int:
        return _sets(len(self.dimensions))

    def totals(self, values: Floats) -> csr_array:
        """Of a value for each row of the data, by leaf and stretch."""
        where, shape = (self.leaf_of_row, self.stretch_of_row), len(self.stretches.starts)
        return csr_array((values[self.rows], where), shape=(self.leaves, shape))


def combined(parts: Sequence[tuple[Ints, int]], compact: bool = False) -> tuple[Ints, int]:
    """One code from several, each with its number of levels. A `compact` one skips no number."""
    key, size = parts[0][0].astype(np.intp), parts[0][1]
    for codes, levels in parts[1:]:
        if size * levels > 2**62:
            key, size = _compacted(key)
        key *= levels
        key += codes
        size *= levels
    if size > 4 * len(key):
        return _compacted(key)
    if not compact:
        return key, size
    numbers = np.cumsum(np.bincount(key, minlength=size) > 0)
    return numbers[key] - 1, int(numbers[-1])


def _sets(dimensions: int) -> int:
    """How many sets of dimensions are searched."""
    return sum(math.comb(dimensions, size) for size in range(1, DEEPEST + 1))


def _compacted(key: Ints) -> tuple[Ints, int]:
    codes, distinct = pd.factorize(key)
    return codes, len(distinct)
