"""From whatever Tocsin returned to its report."""

from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure

from tocsin._feedback import collect_notices, listing
from tocsin._types import Floats
from tocsin.diagnosis import examine
from tocsin.errors import TocsinError
from tocsin.model import Model, fitted_of
from tocsin.model.summary import RunSummary
from tocsin.report.layout import Page
from tocsin.report.pages import (
    Recording,
    benchmark_page,
    diagnosis_page,
    evaluation_page,
    expected_band,
    member_aurocs,
    members_page,
    model_page,
    run_page,
    validation_page,
)
from tocsin.tables.io import Chunk, ReadOptions, read_table, read_whole
from tocsin.tables.parsing import Duration, Wanted
from tocsin.tables.schema import by_columns
from tocsin.validation.benchmarking import Benchmark
from tocsin.validation.cross_validation import Validation
from tocsin.validation.evaluation import Evaluation


def write_report(
    subject: Any,
    path: str | PathLike[str],
    *,
    data: Any = None,
    title: str | None = None,
    **run: Any,
) -> None:
    """Write one page that works offline. An existing file is replaced whole or not at all.

    Parameters:
        subject: A result of `detect`, `Model.score` or `diagnose`, a `Model`, or the result of
            `validate`, `evaluate`, `benchmark` or `member_auroc`. Several of the last go in a
            dictionary.
        data: The rows behind a result or a model. It adds the series, missing values and VIF.
        title: What the page is about, such as the name of a file or a line.

    A result of `detect` or `Model.score` also takes:
        label, anomaly_label: The labels in `data`, as for `fit`. They add ROC and PR curves.
        min_duration, quiet_period: How alarms merge into events, as for `events`.
        model: The model that scored. It adds the expected band, and an ensemble's members.
    """
    _page(subject, data, run).write(path, title)


def figures(subject: Any, *, data: Any = None, **run: Any) -> dict[str, Figure]:
    """The Plotly figures of a report, by name. The parameters are those of `write_report`.

    >>> import tocsin
    >>> history, today = tocsin.datasets.make_production_line()
    >>> result = tocsin.fit(history, label="label", detector="hotelling").score(today)
    >>> "roc" in figures(result, data=today, label="label")
    True
    """
    return _page(subject, data, run).figures


def _page(subject: Any, data: Any, run: dict[str, Any]) -> Page:
    with collect_notices(mute=True):  # It has been read once, with all its notices.
        reading = ReadOptions(wanted=Wanted(features=()))
        if isinstance(data, str | PathLike):
            table: Chunk | None = read_whole(data, reading)
        else:
            table = None if data is None else Chunk.of(read_table(data, reading))
    if isinstance(subject, pd.DataFrame) and "diagnosed" in subject.attrs:
        if table is None:
            raise TocsinError("Pass the data too: the report draws the suspects' readings.")
        with collect_notices(mute=True) as notices:
            found = examine(table.frame, *subject.attrs["diagnosed"])
        return diagnosis_page(replace(found, notices=notices))
    if isinstance(subject, pd.DataFrame) and "summary" in subject.attrs:
        return _result_page(subject, table, **run)
    if run:
        raise TocsinError(f"{next(iter(run))} is only for a result of detect or score.")
    if aurocs := member_aurocs(subject):
        return members_page(aurocs)
    match subject:
        case Model():
            return model_page(fitted_of(subject), table and table.frame)
        case Validation():
            return validation_page(subject)
        case Evaluation():
            return evaluation_page(subject)
        case Benchmark():
            return benchmark_page(subject)
    raise TocsinError(
        "A report is of a Model, or of a result just as detect, score, validate, evaluate or "
        f"benchmark returned it. This {type(subject).__name__} is none of those."
    )


def _result_page(
    result: pd.DataFrame,
    table: Chunk | None,
    *,
    model: Model | None = None,
    label: str | None = None,
    anomaly_label: object = None,
    min_duration: Duration = 1,
    quiet_period: Duration = 0,
) -> Page:
    summary = RunSummary.from_dict(result.attrs["summary"])
    fitted = None if model is None else fitted_of(model)
    if len(result) != summary.rows:
        raise TocsinError(
            f"The result has {len(result):,} rows of the {summary.rows:,} that were scored. "
            "Report on all of it, or score the part on its own."
        )
    about = fitted.summary if fitted else summary.model
    recording = Recording(about, fitted, label, anomaly_label, min_duration, quiet_period)
    band = _band_of_details(result, about.columns)
    if table is None:
        if needed := by_columns(label or summary.model.by):
            raise TocsinError(f"Pass the data too: the report needs its column {listing(needed)}.")
        frame = pd.DataFrame(index=result.index)
    elif len(frame := table.frame) != len(result):
        raise TocsinError(f"The data has {len(frame):,} rows, but the result {len(result):,}.")
    elif fitted is None:
        frame = recording.readings.bound(frame)
    else:
        with collect_notices(mute=True):
            frame = fitted.schema.bind(frame)
        band = expected_band(fitted, frame)
    recording.add(frame, result, dict(result.attrs.get("blamed", ())), band, table)
    return run_page(recording, summary)


def _band_of_details(result: pd.DataFrame, columns: list[str]) -> Floats | None:
    """With one column, `details=True` has given its range in every row."""
    if len(columns) > 1 or not {"low", "high"} <= set(result):
        return None
    return result[["low", "high"]].to_numpy(float).T[:, :, None]
