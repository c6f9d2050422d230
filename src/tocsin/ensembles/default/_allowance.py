"""A level is no anomaly for being small, even if its numbers lie far from those of other levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.detectors.base import Rows
from tocsin.detectors.cells import Layout
from tocsin.registry import part

_LEAST_ROWS = 5
_QUANTILE = 0.75


@part("allowance")
@dataclass(frozen=True)
class Allowance:
    """For each level of each category, how much higher its rows usually score than all rows."""

    excesses: list[Floats]

    @classmethod
    def learn(cls, layout: Layout, rows: Rows, scores: Floats) -> Self:
        usual, excesses = np.quantile(scores, _QUANTILE), []
        categories = layout.read(rows.table)[0][:, layout.categories]
        for levels, known in zip(categories.T, layout.levels, strict=False):
            groups = pd.Series(scores).groupby(levels)
            by_chance = 2 / np.sqrt(groups.size())
            excess = groups.quantile(_QUANTILE) - usual - by_chance
            excess = excess[groups.size() >= _LEAST_ROWS].clip(lower=0)
            excesses.append(excess.reindex(range(len(known) + 1), fill_value=0.0).to_numpy())
        return cls(excesses)

    def __call__(self, layout: Layout, rows: Rows) -> Floats:
        """The largest among each row's levels."""
        places = np.nan_to_num(layout.read(rows.table)[0][:, layout.categories], nan=-1).astype(int)
        return np.max([own[at] for own, at in zip(self.excesses, places.T, strict=True)], axis=0)
