"""From a table and a time to suspects."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._plain import plain
from tocsin.diagnosis._columns import clock_column, dimensions_of, machines_and_readings, measured
from tocsin.diagnosis._episode import Episode
from tocsin.diagnosis._findings import Diagnosis
from tocsin.diagnosis._machines import diagnose_machines
from tocsin.diagnosis._slices import Slicing
from tocsin.errors import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.parsing import as_levels, as_numbers, find_columns
from tocsin.tables.schema import by_columns

Depends: TypeAlias = Mapping[Any, Any] | str | PathLike[str] | None


def diagnose(
    data: Any,
    start: Any,
    end: Any = None,
    by: str | Sequence[str] | None = None,
    depends: Depends = None,
    measure: str | None = None,
    per: str | None = None,
    *,
    time: str = "auto",
    ignore: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Say where a change comes from. It needs no model: the rows before `start` are the reference.

    Returns the suspects, likeliest first, with `observed`, `expected`, `since`, `score` and
    `reason`. Each has a `machine` and a `column` or, given a `measure`, a `slice` and its `share`
    of the change. If nothing stands out there is none, and a notice says so.

    Parameters:
        data: A path, a frame or an Arrow table, with a column of times.
        start: When the trouble began, to within a minute or two.
        end: When it ended. None is the last row.
        by: The columns that name machines or, given a `measure`, those to slice it by. None
            slices by all that hold no numbers.
        depends: For each machine, those that it calls; or the path of a JSON file of that.
        measure: A column to sum. If there is none called "count", that counts the rows.
        per: A column to divide that sum by, for a ratio.
        time: The clock's column. "auto" finds it.
        ignore: Columns to leave out.

    >>> from tocsin.datasets import make_services
    >>> readings, calls = make_services()
    >>> suspects = diagnose(readings, "2025-03-03 14:00", by="service", depends=calls)
    >>> suspects.loc[0, ["machine", "column"]].tolist()
    ['database', 'latency_ms']
    """
    asked = (start, end, by, depends, measure, per, time, ignore)
    with collect_notices() as notices:
        found = examine(read_table(data), *asked)
        if not found.findings:
            notice(found.verdict)
    result = replace(found, notices=notices).frame()
    # A report asks again, since a frame that kept the readings would copy them at every step.
    result.attrs["diagnosed"] = plain(asked)
    return result


def examine(
    frame: pd.DataFrame,
    start: Any,
    end: Any,
    by: str | Sequence[str] | None,
    depends: Depends,
    measure: str | None,
    per: str | None,
    time: str,
    ignore: str | Sequence[str] | None,
) -> Diagnosis:
    """`diagnose`, for a table that has been read, with all that a page or a summary needs."""
    if measure is None and per is not None:
        raise TocsinError("`per` divides a `measure`. Name that too.")
    if measure is not None and depends is not None:
        raise TocsinError("`depends` is for machines, and `measure` for slices. Give one of them.")
    if frame.empty:
        raise TocsinError("The data has no rows.")
    frame = frame.drop(columns=find_columns(frame, by_columns(ignore)))
    clock, keys = clock_column(frame, time), find_columns(frame, dict.fromkeys(by_columns(by)))
    episode = Episode.of(frame[clock], start, end)
    if measure is not None:
        return _slicing(frame, episode, clock, keys, measure, per).diagnose()
    machines, columns = machines_and_readings(frame, clock, keys)
    values = np.column_stack([as_numbers(frame[name]) for name in columns])
    return diagnose_machines(episode, machines, columns, values, _calls(depends, list(machines)))


def _slicing(
    frame: pd.DataFrame, episode: Episode, clock: str, by: list[str], measure: str, per: str | None
) -> Slicing:
    measure, values = measured(frame, measure, "measure")
    missing, below = np.isnan(values), None
    if per is not None:
        per, below = measured(frame, per, "per")
        if (below < 0).any():
            raise TocsinError(f"`per` must be an amount, but {per!r} has negative values.")
        missing |= np.isnan(below)
        below = np.where(missing, 0, below)
        for side, rows in (("before", episode.times < episode.start), ("from", episode.inside)):
            if not below[rows].any():
                raise TocsinError(
                    f"{per!r} is zero in all rows {side} `start`, so there is no ratio."
                )
    if missing.any():
        notice(f"{counted(int(missing.sum()), 'row')} with a missing number added nothing.")
    dimensions = dimensions_of(frame, episode.times, [clock, measure, per], by)
    return Slicing(episode, dimensions, measure, np.where(missing, 0, values), per, below)


def _calls(depends: Depends, machines: list[str]) -> dict[str, list[str]]:
    """By the data's names. A call to a machine that has no rows leads on to those that it calls."""
    if depends is None:
        return {}
    if machines == [""]:
        raise TocsinError("`depends` needs `by`, to say which column names the machines.")
    if isinstance(depends, str | PathLike):
        try:
            depends = json.loads(Path(depends).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise TocsinError(f"Cannot read `depends` from {depends} as JSON: {error}.") from error
    if not isinstance(depends, Mapping):
        raise TocsinError('`depends` maps a machine to those it calls, as in {"web": ["db"]}.')
    graph = {
        str(name): [
            str(one) for one in (called if _is_several(called) else [called]) if one is not None
        ]
        for name, called in depends.items()
    }
    named = list({*graph, *(one for called in graph.values() for one in called)})
    levels = as_levels(pd.Series([*machines, *named], dtype=object)).to_pylist()
    known = dict(zip(levels, machines, strict=False))
    spelled = {
        name: known.get(key, name) for name, key in zip(named, levels[len(machines) :], strict=True)
    }
    graph = {spelled[name]: [spelled[one] for one in called] for name, called in graph.items()}
    absent = set(spelled.values()).difference(machines)
    if absent and absent == set(spelled.values()):
        raise TocsinError(f"`depends` names none of the machines, which are {listing(machines)}.")
    if absent:
        notice(f"`depends` names machines that have no rows: {listing(sorted(absent))}.")
    for called in graph.values():
        for name in called:  # The list grows as it is walked.
            called += [one for one in graph.get(name, ()) if name in absent and one not in called]
    return graph


def _is_several(called: object) -> bool:
    return isinstance(called, Iterable) and not isinstance(called, str)
