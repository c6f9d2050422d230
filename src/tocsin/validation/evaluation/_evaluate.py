"""Judge any detector's scores against labels, beside what random scores get."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tocsin._checks import require_count
from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._types import Bools, Floats
from tocsin.errors import TocsinError
from tocsin.metrics.base import NO_ALARM, one_class
from tocsin.tables.io import ReadOptions, read_chunks, read_table
from tocsin.tables.parsing import (
    Wanted,
    find_column,
    find_columns,
    match_columns,
    parse_numbers,
    row_name,
    typed,
)
from tocsin.tables.schema import as_by, by_columns, machine_of
from tocsin.validation.base import luck_p_value
from tocsin.validation.evaluation._figures import MetricOptions, by_chance, measure
from tocsin.validation.evaluation._labelled import ColumnOptions, with_labels
from tocsin.validation.evaluation._result import Evaluation, score_table


def evaluate(
    data: Any = None,
    *,
    label: Any = None,
    score: Any = None,
    alarm: Any = None,
    threshold: float | str | None = None,
    true_events: Any = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | Sequence[str] | None = None,
    window: int = 100,
    thresholds: int | None = None,
    delay: int = 10,
    random_state: int = 0,
) -> Evaluation:
    """Every metric for one detector's output, each beside its chance level.

    Parameters:
        data: A path, a frame or a result of `detect` or `score`. Not needed if arrays are given.
        label: A column's name, or one value per row. By default the column named like a label.
        score: The same; higher is stranger. By default the column `score`.
        alarm: The same. By default the column `alarm`, if it stands beside `score`.
        threshold: Scores from this up are alarms. "best", or neither this nor alarms, tunes it on
            the labels, and the result says so.
        true_events: Instead of `label`, a table or a list of (start, end), both included: times if
            the data has a clock, or else row positions from 0.
        anomaly_label: The label of an anomaly, if it is not 1, true or "anomaly".
        time: "auto" orders the rows by a date column, if one runs mostly in order. Otherwise a
            column's name, True (row order) or False (a plain table, which has no events).
        by: The columns that name machines, whose series are then laid end to end.
        window: The widest buffer of VUS, and the buffer of Range-AUC, in rows.
        thresholds: None is exact; 250 samples them as TSB-AD does.
        delay: For delay-limited F1, how many rows late an event's first alarm may be.
        random_state: The seed of the random scores.

    >>> evaluate(label=[0, 0, 1, 1, 0], score=[1, 2, 9, 8, 1], window=0)["vus_pr"]
    1.0
    """
    return evaluate_table(
        pd.DataFrame() if data is None else data,
        {"label": label, "score": score, "alarm": alarm},
        ColumnOptions(anomaly_label=anomaly_label, time=time, by=by),
        MetricOptions(time is not False, window, thresholds, delay),
        threshold=threshold, events=true_events, seed=random_state,
    )  # fmt: skip


def evaluate_table(
    data: Any,
    given: Mapping[str, Any],
    options: ColumnOptions,
    measuring: MetricOptions,
    *,
    threshold: float | str | None,
    events: Any,
    seed: int,
) -> Evaluation:
    """`given` has the label, the score and the alarm, each a name, values or None."""
    require_count("random_state", seed, least=0)
    if threshold is not None and given["alarm"] is not None:
        raise TocsinError("Give `alarm` or `threshold`, not both.")
    cut = _cut(threshold)
    with collect_notices() as notices:
        frame, names = _gathered(data, given, options.reading)
        label, score, alarm = names["label"], *_outputs(frame, names, threshold is None)
        scores = _scores(frame[score])
        alarms = None if alarm is None else _alarms(frame[alarm])
        if cut is not None:
            alarms = (scores >= cut) & (scores > -np.inf)
        labelled = with_labels(frame, replace(options, label=label, columns=[score]), events)
        labelled = labelled.take(labelled.judged())
        labels, rows, times = labelled.labels == 1, labelled.table.index, labelled.times
        by = as_by(find_columns(frame, by_columns(options.by)))
        machines = machine_of(frame, by).iloc[rows].reset_index(drop=True) if by else None
        del frame, labelled
        if not rows.equals(pd.RangeIndex(len(scores))):
            scores, alarms = scores[rows], None if alarms is None else alarms[rows]

        chance = by_chance(labels, None if alarms is None else int(alarms.sum()), measuring, seed)
        found = measure(labels, scores, alarms, measuring)
    tuned = found.threshold is not None
    reasons = {name: _why(name, labels) for name, one in found.values.items() if math.isnan(one)}
    return Evaluation(
        name=Path(data).name if isinstance(data, str | PathLike) else "data",
        table=score_table(found.values, chance, tuned, reasons),
        _options=measuring, threshold=found.threshold if tuned else cut, draws=len(chance),
        notices=tuple(notices), labels=labels, scores=scores, alarms=found.alarms,
        times=None if times is None else times.reset_index(drop=True), vus=found.volume,
        rows=rows.to_numpy(), machines=machines,
        luck_p=luck_p_value(labels, scores, in_time=measuring.in_time),
    )  # fmt: skip


def _cut(threshold: float | str | None) -> float | None:
    if threshold is None or threshold == "best":
        return None
    cut = parse_numbers(pd.Series([threshold]))[0][0]
    if math.isnan(cut):
        raise TocsinError(f"The threshold must be a number or 'best'; got {threshold!r}.")
    return float(cut)


def _gathered(
    data: Any, given: Mapping[str, Any], reading: ReadOptions | None
) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """The data with a column for each array that was given, and where each part is."""
    named = tuple(value if isinstance(value, str) else part for part, value in given.items())
    reading = replace(reading or ReadOptions(), wanted=Wanted(features=named))
    frame, names = _read(data, reading), dict.fromkeys(given)
    for part, values in given.items():
        if isinstance(values, str):
            names[part] = find_column(frame, values)
        elif values is not None:
            array = np.asarray(values)
            array = array[:, 0] if array.shape[1:] == (1,) else array
            if array.ndim != 1 or (frame.shape[1] and len(array) != len(frame)):
                rows = f" of the {len(frame):,}" if frame.shape[1] else ""
                raise TocsinError(
                    f"{part} must be a column's name, or one value for each row{rows}; "
                    f"got the shape {array.shape}."
                )
            names[part] = f"given {part}" if part in frame else part
            frame = frame.assign(**{str(names[part]): pd.Series(array, copy=False)})
    return frame, names


def _read(data: Any, reading: ReadOptions) -> pd.DataFrame:
    """A file's numbers are converted chunk by chunk: as text, ten million rows take gigabytes."""
    if not isinstance(data, str | PathLike):
        return read_table(data, reading).reset_index(drop=True)
    chunks = (chunk.apply(typed) for chunk in read_chunks(data, reading))
    return pd.concat(chunks, ignore_index=True)


