"""From a table's features to one number or level for each column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.registry import part

_NEW = 0.0  # The first feature of a level or an entity that the schema does not know.
_MOST_FOR_TREES = 10_000  # To the trees, the entities after the commonest are unknown.


@part("cell_layout")
@dataclass(frozen=True)
class Layout:
    """The columns' `features`: first the numbers, then the categories, then the entities.

    `levels` has the sorted values of each category and entity. A level is its place among them.
    The numbers have `directions` and `tolerances`, and are `measured` unless part of a date. All
    but the entities may be `context`.
    """

    features: Ints
    levels: list[Floats]
    entities: int
    context: Bools
    directions: Ints
    tolerances: Floats
    measured: Bools
    relative: Bools | None = None  # Which tolerances are shares of the expected value.

    @classmethod
    def learn(cls, rows: Rows) -> Self:
        given = rows.constraints
        kinds = np.array(given.kinds or ["number"] * rows.width)
        coded = [np.flatnonzero(kinds == kind) for kind in ("level", "entity")]
        numbers = np.flatnonzero(~np.isin(kinds, ("level", "entity", "indicator")))
        levels = [np.sort(pd.unique(column)) for column in rows.table[:, np.concatenate(coded)].T]
        known = [own[np.isfinite(own) & (own != _NEW)] for own in levels]
        return cls(
            np.concatenate([numbers, *coded]), known, len(coded[1]),
            given.context[np.append(numbers, coded[0])], given.direction[numbers],
            given.tolerance[numbers], kinds[numbers] == "number",
            None if given.relative is None else given.relative[numbers],
        )  # fmt: skip

    @property
    def numbers(self) -> int:
        return len(self.features) - len(self.levels)

    @property
    def judged(self) -> int:
        """How many columns are not entities."""
        return len(self.features) - self.entities

    @property
    def categories(self) -> slice:
        return slice(self.numbers, self.judged)

    @property
    def free_numbers(self) -> Ints:
        """The features that can be judged with no regard to context, direction or tolerance."""
        free = (self.directions == 0) & (self.tolerances == 0) & ~self.context.any()
        return self.features[: self.numbers][free & self.measured]

    @cached_property
    def constrained(self) -> bool:
        return bool(self.context.any() or self.directions.any() or self.tolerances.any())

    @property
    def starts(self) -> Ints:
        """Where each column begins in a list of all levels, with one more each for unknown."""
        sizes = [min(len(own), _MOST_FOR_TREES) + 1 for own in self.levels]
        return np.cumsum([0] * (1 + self.numbers) + sizes)

    def read(self, values: Floats) -> tuple[Floats, Bools]:
        """The cells, with NaN for what is missing or unknown, and which levels are new."""
        cells = values.take(self.features, axis=1)
        new = cells[:, self.categories] == _NEW
        for at, known in enumerate(self.levels, self.numbers):
            places = known.searchsorted(cells[:, at])
            cells[:, at] = np.where(
                np.append(known, np.nan)[places] == cells[:, at], places, np.nan
            )
        return cells, new
