"""The other rows of a row's own entity: the same person's nearest years, or the same product."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.cells._keys import RowKey, key_codes
from tocsin.registry import part

_REACH = 4  # Siblings on each side of a row.
_WINDOW = 2 * _REACH + 1
_MOST_ROWS = 200_000  # Past this, long records are thinned.


class Nearby(NamedTuple):
    """For each row (down), its siblings (across), the nearest in time first."""

    places: Ints  # In the arrays of `Siblings`, or −1.
    lags: Floats  # The row's time less the sibling's.
    one_sided: Bools
    remoteness: Floats  # How many usual steps away the nearest sibling is, and at least 1.

    def take(self, rows: Ints) -> "Nearby":
        return Nearby._make(own[rows] for own in self)


@part("cell_siblings")
@dataclass(frozen=True)
class Siblings:
    """Training rows, sorted by the `codes` of their values in `parts`, then by their `times`.

    `order` is the column of the times, or −1, and `step` the usual time between an entity's rows.
    `values` has the `columns` that these siblings predict, and `drifts` by how much each nearly
    always changes in a unit of time, as an age does.
    """

    parts: Ints
    order: int
    columns: Ints
    codes: Ints
    times: Floats
    ids: Ints
    values: Floats
    step: float
    drifts: Floats

    def __post_init__(self) -> None:
        rows = {len(self.codes), len(self.times), len(self.ids), len(self.values)}
        if len(rows) > 1 or not self.values.shape[1:] == self.columns.shape == self.drifts.shape:
            raise ValueError("the siblings' arrays differ in shape")

    @classmethod
    def learn(cls, cells: Floats, ids: Ints, key: RowKey, columns: Ints, numbers: int) -> Self:
        parts = np.array(key.parts)
        codes = key_codes(cells, parts)
        times = cells[:, key.order] if key.order >= 0 else np.zeros(len(cells))
        rows = np.lexsort((times, codes) if key.order >= 0 else (codes,))
        rows = rows[(codes[rows] != 0) & ~np.isnan(times[rows])]
        codes, times, ids, values = codes[rows], times[rows], ids[rows], cells[:, columns][rows]
        starts = np.flatnonzero(np.diff(codes, prepend=0))
        sizes = np.diff(starts, append=len(rows))
        most = _WINDOW if key.order < 0 else max(_WINDOW, _MOST_ROWS // len(starts))
        if key.order < 0:  # A large group is kept as quantiles, which a stray value does not reach.
            large = np.flatnonzero(np.repeat(sizes > most, sizes))
            for column in values.T:
                column[large] = column[large][np.lexsort((column[large], codes[large]))]
            ids[large] = -1
        kept = _thinned(starts, sizes, most)
        codes, times, ids, values = codes[kept], times[kept], ids[kept], values[kept]
        apart = (np.diff(codes) == 0) & (np.diff(times) > 0)
        waits = np.diff(times)[apart]
        slopes = np.diff(values, axis=0)[apart] / waits[:, None]
        drifts = np.nan_to_num(medians(slopes.T))
        drifts *= 2 * np.isclose(slopes, drifts, atol=0).sum(axis=0) > (slopes == slopes).sum(
            axis=0
        )
        step = float(np.median(waits)) if len(waits) else 1.0
        return cls(
            parts, key.order, columns, codes, times, ids, values, step, drifts * (columns < numbers)
        )

    def only(self, kept: Ints) -> Self:
        """With those of its columns."""
        return replace(
            self, columns=self.columns[kept], values=self.values[:, kept], drifts=self.drifts[kept]
        )

    def confirm(self, cells: Floats) -> Bools:
        """Which rows have just the values that all of several rows of their entity have."""
        entity = self._entity(cells)
        return (cells[:, self.columns] == self._unanimous[entity]).sum(axis=1) == len(self.columns)

    def near(self, cells: Floats, ids: Ints) -> Nearby:
        """A training row is never its own sibling. A row with no time is taken for the latest."""
        (_, starts, moments, positions), entity = self._index, self._entity(cells)
        first, last = starts[entity], starts[entity + 1]
        if self.order < 0:
            places = first[:, None] + np.arange(_WINDOW)
        else:
            times, base = cells[:, self.order], entity * (len(moments) + 1)
            low = positions.searchsorted(base + moments.searchsorted(times))
            high = positions.searchsorted(base + moments.searchsorted(times, "right"))
            places = (low + high)[:, None] // 2 + np.arange(-_REACH, _REACH + 1)
        places = np.where((places >= first[:, None]) & (places < last[:, None]), places, -1)
        places[(self.ids[places] == ids[:, None]) & (ids[:, None] >= 0)] = -1
        if self.order < 0:
            no = np.zeros(len(cells), dtype=bool)
            return Nearby(places, np.zeros(places.shape), no, np.ones(len(cells)))
        with np.errstate(over="ignore"):
            lags = (times[:, None] - self.times[places]).clip(-1e150, 1e150)
        lags[places < 0] = np.nan
        nearest = np.argsort(np.abs(lags), axis=1, kind="stable")
        places, lags = np.take_along_axis(places, nearest, 1), np.take_along_axis(lags, nearest, 1)
        one_sided = np.minimum((lags >= 0).sum(axis=1), (lags <= 0).sum(axis=1)) == 0
        # With no time, a drifting number is unknown, and the others may have had long to change.
        remoteness = np.nan_to_num(np.abs(lags[:, 0]) / self.step, nan=_WINDOW).clip(min=1)
        return Nearby(places, lags, one_sided, remoteness)

    def suggested(self, near: Nearby, at: int) -> Floats:
        """What each sibling makes of a row's value in the column at `at`, or NaN."""
        values = np.where(near.places >= 0, self.values[near.places, at], np.nan)
        return values + self.drifts[at] * near.lags if self.drifts[at] else values

    def _entity(self, cells: Floats) -> Ints:
        """Each row's place among the entities, or −1, whose span of rows is empty."""
        entities, codes = self._index[0], key_codes(cells, self.parts)
        places = entities.searchsorted(codes).clip(max=len(entities) - 1)
        return np.where(entities[places] == codes, places, -1)

    @cached_property
    def _unanimous(self) -> Floats:
        starts = self._index[1]
        low, high = (own.reduceat(self.values, starts[:-1]) for own in (np.minimum, np.maximum))
        values = np.where(
            (low == high) & (np.diff(starts) > 1)[:, None] & (self.drifts == 0), low, np.nan
        )
        return np.vstack([values, np.full(len(self.columns), np.nan)])

    @cached_property
    def _index(self) -> tuple[Ints, Ints, Floats, Ints]:
        """The distinct codes and their starts, the distinct times, and one rising number a row."""
        entities, starts, entity = np.unique(self.codes, return_index=True, return_inverse=True)
        moments, moment = np.unique(self.times, return_inverse=True)
        return (
            entities,
            np.append(starts, len(entity)),
            moments,
            entity * (len(moments) + 1) + moment,
        )


def medians(values: Floats) -> Floats:
    """Of each row, without NaN. Of two middle values it takes the mean."""
    if not values.shape[1]:
        return np.full(len(values), np.nan)
    ordered, counts = np.sort(values, axis=1), np.count_nonzero(values == values, axis=1)
    rows = np.arange(len(values))
    return ordered[rows, (counts - 1) // 2] / 2 + ordered[rows, counts // 2] / 2


def _thinned(starts: Ints, sizes: Ints, most: int) -> Ints:
    """All rows of a small group, and `most` of a large one, evenly spaced between its two ends."""
    counts = np.minimum(sizes, most)
    starts, sizes, firsts = (
        np.repeat(own, counts) for own in (starts, sizes, counts.cumsum() - counts)
    )
    places = np.arange(len(starts)) - firsts
    return starts + np.where(sizes > most, 1 + (sizes - 2) * (2 * places + 1) // (2 * most), places)
