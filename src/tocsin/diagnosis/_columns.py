"""What each column is for in a diagnosis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, listing, notice
from tocsin._types import Floats, Ints
from tocsin.diagnosis._cube import MAX_DIMENSIONS, Dimension
from tocsin.errors import TocsinError
from tocsin.tables.io import TooLarge
from tocsin.tables.parsing import as_numbers, find_column, match_columns, parse_numbers
from tocsin.tables.schema import machine_names, machine_rows, prepare, role_of
from tocsin.tables.volumes import COUNT, time_column

_SAMPLE = 5_000
_MOST_CODES = 100
_IF_EVENTS = f'If each row is an event, give a `measure`, such as "{COUNT}".'


def clock_column(frame: pd.DataFrame, time: str) -> str:
    """A column of dates or, failing that, one of numbers that is called "time"."""
    try:
        return time_column(frame, time)
    except TocsinError:
        if time != "auto" or (name := match_columns(list(frame), ["time"])[0]) is None:
            raise
        return name


def machines_and_readings(
    frame: pd.DataFrame, clock: str, by: list[str]
) -> tuple[dict[str, Ints], list[str]]:
    """The rows of each machine by name, and the columns of numbers."""
    others = [name for name in frame if name not in (clock, *by)]
    roles = {}
    if any(role_of(frame[name], wanted=True) == "number" for name in others):
        with collect_notices(mute=True):
            roles = prepare(frame, time=clock, by=by or None, keeps_counters=True).schema.roles
    if not (numbers := [name for name in others if roles.get(name) == "number"]):
        raise TocsinError(f"No column holds readings. {_IF_EVENTS}")
    if not by:
        by = [name for name in others if roles[name] == "machine"]
        words = [name for name in others if roles[name] == "category"]
        if not by and frame[clock].duplicated().mean() > 0.3:
            by = words  # A fit needs more rows of each machine to find them.
            if frame.duplicated([clock, *by]).mean() > 0.1:
                raise TocsinError(f"Many rows share a time. Name machines with `by`. {_IF_EVENTS}")
        if by:
            notice(f"Machines are named by {listing(by)}, as with `by`.")
        elif words:
            notice(f"The rows are taken as the readings of one machine. {_IF_EVENTS}")
    if left_out := [name for name in others if name not in (*numbers, *by)]:
        notice(f"Left out, as they hold no readings: {listing(left_out)}.")
    rows, names = machine_rows(frame, by or None), machine_names(frame, by or None)
    return {names[key]: rows[key] for key in rows}, numbers


def measured(frame: pd.DataFrame, name: str, keyword: str) -> tuple[str, Floats]:
    """A column's name and numbers. If there is no column "count", that counts the rows."""
    if name == COUNT and not any(match_columns(list(frame), [COUNT])):
        return COUNT, np.ones(len(frame))
    name = find_column(frame, name)
    if np.isnan(parse_numbers(frame[name].dropna().head(_SAMPLE))[0]).all():
        raise TocsinError(f"`{keyword}` must name a column of numbers, and {name!r} has none.")
    return name, as_numbers(frame[name])


def dimensions_of(
    frame: pd.DataFrame, times: Floats, taken: Sequence[str | None], by: Sequence[str]
) -> list[Dimension]:
    """Those of `by` or else the columns of words, with any codes that tell rows apart."""
    names = list(by)
    if both := set(by) & set(taken):
        raise TocsinError(f"`by` cannot name {listing(both)}, which is the clock or is measured.")
    if not by:
        others = [name for name in frame if name not in taken]
        rows = np.random.default_rng(0).integers(0, len(frame), _SAMPLE)
        sample = frame[others] if len(frame) < 10 * _SAMPLE else frame[others].iloc[np.unique(rows)]
        names = [name for name in others if _holds_levels(sample[name])]
        codes = _codes(frame, times, names, [name for name in others if name not in names])
        names = [name for name in others if name in names + codes]
        if left_out := [name for name in others if name not in names]:
            notice(f"Not sliced by {listing(left_out)}. `by` names the columns to slice by.")
    if not names:
        raise TocsinError("No column holds words to slice by. Name the dimensions with `by`.")
    if len(names) > MAX_DIMENSIONS:
        raise TooLarge(
            f"{len(names)} dimensions make too many combinations: the limit is {MAX_DIMENSIONS}. "
            "Name fewer with `by`."
        )
    return [Dimension.of(frame[name]) for name in names]


def _holds_levels(column: pd.Series) -> bool:
    """Words, flags, or codes that are stored as text or named as IDs, if they repeat."""
    if column.dtype.kind == "b":
        return True
    role = role_of(column)
    coded = column.dtype.kind in "OUT"
    repeats = column.nunique() <= max(2, len(column) // 5)
    if coded and role in ("number", "counter", "label"):
        whole = not (np.nan_to_num(parse_numbers(column)[0]) % 1).any()
        return repeats and (whole or column.nunique() <= _MOST_CODES)
    return role in ("category", "entity")


def _codes(frame: pd.DataFrame, times: Floats, words: list[str], others: list[str]) -> list[str]:
    """The columns of numbers without which a table of totals would repeat its rows."""
    if not (others := [name for name in others if frame[name].dtype.kind in "iuf"]):
        return []
    rows = np.flatnonzero(times <= np.nanquantile(times[::7], min(1, 4 * _SAMPLE / len(times))))
    head = frame.iloc[rows[: 20 * _SAMPLE]]
    counts = {name: head[name].nunique() for name in others}
    codes = sorted((name for name in counts if counts[name] <= _MOST_CODES), key=counts.__getitem__)
    when = pd.Series(times[rows[: 20 * _SAMPLE]], head.index)

    def distinct(names: list[str]) -> bool:
        return not pd.concat([when, head[words + names]], axis=1).duplicated().any()

    if not codes or distinct([]) or not distinct(codes):
        return []
    for name in codes[::-1]:
        if distinct(fewer := [other for other in codes if other != name]):
            codes = fewer
    # Events differ by chance, but a table of totals has most combinations at most times.
    combinations = len(head[words + codes].drop_duplicates())
    return codes if 3 * len(head) > combinations * when.nunique() else []
