"""Count a run's results, chunk by chunk, in constant memory."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin._types import Floats, Ints
from tocsin.calibration import Recent
from tocsin.model.summary._drift import Watch, drift_lines, drift_summary
from tocsin.model.summary._model import Summary, model_lines, percent, promise_lines

if TYPE_CHECKING:
    from tocsin.model._model import Model

_MOST_LISTED = 5


class Count(NamedTuple):
    """What a tally holds, without its model, so that a worker can send it back."""

    counts: Counter[str]
    top: list[dict[str, Any]]
    confusion: Ints | None
    recent: dict[str, Recent]


class Tally:
    def __init__(self, model: "Model") -> None:
        self._model = model
        self._counts = Counter(rows=0, alarms=0, partial=0, unscored=0)
        self._top: list[dict[str, Any]] = []
        self._confusion: Ints | None = None
        self._watch = Watch()
        # `detect` judges the very rows it learned from, which cannot have drifted.
        self._watching = any(scorer.reference for scorer in model._scorers.values())

    @property
    def rows(self) -> int:
        return self._counts["rows"]

    def add(
        self,
        frame: pd.DataFrame,
        result: pd.DataFrame,
        labels: Floats | None = None,
        values: Floats | None = None,
    ) -> None:
        """`frame` is the bound input that gave `result`, and `values` its features, if at hand."""
        alarms, scores = np.flatnonzero(result["alarm"]), result["score"].to_numpy()
        p_values, clock = result["p_value"].to_numpy(), self._model._schema.with_role("clock")
        by = self._model._schema.with_role("machine")
        for at in alarms[np.lexsort((-scores[alarms], p_values[alarms]))[:_MOST_LISTED]].tolist():
            self._top.append({
                "row": self._counts["rows"] + at + 1,
                "time": str(frame[clock].iloc[at]) if clock in frame else None,
                **({"machine": str(frame[by].iloc[at])} if by else {}),
                "score": float(scores[at]),
                "p_value": float(p_values[at]),
                "reason": result["reason"].iloc[at],
            })  # fmt: skip
        self._top = _strangest(self._top)
        self._counts.update(
            rows=len(result),
            alarms=len(alarms),
            partial=int((result["status"].array == "partial").sum()),
            unscored=int(np.isnan(scores).sum()),
        )
        if labels is not None:
            outcomes = (2 * labels + result["alarm"].to_numpy())[~np.isnan(labels)]
            self._add_confusion(np.bincount(outcomes.astype(int), minlength=4).reshape(2, 2))
        if self._watching:
            self._watch.add(self._model, frame, result, values)

    def count(self) -> Count:
        return Count(self._counts, self._top, self._confusion, self._watch.recent())

    def extend(self, later: Count, file: str | None = None) -> None:
        """Add the rows that follow. Their row numbers stay those within their own `file`."""
        named = [top | {"file": file} if file else top for top in later.top]
        self._top = _strangest(self._top + named)
        self._counts.update(later.counts)
        if later.confusion is not None:
            self._add_confusion(later.confusion)
        self._watch.extend(later.recent)

    def summary(self, notices: list[str]) -> Summary:
        scored = self._counts["rows"] - self._counts["unscored"]
        model = {key: own for key, own in self._model._summary.items() if key != "machines"}
        summary = {
            **self._counts,
            "alarm_rate": self._counts["alarms"] / scored if scored else None,
            "top_alarms": self._top,
            "model": model,
            "notices": list(notices),
        }
        if machines := self._model._summary["machines"]:
            summary["thresholds"] = {
                name: own["calibration"]["threshold"] for name, own in machines.items()
            }
        if self._confusion is not None:
            summary["labels"] = {"confusion": self._confusion.tolist()}
        if self._watching:
            summary["drift"] = drift_summary(self._model, self._watch.recent())
        return summary

    def _add_confusion(self, confusion: Ints) -> None:
        self._confusion = confusion if self._confusion is None else self._confusion + confusion


def _strangest(alarms: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(alarms, key=lambda top: (top["p_value"], -top["score"]))[:_MOST_LISTED]


def describe_run(summary: Summary, *, with_model: bool) -> str:
    return "\n".join(f"{title:<13}{text}" for title, text in _run_lines(summary, with_model))


def _run_lines(summary: Summary, with_model: bool) -> Iterator[tuple[str, str]]:
    model = summary["model"]
    share = f" ({percent(summary['alarm_rate'])})" if summary["alarms"] else ""
    events = f", in {counted(summary['events'], 'event')}" if summary.get("events") else ""
    yield "Alarms", f"{summary['alarms']:,} of {counted(summary['rows'], 'row')}{share}{events}"
    if summary["partial"] or summary["unscored"]:
        yield "Incomplete", f"{summary['partial']:,} partial, {summary['unscored']:,} unscored"
    yield from model_lines(model) if with_model else promise_lines(model)
    if drift := summary.get("drift"):
        yield from drift_lines(drift)
    if labels := summary.get("labels"):
        (clear, false), (missed, found) = labels["confusion"]
        text = f"{found:,} of {found + missed:,} anomalies found"
        text += f"; {false:,} of {false + clear:,} normal rows alarmed"
        yield "Labels", text + (f"; AU-ROC {labels['auroc']:.4f}" if labels.get("auroc") else "")
    for place, top in enumerate(summary["top_alarms"]):
        where = top["time"] or f"row {top['row']:,}"
        where += f" on {top['machine']!r}" if "machine" in top else ""
        where += f" in {top['file']}" if "file" in top else ""
        yield "" if place else "Strangest", f"{where}: {top['reason']}"
