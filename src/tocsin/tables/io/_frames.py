"""Any table in memory as a pandas frame with text names, and its cells for writing."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin.errors import TocsinError
from tocsin.tables.io._limits import check_width
from tocsin.tables.parsing import Wanted, cell_text, checked_names, holds_dates, positional_names


def as_frame(data: Any, wanted: Wanted) -> pd.DataFrame:
    """An index that holds times becomes a column too, with any levels beside it."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return converted(arrow_frame(data, wanted), wanted)
    if isinstance(data, pd.Series):
        data = data.to_frame("x0" if data.name is None else data.name)
    elif isinstance(data, dict | np.ndarray | list | tuple):
        data = _built_frame(data)
    elif not isinstance(data, pd.DataFrame):
        return as_frame(_foreign_table(data), wanted)
    check_width(data.shape[1])
    names = checked_names(data.columns, wanted)
    if names != list(data.columns):
        data = data.set_axis(names, axis=1)
    added = {
        name: values for name, values in _index_columns(data.index).items() if name not in names
    }
    if added:
        data = data.copy(deep=False)
        for name, values in added.items():
            data[name] = values
    return data


def arrow_frame(table: pa.Table | pa.RecordBatch, wanted: Wanted) -> pd.DataFrame:
    """With the table's own types, which costs nothing and cannot fail."""
    check_width(table.num_columns)
    names = checked_names(table.schema.names, wanted)
    columns = dict(zip(names, map(pd.arrays.ArrowExtensionArray, table.columns), strict=True))
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)


def converted(frame: pd.DataFrame, wanted: Wanted) -> pd.DataFrame:
    """An `arrow_frame` with pandas' usual types for the columns that are wanted."""
    chosen = wanted.among(list(frame)) if wanted.only else set(frame)  # A fit looks at them all.
    columns = {
        name: to_pandas(pa.array(column.array)).array if name in chosen else column.array
        for name, column in frame.items()
    }
    return pd.DataFrame(columns, index=frame.index, copy=False)


def to_pandas(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Bytes, such as a UUID's or a hash's, become hexadecimal text."""
    kind = column.type
    if pa.types.is_integer(kind):  # NumPy would make floats of those with a gap, and round them.
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    try:
        cells = column.to_pandas()
    except ValueError:  # Python has no time of day in nanoseconds, and no year past 9999.
        try:
            cells = column.cast(pa.large_string()).to_pandas()
        except pa.ArrowException:
            cells = pd.Series([repr(column.slice(at, 1)) for at in range(len(column))])
    if cells.dtype == object and pd.api.types.infer_dtype(cells) == "bytes":
        return cells.map(bytes.hex, na_action="ignore")
    return cells


def in_pandas(column: pd.Series) -> pd.Series:
    """With pandas' usual type. Lists and structures keep Arrow's."""
    is_plain_arrow = isinstance(column.dtype, pd.ArrowDtype) and not _is_nested(column)
    return to_pandas(pa.array(column.array)) if is_plain_arrow else column


def python_cells(column: pd.Series) -> list[Any]:
    """With None for a missing cell, and lists and dictionaries for nested ones."""
    if _is_nested(column):
        with suppress(ValueError):
            return pa.array(column.array).to_pylist()
        column = to_pandas(pa.array(column.array))
    column = in_pandas(column)
    return column.astype(object).where(column.notna(), None).tolist()


def cells_text(column: pd.Series) -> pa.Array:
    """Each cell as a text file has it, with nested ones as JSON."""
    if column.dtype == object or _is_nested(column):
        cells = python_cells(column)
        texts = [json_text(cell) if isinstance(cell, list | dict) else cell for cell in cells]
        column = pd.Series(texts, dtype=object, name=column.name)
    return cell_text(in_pandas(column))


def json_text(value: Any) -> str:
    try:
        return json.dumps(value, default=_as_text, ensure_ascii=False, allow_nan=False)
    except ValueError:  # JSON has no NaN or infinity, at any depth.
        text = json.dumps(value, default=_as_text)
        return json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)


def _as_text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _is_nested(column: pd.Series) -> bool:
    kind = column.dtype
    return isinstance(kind, pd.ArrowDtype) and pa.types.is_nested(kind.pyarrow_dtype)


def _index_columns(index: pd.Index) -> dict[str, Any]:
    if not isinstance(index, pd.MultiIndex):
        times = _times(index)
        return {} if times is None else {str(index.name or "index"): times}
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    times = [_times(level) for level in levels]
    if all(stamps is None for stamps in times):
        return {}
    return {
        str(level.name or f"level_{at}"): level.array if stamps is None else stamps
        for at, (level, stamps) in enumerate(zip(levels, times, strict=True))
        if level.name or stamps is not None or level.dtype.kind not in "iu"
    }


def _times(index: pd.Index) -> Any:
    """Its values if they are times of any type. A span of time counts by its start."""
    if index.dtype.kind in "iufb":
        return None
    if isinstance(index, pd.IntervalIndex):
        return _times(index.left)
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp().array
    if index.dtype.kind == "m":
        return (pd.Timestamp(0) + pd.to_timedelta(index.to_numpy())).array
    return index.array if holds_dates(pd.Series(index.array)) else None


def _built_frame(data: Any) -> pd.DataFrame:
    """From an array, a list of rows or of dictionaries, or a dictionary of columns."""
    try:
        frame = pd.DataFrame(data, copy=False)
    except (ValueError, TypeError, AttributeError) as error:
        raise TocsinError(f"The data is not a table of rows and columns ({error}).") from error
    unnamed = isinstance(frame.columns, pd.RangeIndex) and not isinstance(data, dict)
    return frame.set_axis(positional_names(frame.shape[1]), axis=1) if unnamed else frame


def _foreign_table(data: Any) -> pa.Table:
    import narwhals

    if hasattr(data, "__dask_graph__") and hasattr(data, "index"):
        return pa.Table.from_pandas(pd.DataFrame(data.compute()))
    try:
        frame = narwhals.from_native(data, allow_series=True)
    except TypeError as error:
        raise TocsinError(
            f"Data must be a path, a frame, an Arrow table or an array, not {type(data).__name__}."
        ) from error
    if isinstance(frame, narwhals.Series):
        frame = frame.to_frame()
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    # Arrow has no integers this long.
    long = [
        name for name, kind in frame.schema.items() if kind in (narwhals.Int128, narwhals.UInt128)
    ]
    if long:
        frame = frame.with_columns(narwhals.col(*long).cast(narwhals.String))
    try:
        return frame.to_arrow()
    except pa.ArrowException as error:
        raise TocsinError(f"A column has a type that Arrow lacks; drop it. ({error})") from error