def _outputs(
    frame: pd.DataFrame, names: Mapping[str, str | None], wants_alarms: bool
) -> tuple[str, str | None]:
    """The columns of the scores and of the alarms. Alarms alone stand in for scores."""
    usual_score, usual_alarm = match_columns(list(frame.columns), ["score", "alarm"])
    score, alarm = names["score"] or usual_score or names["alarm"], names["alarm"]
    if score is None:
        raise TocsinError(f"Name the scores with `score`. The columns are {listing(frame, 20)}.")
    if score == names["label"]:
        raise TocsinError(f"{score!r} cannot be both the labels and the scores.")
    beside = usual_alarm not in (None, names["label"]) and score == usual_score
    if alarm is None and wants_alarms and beside:
        alarm = usual_alarm
        notice(f"{alarm!r} holds the alarms. `threshold` sets others.")
    return score, alarm


def _scores(column: pd.Series) -> Floats:
    scores, unreadable = parse_numbers(column)
    _refuse(column, unreadable, "a number")
    if (missing := np.isnan(scores)).all() and len(scores):
        raise TocsinError(f"Column {column.name!r} holds no score.")
    return ranked_last(scores) if missing.any() else scores


def ranked_last(scores: Floats) -> Floats:
    """Leaving unscored rows out would reward a detector for skipping the hard ones."""
    missing = np.isnan(scores)
    if missing.any():
        notice(f"{counted(int(missing.sum()), 'row')} with no score ranked last.")
    return np.where(missing, -np.inf, scores)


def _alarms(column: pd.Series) -> Bools:
    flags, unreadable = parse_numbers(column)
    _refuse(column, unreadable | ~(np.isin(flags, (0, 1)) | np.isnan(flags)), "0/1 or true/false")
    if missing := int(np.isnan(flags).sum()):
        notice(f"{counted(missing, 'empty cell')} of {column.name!r} read as no alarm.")
    return flags == 1


def _refuse(column: pd.Series, wrong: Bools, expected: str) -> None:
    if wrong.any():
        at = int(wrong.argmax())
        raise TocsinError(
            f"Column {column.name!r} has {listing([column.iloc[at]])} in {row_name(column, at)}, "
            f"which is not {expected}."
        )


def _why(metric: str, labels: Bools) -> str:
    return one_class(labels) or ("no event was detected" if metric == "mean_delay" else NO_ALARM)
