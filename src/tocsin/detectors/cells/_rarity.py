"""Rows whose levels are rare in several columns at once. A group of them predicts itself."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._numbers import Numbers
from tocsin.detectors.cells._surprise import LevelLaw
from tocsin.registry import part

_MARGIN = 1.0
_WEIGHT_WITHOUT_NUMBERS = 0.7


@part("cell_rarity")
@dataclass(frozen=True)
class Rarity:
    """`excesses` has, from `starts`, minus the log share of each level, less its column's mean.

    One small level is no anomaly, so a row's rarest does not count. In a table of categories there
    is little else to go by, and all of them add to the score by `weight`.
    """

    starts: Ints
    excesses: Floats
    weight: float

    @classmethod
    def learn(cls, law: LevelLaw, layout: Layout, numbers: Numbers) -> Self | None:
        judged = ~layout.context[layout.categories]
        if judged.sum() < 2:
            return None
        excesses = []
        for counts, counted in zip(np.split(law.counts, law.starts[1:]), judged, strict=True):
            logs = -np.log(counts / counts.sum())
            excesses.append((logs - np.average(logs, weights=counts)) * counted)
        amounts = np.isfinite(numbers.edges[:, 1]).sum()  # A flag is as good as a category.
        weight = _WEIGHT_WITHOUT_NUMBERS * (judged.sum() / (judged.sum() + amounts)) ** 8
        return cls(law.starts, np.concatenate(excesses), float(weight))

    def of_cells(self, levels: Floats) -> Floats:
        """0 for a level that is missing or new."""
        excesses = self.excesses[self.starts + np.nan_to_num(levels).astype(np.int64)]
        return np.where(np.isnan(levels), 0.0, excesses)

    def scores(self, levels: Floats) -> Floats:
        excesses = np.sort(self.of_cells(levels), axis=1)
        terms = self.weight * excesses
        terms[:, :-1] += np.maximum(excesses[:, :-1] - _MARGIN, 0)
        return terms.cumsum(axis=1)[:, -1]
