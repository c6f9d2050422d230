"""The surprise of each cell, less what the user has said may not alarm."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._predictor import Prediction, Predictor
from tocsin.detectors.cells._surprise import LevelLaw, ResidualLaw, range_surprises
from tocsin.registry import part

# From this surprise on, a cell may be why the others look wrong.
SUSPECT = 4.0
_MOST_EXCUSED = 3


class Table(NamedTuple):
    """Rows as `Layout.read` gives them.

    `coins` is a hash of each training row's id. Its bits pick the trees that did not see the row.
    """

    cells: Floats
    new: Bools
    coins: Ints

    def take(self, rows: Ints) -> "Table":
        return Table(self.cells[rows], self.new[rows], self.coins[rows])

    def hiding(self, hidden: Bools) -> "Table":
        """`hidden` has a column for each but the entities."""
        cells, judged = self.cells.copy(), hidden.shape[1]
        cells[:, :judged][hidden] = np.nan
        return Table(cells, self.new & ~hidden[:, judged - self.new.shape[1] :], self.coins)


@part("cell_judge")
@dataclass(frozen=True)
class Judge:
    layout: Layout
    predictor: Predictor
    residuals: ResidualLaw
    levels: LevelLaw

    @classmethod
    def learn(cls, table: Table, layout: Layout, pairs: int, rng: np.random.Generator) -> Self:
        predictor = Predictor.learn(table.cells, layout, table.coins, pairs, rng)
        seen = predictor.predict(table.cells, table.coins)
        levels = LevelLaw.learn(table.cells[:, layout.categories], table.new, seen, layout)
        return cls(layout, predictor, ResidualLaw.learn(seen, predictor.numbers), levels)

    def surprises(self, table: Table) -> Floats:
        """One for each number and category, and 0 for a cell that is missing or excused.

        An excused cell makes related ones look wrong, so they are judged again without it.
        """
        if not self.layout.constrained:
            seen = self.predictor.predict(table.cells, table.coins)
            return self._surprises(table, seen, self.predictor.numbers.distances(seen.points))
        counted, excused = self._counted_and_excused(table)
        least, rows = counted, np.arange(len(counted))
        hidden = np.zeros(least.shape, dtype=bool)
        for _ in range(_MOST_EXCUSED):
            worst = counted.max(axis=1)
            again = (worst > SUSPECT) & (excused.max(axis=1) > worst - SUSPECT)
            rows = rows[again]
            if not len(rows):
                break
            hidden[rows, excused[again].argmax(axis=1)] = True
            counted, excused = self._counted_and_excused(table.take(rows).hiding(hidden[rows]))
            least[rows] = np.minimum(least[rows], counted)
        return least

    def _surprises(self, table: Table, seen: Prediction, outside: Floats) -> Floats:
        """`outside` is how far each number lies outside its column's range."""
        layout, numbers = self.layout, self.predictor.numbers
        surprises = self.residuals.surprises(seen) + range_surprises(outside)
        wrong_sign = numbers.wrong_sign(table.cells[:, : layout.numbers])
        surprises = np.maximum(surprises, wrong_sign * numbers.sign_surprises)
        surprises = np.maximum(surprises, numbers.in_gap(seen.points) * numbers.gap_surprises)
        if layout.judged > layout.numbers:
            levels = self.levels.surprises(table.cells[:, layout.categories], table.new, seen)
            surprises = np.hstack([surprises, levels])
        return np.fmax(surprises, 0.0)

    def _counted_and_excused(self, table: Table) -> tuple[Floats, Floats]:
        """The surprises of the cells that may alarm, and those of the others."""
        layout, numbers = self.layout, self.predictor.numbers
        seen = self.predictor.predict(table.cells, table.coins)
        outside, expected = numbers.distances(seen.points), seen.centres
        far_context = (outside > 0) & layout.context[: layout.numbers]
        if layout.context.any():  # A new set point may take the other numbers out of their range.
            outside = np.minimum(outside, np.abs(seen.points - expected) / numbers.widths)
        else:  # Numbers that left their range together each look right beside the others.
            expected = expected.clip(numbers.lows, numbers.highs)
        surprises = self._surprises(table, seen, outside)
        with np.errstate(over="ignore", invalid="ignore"):
            amounts, tolerated = numbers.scaling.undo(expected), layout.tolerances
            if layout.relative is not None:
                tolerated = np.where(layout.relative, tolerated * abs(amounts), tolerated)
            departures = table.cells[:, : layout.numbers] - amounts
            allowed = (departures * layout.directions < 0) | (abs(departures) < tolerated)
        # Context is trusted over the other cells, except where it is itself out of range.
        surprises[:, layout.context], excused = 0.0, np.zeros_like(surprises)
        excused[:, : layout.numbers] = np.where(allowed, surprises[:, : layout.numbers], 0.0)
        counted = surprises - excused
        excused[:, : layout.numbers][far_context] = np.inf
        return counted, excused


def row_scores(surprises: Floats) -> Floats:
    """The largest surprise, plus half the second, a third of the third, and so on."""
    weighted = np.sort(surprises, axis=1) / np.arange(surprises.shape[1], 0, -1)
    return weighted.cumsum(axis=1)[:, -1]  # A running sum adds in the same order for any batch.
