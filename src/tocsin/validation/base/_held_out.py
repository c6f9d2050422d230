"""Test a model on rows that it did not see, as it would meet them in service."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.metrics import PointMetrics, point_metrics
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, State, Track, score_batch
from tocsin.tables.schema import Prepared, machine_rows


@dataclass(frozen=True)
class HeldOut:
    """A model's answers on rows that it did not see. An unscored row is NaN, with no alarm."""

    scores: Floats
    alarms: Bools
    changed: Bools | None = None

    @classmethod
    def of(cls, model: Fitted, prepared: Prepared, rows: Ints, *, with_history: bool) -> Self:
        """`with_history` lets a series see the rows just before, as it would in service."""
        frame, state = prepared.frame, dict[str, Track]()
        history = max(scorer.history for scorer in model.scorers.values())

        def score(rows: Ints, state: State) -> tuple[Scored, State]:
            return score_batch(
                model, Batch.of(model.schema, frame.iloc[rows]), state, Explain.NOTHING
            )

        if with_history and history and rows[0]:
            machines = machine_rows(frame.iloc[: rows[0]], prepared.schema.by)
            recent = np.sort(np.concatenate([rows[-history:] for rows in machines.values()]))
            state |= score(recent, state)[1]
        scored, _ = score(rows, state)
        return cls(scored.scores, scored.alarms, scored.carried)

    def against(self, labels: Floats) -> PointMetrics:
        """Rows with no label are left out, and unscored rows rank last."""
        known = ~np.isnan(labels)
        scores = np.where(np.isnan(self.scores), -np.inf, self.scores)
        return point_metrics(labels[known], self.alarms[known], scores[known])
