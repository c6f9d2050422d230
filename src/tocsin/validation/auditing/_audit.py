"""Look for the flaws that make a benchmark mislead (Wu and Keogh 2021)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, notice, notice_each, progress
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.kernels import parallel_map, thread_limit
from tocsin.metrics.base import one_class
from tocsin.tables.io import find_parts, read_table
from tocsin.tables.parsing import as_numbers
from tocsin.tables.schema import role_of
from tocsin.validation.auditing._flaws import (
    Flaw,
    density,
    event_places,
    run_to_failure,
    triviality,
)
from tocsin.validation.auditing._result import FLAWS, SUSPECT_COLUMNS, Audit
from tocsin.validation.auditing._suspects import DoubtfulStretch, find_suspects
from tocsin.validation.benchmarking import Case, find_cases, load_case
from tocsin.validation.evaluation import ColumnOptions, Labelled, with_labels

_MOST_NAMED = 3


def audit(
    data: Any,
    *,
    label: str | None = None,
    true_events: Any = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    n_jobs: int | None = None,
) -> Audit:
    """Check labelled series for triviality, density, suspect labels and run-to-failure bias.

    `data` is a frame, a file, or a folder in any layout that `benchmark` reads. The other
    parameters are those of `evaluate` and `fit`.

    >>> from tocsin.datasets import make_seasonal
    >>> audit(make_seasonal(anomalies=["spike"] * 3), label="label").flaws
    ['triviality']
    """
    options = ColumnOptions(label, anomaly_label, time, None, columns, ignore)
    return audit_source(data, options, true_events, n_jobs)


def audit_source(data: Any, options: ColumnOptions, events: Any, n_jobs: int | None) -> Audit:
    if options.time is False:
        raise TocsinError("The audit is for series; a plain table has no events.")
    is_path = isinstance(data, str | PathLike) and data != "-"
    name = Path(data).resolve().name if is_path else "data"
    with collect_notices() as notices, thread_limit(n_jobs):
        if is_path and Path(data).is_dir():
            if events is not None:
                raise TocsinError("`true_events` labels one file, not a folder.")
            parts = _examine_folder(find_cases(data), options)
        elif is_path and events is None and find_parts(data) is None:
            parts = [_examine(name, load_case(find_cases(data)[0], options))]
        else:
            frame = read_table(data, options.reading)
            parts = [_examine(name, with_labels(frame, options, events))]
    findings = [row for part in parts for row in part.findings]
    return Audit(
        name,
        pd.DataFrame(findings, columns=["file", "flaw", "figure", "verdict", "detail"]),
        pd.DataFrame([row for part in parts for row in part.suspects], columns=SUSPECT_COLUMNS),
        np.array([place for part in parts for place in part.places]),
        tuple(notices),
    )


@dataclass(frozen=True)
class _Examined:
    findings: list[tuple[str, str, float, str, str]]
    suspects: list[dict[str, Any]] = field(default_factory=list)
    places: Sequence[float] = ()


def _examine_folder(cases: list[Case], options: ColumnOptions) -> list[_Examined]:
    notices: dict[str, Iterable[str]] = {}
    with progress("Auditing", len(cases)) as advance:

        def examine(case: Case) -> _Examined:
            with collect_notices(mute=True) as notices[case.name]:
                try:
                    part = _examine(case.name, load_case(case, options))
                except TocsinError as error:
                    part = _Examined(_without_figures(case.name, "failed", str(error)))
            advance(1)
            return part

        parts = parallel_map(examine, cases)
    if all(part.findings[0][3] == "failed" for part in parts):
        raise TocsinError(f"No file could be audited. {cases[0].name}: {parts[0].findings[0][4]}")
    notice_each({case.name: notices[case.name] for case in cases}, "file", 2)
    return parts


def _without_figures(file: str, verdict: str, why: str) -> list[tuple[str, str, float, str, str]]:
    return [(file, flaw, np.nan, verdict, why) for flaw in FLAWS]


def _examine(file: str, series: Labelled) -> _Examined:
    if not series.in_time:
        raise TocsinError("It is a plain table, and the audit is for series.")
    series = series.take(series.judged())
    labels = series.labels == 1
    if reason := one_class(labels):
        return _Examined(_without_figures(file, "undefined", f"{reason.capitalize()}."))
    sensors = _standardised(series.table)
    suspects = find_suspects(sensors, labels)
    located = [{"file": file, **_located(one, series)} for one in suspects or []]
    found = {
        "triviality": triviality(sensors, labels),
        "density": density(labels),
        "suspect_labels": _doubts(located),
        "run_to_failure": run_to_failure(labels),
    }
    if suspects is None:
        found["suspect_labels"] = Flaw(np.nan, False, "Too few normal rows to compare.")
    findings = [(file, flaw, one.figure, one.verdict, one.detail) for flaw, one in found.items()]
    return _Examined(findings, located, event_places(labels).tolist())


def _standardised(table: pd.DataFrame) -> dict[str, Floats]:
    """The numeric columns, with gaps bridged by a line, so that a gap is not itself a suspect."""
    sensors = {}
    for name in table:
        if role_of(table[name], wanted=True) != "number":
            notice(f"{name!r} is not a number, so the audit leaves it out.")
            continue
        values = pd.Series(as_numbers(table[name]))
        if missing := int(values.isna().sum()):
            notice(f"{counted(missing, 'missing value')} of {name!r} bridged by a line.")
        values = (values / (values.abs().max() or 1)).interpolate(limit_direction="both")
        sensors[name] = ((values - values.median()) / (values.std() or 1)).to_numpy()
    if not sensors:
        raise TocsinError("It has no numeric column.")
    return sensors


def _located(suspect: DoubtfulStretch, series: Labelled) -> dict[str, Any]:
    positions, ends = series.table.index, [suspect.start, suspect.stop - 1]
    times = [None, None] if series.times is None else list(map(str, series.times.iloc[ends]))
    return {
        "column": suspect.column,
        "first_row": int(positions[ends[0]]),
        "last_row": int(positions[ends[1]]),
        "first_time": times[0],
        "last_time": times[1],
        "strangeness": suspect.strangeness,
        "twin_of_row": None if suspect.twin_of is None else int(positions[suspect.twin_of]),
    }


def _doubts(suspects: list[dict[str, Any]]) -> Flaw:
    if not suspects:
        return Flaw(0.0, False, "No unlabelled stretch is an event's twin, or stranger than all.")
    accounts = []
    for one in sorted(suspects, key=lambda one: -one["strangeness"])[:_MOST_NAMED]:
        when = f" (from {one['first_time']})" if one["first_time"] else ""
        why = "are stranger than every event"
        if one["twin_of_row"] is not None:
            why = f"are a twin of the event at row {one['twin_of_row']:,}"
        rows = f"rows {one['first_row']:,} to {one['last_row']:,}"
        accounts.append(f"{rows} of {one['column']!r}{when} {why}")
    more = f"; and {len(suspects) - _MOST_NAMED:,} more" if len(suspects) > _MOST_NAMED else ""
    return Flaw(float(len(suspects)), True, f"Unlabelled {'; '.join(accounts)}{more}.")
