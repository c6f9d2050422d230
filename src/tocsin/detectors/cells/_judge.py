"""The surprise of each cell, less what the user has said may not alarm."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.cells._keys import FEW_LEVELS
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._predictor import Prediction, Predictor
from tocsin.detectors.cells._rarity import Rarity
from tocsin.detectors.cells._sentinels import Sentinels
from tocsin.detectors.cells._sibling_law import SiblingLaw, sibling_laws
from tocsin.detectors.cells._surprise import LevelLaw, ResidualLaw, range_surprises
from tocsin.registry import part

# From this surprise on, a cell may be why the others look wrong.
SUSPECT = 4.0
_MOST_EXCUSED = 3
_PANEL_SHARE = 0.4
_NEWCOMERS_TRIED = 4_000
_HIGH = (0.9, 0.98, 0.998)
# How much further outside its column's range a value may lie if its siblings have it too.
_CONFIRMED_MARGIN = 3.0


class CodedTable(NamedTuple):
    """Rows as `Layout.read` gives them.

    `coins` is a hash of each training row's id. Its bits pick the trees that did not see the row.
    `ids` are −1 for new rows.
    """

    cells: Floats
    new: Bools
    coins: Ints
    ids: Ints

    def take(self, rows: Ints) -> "CodedTable":
        return CodedTable(self.cells[rows], self.new[rows], self.coins[rows], self.ids[rows])

    def hiding(self, hidden: Bools) -> "CodedTable":
        """`hidden` has a column for each but the entities."""
        cells, judged = self.cells.copy(), hidden.shape[1]
        cells[:, :judged][hidden] = np.nan
        return self._replace(cells=cells, new=self.new & ~hidden[:, judged - self.new.shape[1] :])


@part("cell_judge")
@dataclass(frozen=True)
class Judge:
    """No siblings vouch for a new entity, so `newcomer_excess` is taken off its surprises."""

    layout: Layout
    predictor: Predictor
    residuals: ResidualLaw
    levels: LevelLaw
    siblings: list[SiblingLaw] = field(default_factory=list)
    newcomer_excess: float = 0.0
    rarity: Rarity | None = None
    sentinels: Sentinels | None = None

    @classmethod
    def learn(cls, table: CodedTable, layout: Layout, pairs: int, rng: np.random.Generator) -> Self:
        predictor = Predictor.learn(table.cells, layout, table.coins, pairs, rng)
        seen = predictor.predict(table.cells, table.coins)
        levels = LevelLaw.learn(table.cells[:, layout.categories], table.new, seen, layout)
        residuals = ResidualLaw.learn(seen, predictor.numbers)
        rarity = Rarity.learn(levels, layout, predictor.numbers)
        return cls(layout, predictor, residuals, levels, rarity=rarity)

    def with_sentinels(self, table: CodedTable) -> Self:
        sentinels = Sentinels.learn(table.cells, self.layout, self.predictor.numbers)
        return replace(self, sentinels=sentinels)

    def with_siblings(
        self, everyone: CodedTable, sample: CodedTable, rng: np.random.Generator, *, within: bool
    ) -> Self:
        """Also judging cells by other rows of the same entity, where that predicts them better."""
        layout, numbers = self.layout, self.predictor.numbers
        seen, tried = self.predictor.predict(sample.cells, sample.coins), (sample.cells, sample.ids)
        laws = sibling_laws(everyone.cells, everyone.ids, tried, layout, numbers, seen, rng)
        judge = replace(self, siblings=laws)
        if not (keys := judge._entities):
            return judge
        if not within:  # Later rows will bring new products, whatever column names them.
            novelties = self.levels.novelties.copy()
            novelties[[key - layout.numbers for key in keys if key < layout.judged]] = 0.0
            judge = replace(judge, levels=replace(self.levels, novelties=novelties))
        sample = sample.take(rng.permutation(len(sample.ids))[:_NEWCOMERS_TRIED])
        newcomers = sample._replace(cells=sample.cells.copy())
        newcomers.cells[:, keys] = np.nan
        known, new = (
            np.quantile(judge.surprises(own).max(axis=1), _HIGH) for own in (sample, newcomers)
        )
        return replace(judge, newcomer_excess=float(np.max(new - known, initial=0)))

    @cached_property
    def _entities(self) -> list[int]:
        """The columns of many levels that tell what a number should be."""
        numbers, levels = self.layout.numbers, self.layout.levels
        keys = [law.siblings for law in self.siblings if law.siblings.columns[0] < numbers]
        parts = {at for key in keys for at in key.parts.tolist() if at >= numbers}
        return sorted(at for at in parts if len(levels[at - numbers]) > FEW_LEVELS)

    @property
    def is_panel(self) -> bool:
        """Whether the entity tells most about a row."""
        return sum(len(law.columns) for law in self.siblings) >= _PANEL_SHARE * self.layout.judged

    @property
    def numbers_for_whole_rows(self) -> Ints:
        """Without what siblings judge: a large firm lies far from the others in every year."""
        layout, left_out = self.layout, np.full(len(self.layout.features), self.is_panel)
        for law in self.siblings:
            left_out[law.siblings.columns] = True
        leaned_on = self.predictor.given[: layout.numbers][~left_out[: layout.numbers]]
        left_out[leaned_on[leaned_on >= 0]] = False
        return np.setdiff1d(layout.free_numbers, layout.features[left_out])

    def scores(self, table: CodedTable) -> Floats:
        scores = self.row_scores(self.surprises(table))
        if self.rarity is None:
            return scores
        return scores + self.rarity.scores(table.cells[:, self.layout.categories])

    def row_scores(self, surprises: Floats) -> Floats:
        """The largest surprise, plus half the second, a third of the third, and so on.

        An entity's columns often change together, so in a panel the weights are squared.
        """
        places = np.arange(surprises.shape[1], 0, -1) ** (2 if self.is_panel else 1)
        # A running sum adds in the same order for any batch.
        return (np.sort(surprises, axis=1) / places).cumsum(axis=1)[:, -1]

    def among_siblings(self, table: CodedTable) -> tuple[Floats, Bools]:
        """Each cell's surprise beside its siblings or NaN, and if it is just what they fix."""
        surprises = np.full((len(table.cells), self.layout.judged), np.nan)
        exact = np.zeros(self.layout.judged, dtype=bool)
        for law in self.siblings:
            found = law.surprises(table.cells, table.ids, self.predictor.numbers)
            surprises[:, law.siblings.columns] = found
            exact[law.siblings.columns] = [own.is_exact for own in law.columns]
        return surprises, exact & (surprises == 0)

    def given_the_rest(self, table: CodedTable, seen: Prediction) -> tuple[Floats, Bools]:
        """Each cell's surprise whatever its column's range, and whether its siblings confirm it."""
        layout, surprises = self.layout, self.residuals.surprises(seen)
        if layout.judged > layout.numbers:
            levels = self.levels.surprises(table.cells[:, layout.categories], table.new, seen)
            surprises = np.hstack([surprises, levels])
        if not self.siblings:
            return surprises, np.zeros(surprises.shape, dtype=bool)
        # Siblings know better, so they vouch for a value that is odd only among other entities.
        by_siblings, confirmed = self.among_siblings(table)
        vouched = by_siblings.clip(min=np.fmin(surprises, SUSPECT) * ~confirmed)
        return np.where(np.isnan(by_siblings), surprises, vouched), confirmed

    def surprises(self, table: CodedTable) -> Floats:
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

    def _surprises(self, table: CodedTable, seen: Prediction, outside: Floats) -> Floats:
        """`outside` is how far each number lies outside its column's range."""
        layout, numbers = self.layout, self.predictor.numbers
        surprises, confirmed = self.given_the_rest(table, seen)
        outside = np.maximum(outside - _CONFIRMED_MARGIN * confirmed[:, : layout.numbers], 0)
        measured = surprises[:, : layout.numbers] + range_surprises(outside)
        wrong_sign = numbers.wrong_sign(table.cells[:, : layout.numbers])
        measured = np.maximum(measured, wrong_sign * numbers.sign_surprises)
        in_gap = numbers.in_gap(seen.points) * numbers.gap_surprises
        if self.sentinels is not None:
            measured = np.maximum(measured, self.sentinels(table.cells[:, : layout.numbers]))
        surprises[:, : layout.numbers] = np.maximum(measured, in_gap)
        for order in {law.siblings.order for law in self.siblings if self.is_panel} - {-1}:
            # The years go on after the last that was learned.
            first, last = numbers.quantiles[order, [0, -1]]
            later = (seen.points[:, order] > last) & (seen.points[:, order] <= 2 * last - first)
            surprises[later, order] = 0.0
        if self.newcomer_excess:
            newcomers = np.isnan(table.cells[:, self._entities]).any(axis=1)
            surprises[newcomers] -= self.newcomer_excess
        return np.fmax(surprises, 0.0)

    def _counted_and_excused(self, table: CodedTable) -> tuple[Floats, Floats]:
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
            amounts, tolerated = self._expected(table, expected), layout.tolerances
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

    def _expected(self, table: CodedTable, points: Floats) -> Floats:
        """Each number as its siblings have it, or else the `points` in its own units."""
        expected = self.predictor.numbers.scaling.undo(points)
        for law in self.siblings:
            for at, column in enumerate(
                law.siblings.columns[law.siblings.columns < self.layout.numbers]
            ):
                middles = law.expected(table.cells, table.ids, at)[:, 1]
                expected[:, column] = np.where(np.isnan(middles), expected[:, column], middles)
        return expected
