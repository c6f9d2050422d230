"""Look within data that has no clean history."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, notice
from tocsin._types import Floats
from tocsin.api._outputs import Collector, Outputs
from tocsin.metrics import point_metrics
from tocsin.model.scoring import (
    Explain,
    Fitted,
    Scored,
    Tally,
    alarm_on_copies,
    result_frame,
    wanted_by,
    withdraw_accepted,
)
from tocsin.model.summary import LabelCounts, RunSummary
from tocsin.model.training import Options, look_within
from tocsin.tables.io import (
    ReadOptions,
    all_or_nothing,
    beside,
    check_outputs,
    check_sheet,
    read_whole,
    write_table,
)
from tocsin.tables.volumes import notice_if_log


def detect(
    data: Any,
    *,
    label: str | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    detector: Any = "auto",
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    missing: str = "auto",
    direction: str | Mapping[str, str] | None = None,
    limits: Mapping[str, tuple[float | None, float | None]] | None = None,
    tolerance: Mapping[str, float | str] | None = None,
    context: Sequence[str] | None = None,
    exclude: Sequence[tuple[Any, Any]] | None = None,
    timezone: str | None = None,
    holidays: str | None = None,
    accept: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    details: bool = False,
) -> pd.DataFrame:
    """Find the anomalies inside `data`, with no clean history to learn from.

    The parameters are those of `fit`, less those that need a history, and labels only evaluate the
    result. The rate is an estimate. The result and `details` are as for `Model.score`.
    """
    options = Options.among(locals())
    with collect_notices() as notices:
        model, scored, labels = _detected(options.read(data), options, Explain.of(details))
    summary = Tally().add(model, scored).summary(model, notices, labels=labels)
    return result_frame(scored, summary, details=details)


def detect_file(
    source: str,
    reading: ReadOptions,
    options_for: Callable[[pd.DataFrame], Options],
    outputs: Outputs,
    *,
    details: bool = False,
    accept: Sequence[str] = (),
) -> RunSummary:
    """`tocsin detect`. The options are made once the table's columns are known."""
    tables = [outputs.rows, *outputs.other_tables]
    check_outputs(tables=tables, report=outputs.report, inputs=[source, *accept])
    with collect_notices() as notices:
        shows_rows = bool(outputs.rows or outputs.report or outputs.cleaned)
        table = read_whole(source, reading, keep_original=shows_rows)
        if outputs.sheet:
            check_sheet(*table.frame.shape)
        wants_band = outputs.report or outputs.fill
        explain = max(Explain.of(details), Explain.BAND if wants_band else Explain.NOTHING)
        options = replace(options_for(table.frame), accept=accept)
        model, scored, labels = _detected(table.frame, options, explain)
    scored.batch = replace(scored.batch, places=table.places)
    result, in_time = scored.frame(details=details), model.summary.kind == "series"
    labelling = options.label, options.anomaly_label
    with all_or_nothing(), Collector(outputs, model, *labelling, count=in_time) as collector:
        collector.observe(table, scored, result)
        if outputs.rows and not outputs.sheet:
            inputs = table.for_output(wanted_by(model.schema, options.label))
            write_table(beside(inputs, result), outputs.rows)
        return collector.write(Tally().add(model, scored), notices, source, labels)


def _detected(
    frame: pd.DataFrame, options: Options, explain: Explain
) -> tuple[Fitted, Scored, LabelCounts | None]:
    prepared, detector = options.set_up(frame, within=True)
    model, scored = look_within(prepared, detector, options.missing, explain)
    if not prepared.in_time:
        alarm_on_copies(scored, model.scorers)
        withdraw_accepted(scored, model.scorers)
        notice_if_log(frame, prepared.schema)
    _notice_ties(scored)
    labels = prepared.labels
    return model, scored, None if labels is None else _against_labels(labels, scored)


def _notice_ties(scored: Scored) -> None:
    tied = int(np.isclose(scored.scores, np.nanmax(scored.scores), rtol=1e-9, atol=0).sum())
    if tied > 1 and not scored.alarms.any():
        notice(
            f"No row alarms: the highest score is a tie among {tied:,} rows, too many to be rare, "
            "and equal rows get equal verdicts."
        )


def _against_labels(labels: Floats, scored: Scored) -> LabelCounts | None:
    if not (known := ~np.isnan(labels)).any():
        return None
    scores = np.where(np.isnan(scored.scores), -np.inf, scored.scores)
    metrics = point_metrics(labels[known], scored.alarms[known], scores[known])
    return LabelCounts.from_dict(metrics.to_dict())
