"""The default detector for tables: members that judge whole rows, and one that judges cells."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from tocsin._checks import require_choice
from tocsin._types import Floats
from tocsin.detectors import KNN, Cells
from tocsin.detectors.base import Cause, Detector, Rows, Tags
from tocsin.detectors.cells import amounts_scaling
from tocsin.ensembles.base import NORMALISING_ROWS, Combined, Combiner, learn_as_member
from tocsin.ensembles.default._allowance import Allowance
from tocsin.ensembles.default._blend import Blend
from tocsin.ensembles.default._whole_rows import whole_row_members

# Members learn from at most this many rows, which keeps the cost linear.
_MOST_ROWS = 50_000


class AutoEnsemble(Combined):
    """The default for tables: a weighted mean of a few members' z-scores, blended with `Cells`.

    Those members judge a row's numbers as a whole, and find groups of anomalies. `Cells` finds a
    lone wrong value, judges the categories, fills the gaps and gives the reasons.

    It builds on the outlier ensembles of Aggarwal and Sathe (2015).

    Parameters:
        training: "normal" for a clean history, where the distance to the very nearest rows tells
            most. "mixed" for data with anomalies in it, which would hide one another from that.

    >>> related = np.random.default_rng(0).normal(size=(500, 2)) @ [[1, 1], [0, 0.1]]
    >>> AutoEnsemble("normal").fit(related).predict([[1, 1], [1, -1], [9, 9]])
    array([ 1, -1, -1])
    """

    training: str = "normal"
    _: KW_ONLY
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_choice("training", self.training, ("normal", "mixed"))
        rng, mixed = self.seeded_generator(), self.tags.expects_anomalies
        self.cells_ = Cells()
        learn_as_member(self.cells_, rows, self.seeded_generator())
        rows, judge = rows.at_most(_MOST_ROWS, rng), self.cells_.judge_
        layout, self.numbers_ = judge.layout, judge.numbers_for_whole_rows
        self.amounts_ = amounts_scaling(rows.table[:, self.numbers_])
        self.members_, self.allowance_ = [], None
        if len(self.numbers_):
            self.members_, weights = whole_row_members(self._whole_rows(rows), mixed, rng)
            self.combiner_ = Combiner("mean", weights, [], 0.0)
            if layout.judged > layout.numbers:
                self.allowance_ = Allowance.learn(layout, rows, self._row_scores(rows))
        sample = rows.at_most(NORMALISING_ROWS, rng)
        cells_lead = len(self.numbers_) < len(layout.features)
        row_scores = self._row_scores(sample) if mixed and cells_lead else np.empty(0)
        self.blend_ = Blend.learn(
            row_scores, self.cells_.score_all(sample), mixed=mixed, cells_lead=cells_lead
        )

    def score_rows(self, rows: Rows) -> Floats:
        return self.blend_(self._row_scores(rows), self.cells_.score_all(rows))

    def explain(self, rows: Rows) -> list[list[Cause]] | None:
        return self.cells_.explain(rows)

    @property
    def tags(self) -> Tags:
        mixed = self.training == "mixed"
        return replace(Cells.tags, expects_anomalies=mixed, chunk_rows=KNN.tags.chunk_rows)

    def _whole_rows(self, rows: Rows) -> Rows:
        """What the members see: the numbers, with gaps filled and amounts as logarithms."""
        values = self.cells_.filled(rows, draw=self.training == "normal")
        if len(self.numbers_) < rows.width:
            values = values.take(self.numbers_, axis=1)
        return Rows(values if self.amounts_ is None else self.amounts_.apply(values), rows.ids)

    def _row_scores(self, rows: Rows) -> Floats:
        if not self.members_:
            return np.zeros(len(rows))
        scores = super().score_rows(self._whole_rows(rows))
        if self.allowance_ is not None:
            scores -= self.allowance_(self.cells_.judge_.layout, rows)
        return scores

    def _scores_by_member(self, rows: Rows) -> list[tuple[Detector, Floats]]:
        whole = super()._scores_by_member(self._whole_rows(rows))
        return [*whole, (self.cells_, self.cells_.score_all(rows))]

    def _fitted(self) -> Sequence[Detector]:
        return super()._fitted() or [self.cells_]
