"""Columns that only restate a date, such as `month` beside a timestamp."""

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin._types import Floats
from tocsin.tables.parsing import as_levels, holds_times, parse_numbers
from tocsin.tables.schema._columns import wall_clock
from tocsin.tables.schema._names import named_like

_ROWS_COMPARED = 5_000
# With fewer values a match could be chance, so the column's name must agree too.
_CONVINCING_VALUES = 5
_MOST_VALUES = 366
_HOUR = 3_600
_FARTHEST = 9e9


def date_parts(
    frame: pd.DataFrame, roles: dict[str, str], date: str, zone: str | None, mismatch: float
) -> list[str]:
    """The columns that match a part of `date` one to one, in all but `mismatch` of the rows."""

    def matching(rows: pd.DataFrame, names: list[str]) -> list[str]:
        if not (cells := _small_columns(rows, names, roles)):
            return []
        with collect_notices(mute=True):
            times = wall_clock(rows[date], zone)
        if not (dated := np.abs(times) < _FARTHEST).any():
            return []
        return _matching({name: own[dated] for name, own in cells.items()}, times[dated], mismatch)

    names = [name for name, role in roles.items() if role in ("number", "category", "counter")]
    if not holds_times(frame[date]):
        return []
    if len(frame) <= _ROWS_COMPARED:
        return matching(frame, names)
    found = matching(frame.iloc[np.random.default_rng(0).choice(len(frame), _ROWS_COMPARED)], names)
    return found if mismatch else matching(frame, found)


def _small_columns(
    frame: pd.DataFrame, names: list[str], roles: dict[str, str]
) -> dict[str, pd.Series]:
    """Those that have few enough values: whole numbers as floats, and levels as integer codes."""
    cells = {}
    for name in names:
        if roles[name] == "category":
            values = as_levels(frame[name]).dictionary_encode().indices.to_numpy()
        elif ((values := parse_numbers(frame[name])[0]) != values.round()).mean() > 0.5:
            continue
        if len(pd.unique(values)) <= 2 * _MOST_VALUES:
            cells[name] = pd.Series(values, name=name)
    return cells


def _matching(cells: dict[str, pd.Series], times: Floats, mismatch: float) -> list[str]:
    stamps = pd.DatetimeIndex(_in_zone_of_hours(times, cells).astype("datetime64[s]"))
    parts = [
        stamps.year, stamps.quarter, stamps.month, stamps.day, stamps.hour, stamps.minute,
        stamps.day_of_week, stamps.day_of_week // 5, stamps.day_of_year,
        stamps.isocalendar().week,
    ]  # fmt: skip
    parts = [np.asarray(part, dtype=np.int64) for part in parts]
    sizes = [np.count_nonzero(np.bincount(part)) for part in parts]

    def restates(column: pd.Series) -> bool:
        values = column.nunique()
        return any(
            _one_to_one(column, part, mismatch)
            for part, size in zip(parts, sizes, strict=True)
            if size <= values <= size + mismatch * len(part)
            if size >= _CONVINCING_VALUES or named_like(column.name, "calendar")
        )

    return [name for name, column in cells.items() if restates(column)]


def _in_zone_of_hours(times: Floats, cells: dict[str, pd.Series]) -> Floats:
    """A stamp in UTC may stand beside local calendar columns. Their hour gives the offset."""
    for name, hours in cells.items():
        if hours.dtype.kind == "f" and named_like(name, "calendar") and hours.max() >= 12:
            offsets = (hours - times // _HOUR + 11) % 24 - 11
            # Summer time makes two offsets.
            if offsets.value_counts().head(2).sum() >= 0.98 * len(offsets) and hours.nunique() > 4:
                return times + _HOUR * offsets.fillna(0).to_numpy()
    return times


def _one_to_one(column: pd.Series, part: np.ndarray, mismatch: float) -> bool:
    usual = column.groupby(part).median()
    agree = usual.reindex(part).to_numpy() == column.to_numpy()
    # A sensor on a timer follows the hour too, but does not count in steps of one.
    counts = column.dtype.kind != "f" or usual.max() - usual.min() == np.ptp(part)
    return bool(counts and usual.is_unique and (~agree).mean() <= mismatch)
