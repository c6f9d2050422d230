"""The default detector for tables: members that judge whole rows, and one that judges cells."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from tocsin._checks import require_choice
from tocsin._types import Floats, Ints
from tocsin.detectors import KNN, Cells
from tocsin.detectors.base import Cause, Detector, Rows, Scaling, Tags
from tocsin.detectors.cells import amounts_scaling
from tocsin.ensembles.base import NORMALISING_ROWS, Combined, Combiner, learn_as_member
from tocsin.ensembles.default._allowance import Allowance
from tocsin.ensembles.default._whole_rows import whole_row_members
from tocsin.registry import part

# Members learn from at most this many rows, which keeps the cost linear.
_MOST_ROWS = 50_000


@part("cell_member")
@dataclass(frozen=True)
class CellMember:
    """A score of `detector` adds `slope` for each unit, and past the `knee`, `steep` more.

    It also prepares the rows for the other members, which see only the features `numbers`.
    """

    detector: Cells
    numbers: Ints
    amounts: Scaling | None
    slope: float = 1.0
    knee: float = 0.0
    steep: float = 0.0

    def scores(self, rows: Rows) -> Floats:
        scores = self.detector._score_all(rows)
        return self.slope * scores + self.steep * np.maximum(scores - self.knee, 0.0)

    def whole_rows(self, rows: Rows, *, draw: bool) -> Rows:
        values = self.detector.filled(rows, draw=draw)
        if len(self.numbers) < rows.width:
            values = values.take(self.numbers, axis=1)
        return Rows(values if self.amounts is None else self.amounts.apply(values), rows.ids)

    def weighed(self, sample: Rows, mixed: bool) -> "CellMember":
        """Only its highest scores tell much, but they count more if others see part of a row."""
        scores = self.detector._score_all(sample)
        high, highest = np.quantile(scores, [0.97, 0.997]).tolist()
        if len(self.numbers) < len(self.detector.judge_.layout.features):
            return replace(self, slope=0.7)
        if mixed:
            return replace(self, slope=0.0, knee=high, steep=0.4)
        return replace(self, slope=0.2 / float(scores.std() or 1), knee=highest + 5, steep=0.5)


class AutoEnsemble(Combined):
    """The default for tables: a weighted mean of a few members' z-scores, plus a score of `Cells`.

    Those members judge a row's numbers as a whole, and find groups of anomalies. `Cells` finds a
    lone wrong value, judges the categories, fills the gaps and gives the reasons.

    Parameters:
        training: "normal" for a clean history, where the distance to the very nearest rows tells
            most. "mixed" for data with anomalies in it, which would hide one another from that.
    """

    training: str = "normal"
    _: KW_ONLY
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_choice("training", self.training, ("normal", "mixed"))
        rng, mixed, cells = self._rng(), self.tags.expects_anomalies, Cells()
        rows = rows.at_most(_MOST_ROWS, rng)
        learn_as_member(cells, rows, self._rng())
        layout = cells.judge_.layout
        numbers = layout.free_numbers
        self.cells_ = CellMember(cells, numbers, amounts_scaling(rows.table[:, numbers]))
        self.members_, self.allowance_ = [], None
        if not len(numbers):
            return
        whole_rows = self.cells_.whole_rows(rows, draw=not mixed)
        self.members_, weights = whole_row_members(whole_rows, mixed, rng)
        self.combiner_ = Combiner("mean", weights, [], 0.0)
        self.cells_ = self.cells_.weighed(rows.at_most(NORMALISING_ROWS, rng), mixed)
        if layout.judged > layout.numbers:
            self.allowance_ = Allowance.learn(layout, rows, super().score_rows(whole_rows))

    def score_rows(self, rows: Rows) -> Floats:
        if not self._has_cells:
            return super().score_rows(rows)
        scores = self.cells_.scores(rows)
        if self.members_:
            scores += super().score_rows(self._whole_rows(rows))
        if self.allowance_ is not None:
            scores -= self.allowance_(self.cells_.detector.judge_.layout, rows)
        return scores

    def explain(self, rows: Rows) -> list[list[Cause]] | None:
        return self.cells_.detector.explain(rows) if self._has_cells else None

    @property
    def tags(self) -> Tags:
        mixed = self.training == "mixed"
        return replace(Cells.tags, expects_anomalies=mixed, chunk_rows=KNN.tags.chunk_rows)

    @property
    def _has_cells(self) -> bool:
        """An older model file has only the members for whole rows."""
        return "cells_" in vars(self)

    def _whole_rows(self, rows: Rows) -> Rows:
        return self.cells_.whole_rows(rows, draw=self.training == "normal")

    def _scores_by_member(self, rows: Rows) -> list[tuple[Detector, Floats]]:
        if not self._has_cells:
            return super()._scores_by_member(rows)
        whole = super()._scores_by_member(self._whole_rows(rows))
        return [*whole, (self.cells_.detector, self.cells_.scores(rows))]

    def _fitted(self) -> Sequence[Detector]:
        return super()._fitted() or [self.cells_.detector]
