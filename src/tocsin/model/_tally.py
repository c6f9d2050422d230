"""Count a run's results, chunk by chunk, in constant memory."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin.model._summary import Summary, model_lines, percent, promise_lines

if TYPE_CHECKING:
    from tocsin.model._model import Model

_MOST_LISTED = 5


class Tally:
    def __init__(self, model: "Model") -> None:
        self._model = model
        self._counts = Counter(rows=0, alarms=0, partial=0, unscored=0)
        self._top: list[dict[str, Any]] = []

    def add(self, frame: pd.DataFrame, result: pd.DataFrame) -> None:
        """`frame` is the bound input that gave `result`."""
        alarms, scores = np.flatnonzero(result["alarm"]), result["score"].to_numpy()
        p_values, clock = result["p_value"].to_numpy(), self._model._schema.with_role("clock")
        for at in alarms[np.lexsort((-scores[alarms], p_values[alarms]))[:_MOST_LISTED]].tolist():
            self._top.append({
                "row": self._counts["rows"] + at + 1,
                "time": str(frame[clock].iloc[at]) if clock in frame else None,
                "score": float(scores[at]),
                "p_value": float(p_values[at]),
                "reason": result["reason"].iloc[at],
            })  # fmt: skip
        self._top = sorted(self._top, key=lambda top: (top["p_value"], -top["score"]))[
            :_MOST_LISTED
        ]
        self._counts.update(
            rows=len(result),
            alarms=len(alarms),
            partial=int((result["status"].array == "partial").sum()),
            unscored=int(np.isnan(scores).sum()),
        )

    def summary(self, notices: list[str]) -> Summary:
        scored = self._counts["rows"] - self._counts["unscored"]
        model = {key: own for key, own in self._model._summary.items() if key != "machines"}
        return {
            **self._counts,
            "alarm_rate": self._counts["alarms"] / scored if scored else None,
            "top_alarms": self._top,
            "model": model,
            "notices": list(notices),
        }


def describe_run(summary: Summary, *, with_model: bool) -> str:
    return "\n".join(f"{title:<13}{text}" for title, text in _run_lines(summary, with_model))


def _run_lines(summary: Summary, with_model: bool) -> Iterator[tuple[str, str]]:
    model = summary["model"]
    share = f" ({percent(summary['alarm_rate'])})" if summary["alarms"] else ""
    events = f", in {counted(summary['events'], 'event')}" if summary.get("events") else ""
    yield "Alarms", f"{summary['alarms']:,} of {counted(summary['rows'], 'row')}{share}{events}"
    if summary["partial"] or summary["unscored"]:
        yield "Incomplete", f"{summary['partial']:,} partial, {summary['unscored']:,} unscored"
    yield from model_lines(model) if with_model else promise_lines(model["calibration"])
    if labels := summary.get("labels"):
        (clear, false), (missed, found) = labels["confusion"]
        text = f"{found:,} of {found + missed:,} anomalies found"
        text += f"; {false:,} of {false + clear:,} normal rows alarmed"
        yield "Labels", text + (f"; AU-ROC {labels['auroc']:.4f}" if labels.get("auroc") else "")
    for place, top in enumerate(summary["top_alarms"]):
        where = top["time"] or f"row {top['row']:,}"
        yield "" if place else "Strangest", f"{where}: {top['reason']}"
