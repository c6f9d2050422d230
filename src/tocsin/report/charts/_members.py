"""An ensemble beside its members."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted
from tocsin._types import Floats
from tocsin.metrics import auroc
from tocsin.model.scoring import Fitted
from tocsin.report.charts._comparisons import bars
from tocsin.report.charts._reduction import Sample
from tocsin.report.layout import BLUE, GREY, Card

_SAMPLED_ROWS = 1_000
_MOST_BARS = 12


class Members:
    """Samples the rows of each class, for the members of a table's ensemble to score at the end."""

    def __init__(self, model: Fitted) -> None:
        self._schema, self._scorer = model.schema, model.only
        width = len(self._schema.features)
        self._normal, self._anomalous = Sample(width, _SAMPLED_ROWS), Sample(width, _SAMPLED_ROWS)

    @classmethod
    def of(cls, model: Fitted | None) -> "Members | None":
        if model is None or len(model.scorers) > 1 or model.only.detector.tags.series:
            return None
        return cls(model) if hasattr(model.only.detector, "member_scores") else None

    def add(self, frame: pd.DataFrame, labels: Floats | None = None) -> None:
        with collect_notices(mute=True):  # Scoring has told of any unreadable cell.
            values = self._schema.encode(frame)
        self._normal.add(values if labels is None else values[labels == 0])
        if labels is not None:
            self._anomalous.add(values[labels == 1])

    def panels(self) -> Iterator[Card]:
        rows = np.vstack([self._normal.rows, self._anomalous.rows])
        if len(rows) < 3:
            return
        detector: Any = self._scorer.detector
        if self._scorer.expectations:
            rows = self._scorer.expectations.fill(rows)
        members, whole = detector.member_scores(rows), pd.Series(detector.anomaly_score(rows))
        labels = np.arange(len(rows)) >= len(self._normal.rows)
        if labels.any() and not labels.all():
            merits = members.apply(lambda scores: auroc(labels, scores))
            lead = pd.Series({"The ensemble": auroc(labels, whole)})
            measure = "AU-ROC"
            caption = (
                "How well each ranks anomalous rows above normal ones; 0.5 is chance. The ensemble "
                f"matches or beats {(merits <= lead.iloc[0]).sum():,} of the {len(merits):,}."
            )
        else:
            with np.errstate(invalid="ignore", divide="ignore"):
                merits = members.rank().corrwith(whole.rank()).fillna(0)
            lead, measure = merits.iloc[:0], "Rank correlation with the ensemble"
            caption = "Near 1, a member orders the rows as the ensemble does."
        merits = merits.sort_values(ascending=False, kind="stable")
        if len(merits) > _MOST_BARS:
            merits = merits.iloc[np.linspace(0, len(merits) - 1, _MOST_BARS).round().astype(int)]
            caption += " These span the members from first to last."
        shown = pd.concat([lead, merits])
        figure = bars(
            shown, [f"{value:.3f}" for value in shown], title=measure,
            colours=[BLUE] * len(lead) + [GREY if len(lead) else BLUE] * len(merits),
            guide=0.5 if len(lead) else None, range=[-1 if shown.min() < 0 else 0, 1],
        )  # fmt: skip
        caption += f" Measured on {counted(len(rows), 'row')}."
        yield Card("members", "Members against their ensemble", caption, figure)
