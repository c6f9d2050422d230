"""Keep each machine's latest rows, and check them for drift."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted
from tocsin._types import Floats
from tocsin.calibration import LEAST_ROWS, VERDICTS, WINDOW, Drift, Recent, undecided
from tocsin.model.summary._model import machine_name
from tocsin.tables.schema import machine_rows

if TYPE_CHECKING:
    from tocsin.model._model import Model

_MOST_PIECES = 32
_MOST_FINDINGS = 4
_ADVICE = {
    "stale": "the model is stale: the last {rows} have moved. If they are normal, recalibrate",
    "broken": "something broke in the last {rows}. Look at the process before the model",
    "steady": "none in the last {rows}",
    "unknown": f"not checked: that takes {LEAST_ROWS} rows",
}


class Watch:
    """Holds no model, so that it is cheap to send between workers or to save."""

    def __init__(self) -> None:
        self._pieces: dict[str, tuple[Recent, ...]] = {}

    def __copy__(self) -> "Watch":
        twin = Watch()
        twin._pieces = dict(self._pieces)
        return twin

    def add(
        self,
        model: "Model",
        frame: pd.DataFrame,
        result: pd.DataFrame | dict[str, np.ndarray],
        values: Floats | None = None,
    ) -> None:
        """`frame` is the bound input that gave `result`, and `values` its features, if at hand."""
        machines = machine_rows(frame, model._schema.with_role("machine"))
        kept = {name: rows[-WINDOW:] for name, rows in machines.items() if name in model._scorers}
        if not kept:
            return
        rows = np.concatenate(list(kept.values()))
        if values is None:
            with collect_notices(mute=True):  # Scoring has raised them already.
                values = model._schema.encode(frame.iloc[rows])
        else:
            values = values[rows]
        status, p_values, alarms = (
            np.asarray(result[name].take(rows)) for name in ("status", "p_value", "alarm")
        )
        p_values, start = np.where(status == "ok", p_values, np.nan), 0
        for name, own in kept.items():
            piece = slice(start, start := start + len(own))
            self.extend({name: Recent(values[piece].copy(), p_values[piece], alarms[piece])})

    def extend(self, later: dict[str, Recent]) -> None:
        for name, piece in later.items():
            pieces = (*self._pieces.get(name, ()), piece)
            if len(pieces) > _MOST_PIECES or sum(len(own.alarms) for own in pieces) > 2 * WINDOW:
                pieces = (_joined(pieces),)
            self._pieces[name] = pieces

    def recent(self) -> dict[str, Recent]:
        return {name: _joined(pieces) for name, pieces in self._pieces.items()}


def check_machines(model: "Model", recent: dict[str, Recent]) -> dict[str, Drift]:
    drifts = {}
    for key, rows in recent.items():
        name, reference = machine_name(model._summary, key), model._scorers[key].reference
        drifts[name] = reference.check(rows, model._schema.features) if reference else undecided(0)
    return drifts


def drift_summary(model: "Model", recent: dict[str, Recent]) -> Drift:
    """With several machines, the most urgent one speaks, and `machines` has them all."""
    drifts = check_machines(model, recent)
    worst = max(drifts, key=lambda name: VERDICTS.index(drifts[name]["verdict"]), default=None)
    summary = undecided(0) if worst is None else drifts[worst]
    return summary | {"machine": worst, "machines": drifts} if model._summary["by"] else summary


def drift_lines(drift: Drift) -> Iterator[tuple[str, str]]:
    rows = counted(drift["rows"], "row")
    if drift["findings"] and "machines" in drift:
        rows += f" of {drift['machine']!r}"
    yield "Drift", _ADVICE[drift["verdict"]].format(rows=rows)
    for finding in drift["findings"][:_MOST_FINDINGS]:
        yield "", finding
    if (rest := len(drift["findings"]) - _MOST_FINDINGS) > 0:
        yield "", f"and {counted(rest, 'more finding')}; --json lists them"
    others = [own for own in drift.get("machines", {}).values() if own["findings"]]
    if len(others) > 1:
        yield "", f"also {counted(len(others) - 1, 'other machine')}; --json lists them"


def _joined(pieces: tuple[Recent, ...]) -> Recent:
    return Recent(*(np.concatenate(parts)[-WINDOW:].copy() for parts in zip(*pieces, strict=True)))
