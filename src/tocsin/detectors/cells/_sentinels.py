"""A value such as an age of 999 that a small group shares, far from the rest of its column.

Such rows vouch for one another everywhere else, and stretch the column's range over themselves.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._numbers import Numbers
from tocsin.detectors.cells._surprise import range_surprises
from tocsin.registry import part

_LEAST_ROWS, _MOST_SHARE = 5, 0.04
_LEAST_VALUES = 20  # Among fewer, any value is shared.
_LEAST_GAP = 0.12  # As a share of the range of the other values.
_BASE = 3.0
_CODE = re.compile(r"0|-1|-?9{2,}(\.9+)?")


@part("cell_sentinels")
@dataclass(frozen=True)
class Sentinels:
    """For each number (across), a low and a high one of these `values`, or NaN."""

    values: Floats
    surprises: Floats

    @classmethod
    def learn(cls, cells: Floats, layout: Layout, numbers: Numbers) -> Self | None:
        values, surprises = np.full((2, layout.numbers), np.nan), np.zeros((2, layout.numbers))
        points = numbers.scaling.apply(cells[:, : layout.numbers], np.nan)
        for at in np.flatnonzero(layout.measured & np.isfinite(numbers.edges[:, _LEAST_VALUES])):
            for side, sign in enumerate((-1, 1)):
                point, surprise = _apart_at_the_top(sign * points[:, at])
                if not (group := sign * points[:, at] == point).any():
                    continue
                value = cells[group, at][0]
                # A flat fee is as far from the other prices, and goes with a level of its own.
                if _CODE.fullmatch(f"{value:.12g}") or not _is_a_level(group, cells, layout):
                    values[side, at], surprises[side, at] = value, surprise
        return cls(values, surprises) if surprises.any() else None

    def __call__(self, numbers: Floats) -> Floats:
        return ((numbers[:, None] == self.values) * self.surprises).max(axis=1)


def _apart_at_the_top(points: Floats) -> tuple[float, float]:
    """The shared value beyond a gap, and its surprise. NaN if there is none."""
    points = np.sort(points[~np.isnan(points)])
    top = points[-1 - int(_MOST_SHARE * len(points)) :]
    distinct, counts = np.unique(top, return_counts=True)
    point, count = distinct[counts.argmax()], counts.max()
    if count < _LEAST_ROWS or point == top[0]:
        return np.nan, 0.0
    rest = points[points != point]
    low, high = rest[len(rest) // 100], rest[-1 - min(count // 4, len(rest) // 100)]
    if not point - high > _LEAST_GAP * (high - low) > 0:
        return np.nan, 0.0
    far = range_surprises(np.array([5 * (point - high) / (high - low)]))[0]
    return point, _BASE + 2 * np.log(len(points) / count) + far


def _is_a_level(group: np.ndarray, cells: Floats, layout: Layout) -> bool:
    """Whether most of the group is in levels that seldom have another value."""
    shares = (
        pd.Series(group).groupby(levels).transform("mean")[group]
        for levels in cells[:, layout.categories].T
    )
    return any(own.median() > 0.8 for own in shares)
