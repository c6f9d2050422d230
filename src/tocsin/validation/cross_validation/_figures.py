"""One detector's figures in one fold."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import Notice, collect_notices
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.model.scoring import Fitted
from tocsin.model.training import Options
from tocsin.tables.schema import Prepared
from tocsin.validation.base import RANKING_METRICS, Fold, HeldOut
from tocsin.validation.cross_validation._fold_results import LABEL_FREE_METRICS, LABEL_METRICS
from tocsin.validation.selection import Selection, Selector, select_and_train

_TOP_SHARE = 0.05
_STABILITY = ("stability", "top_overlap")


@dataclass(frozen=True)
class FoldOutcome:
    """`undefined` has the reason for each figure that is NaN. A fold that failed has an `error`."""

    figures: dict[str, Any]
    held_out: HeldOut
    undefined: dict[str, str]
    promised: float | None = None
    notices: list[Notice] = field(default_factory=list)
    error: TocsinError | None = None


@dataclass(frozen=True)
class FoldRunner:
    """Fits and tests in one fold. The columns get their roles from training rows only."""

    prepared: Prepared
    options: Options
    split: str
    selector: Selector | None

    def measure(self, detector: Detector, fold: Fold) -> FoldOutcome:
        labels = self.prepared.labels
        figures: dict[str, Any] = {"train_rows": len(fold.train), "test_rows": len(fold.test)}
        figures |= dict.fromkeys(("normal", "anomalies", "false_alarms", "caught"), math.nan)
        metrics = LABEL_FREE_METRICS if labels is None else LABEL_METRICS
        figures |= dict.fromkeys(metrics, math.nan)
        try:
            with collect_notices(mute=True) as notices:
                model, selection = self.fit(detector, fold.train)
        except TocsinError as error:
            nothing = HeldOut(np.full(len(fold.test), np.nan), np.zeros(len(fold.test), bool))
            reasons = dict.fromkeys(metrics, "no model could be fitted")
            return FoldOutcome(figures, nothing, reasons, error=error)
        with collect_notices(mute=True):
            held_out = self._test(model, fold)
            if labels is None:
                measured, undefined = self._without_labels(held_out, detector, fold)
            else:
                measured, undefined = _with_labels(held_out, labels[fold.test])
        if model.summary.likelihood and not model.summary.by:
            measured |= vars(model.summary.likelihood)
        if selection is not None:
            measured["selected"] = selection.columns
        promised = model.summary.calibration.rate
        return FoldOutcome(figures | measured, held_out, undefined, promised, notices)

    def fit(self, detector: Detector, rows: Ints) -> tuple[Fitted, Selection | None]:
        with collect_notices(mute=True):  # These notices were given for the whole table.
            training = self.options.prepare(self.prepared.frame.iloc[rows])
        return select_and_train(training, detector, self.options.missing, self.selector)

    def _test(self, model: Fitted, fold: Fold) -> HeldOut:
        return HeldOut.of(model, self.prepared, fold.test, with_history=self.split != "group")

    def _without_labels(
        self, held_out: HeldOut, detector: Detector, fold: Fold
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Stability compares models fitted on disjoint halves, as shared rows would inflate it."""
        scored, alarms = int(np.isfinite(held_out.scores).sum()), int(held_out.alarms.sum())
        figures = {"normal": scored, "false_alarms": alarms}
        if not scored:
            return figures, dict.fromkeys(LABEL_FREE_METRICS, "no row could be scored")
        shuffled = self.split == "stratified"
        halves = (fold.train[::2], fold.train[1::2]) if shuffled else np.array_split(fold.train, 2)
        measured = figures | {"alarm_rate": alarms / scored}
        try:
            scores = [self._test(self.fit(detector, half)[0], fold).scores for half in halves]
        except TocsinError:
            return measured, dict.fromkeys(_STABILITY, "half the training rows gave no model")
        pair = pd.DataFrame(np.column_stack(scores)).dropna()
        if (pair.nunique() < 2).any():
            return measured, dict.fromkeys(_STABILITY, "every row has the same score")
        top = pair.rank(method="first", ascending=False) <= math.ceil(_TOP_SHARE * len(pair))
        measured["stability"] = float(pair.corr("spearman").iloc[0, 1])
        measured["top_overlap"] = float(top.all(axis=1).sum() / top[0].sum())
        return measured, {}


def _with_labels(held_out: HeldOut, labels: Floats) -> tuple[dict[str, Any], dict[str, str]]:
    metrics = held_out.against(labels)
    (quiet, false), (missed, caught) = metrics.confusion
    known = quiet + false + missed + caught
    figures = {
        "normal": quiet + false,
        "anomalies": missed + caught,
        "false_alarms": false,
        "caught": caught,
        **{name: getattr(metrics, name) for name in (*RANKING_METRICS, "false_alarm_rate")},
        "alarm_rate": (false + caught) / known if known else math.nan,
    }
    if held_out.changed is not None and (changed := int(held_out.changed[labels == 1].sum())):
        figures["changed"] = changed
    return figures, metrics.undefined
