"""The one reader: any file, frame or array, as pandas frames in standard notation."""

import gzip
import io
import itertools
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin._feedback import progress
from tocsin.errors import TocsinError
from tocsin.tables.io._cells import HEAD_ROWS
from tocsin.tables.io._delimited import LONGEST_LINE, row_batches, text_blocks
from tocsin.tables.io._layout import table_chunks
from tocsin.tables.io._options import ReadOptions, check_width
from tocsin.tables.io._totals import without_sum_row
from tocsin.tables.io._workbooks import WORKBOOK_SUFFIXES, sheet_rows
from tocsin.tables.parsing import (
    AmbiguousSpelling,
    Notation,
    checked_names,
    positional_names,
    typed,
)

PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_PARQUET_CELLS = 2**20


def read(
    path: str | PathLike[str],
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a file as every command does, with the command line's flags as keywords.

    `fit`, `detect` and `score` take paths themselves. Use this when a file needs a setting.
    """
    return read_table(path, ReadOptions(encoding, separator, decimal, day_first, header_row, sheet))


def read_table(source: Any, options: ReadOptions | None = None) -> pd.DataFrame:
    """The whole of a path, "-", a frame, an Arrow table or an array. Its input is not changed."""
    options = options or ReadOptions()
    if not isinstance(source, str | PathLike):
        return Notation(options.decimal, options.day_first).rewrite(_as_frame(source))
    frame = pd.concat(read_chunks(source, options), ignore_index=True)
    if Path(source).suffix.lower() in PARQUET_SUFFIXES:
        return frame
    return pd.DataFrame({name: typed(frame[name]) for name in frame}, copy=False)


def read_chunks(
    source: str | PathLike[str] | bytes, options: ReadOptions | None = None, *, live: bool = False
) -> Iterator[pd.DataFrame]:
    """A file, or a text file's bytes, in at least one chunk of bounded size. Text stays text.

    With `live`, rows come out as they arrive on a pipe.
    """
    options = options or ReadOptions()
    name: str | Path
    if isinstance(source, bytes):
        name, chunks = "the CSV body", _text_chunks(io.BufferedReader(io.BytesIO(source)), options)
    elif source == "-":
        name, chunks = "standard input", _text_chunks(sys.stdin.buffer, options, live=live)
    elif (name := Path(source)).suffix.lower() in PARQUET_SUFFIXES:
        chunks = _standardised(_parquet_chunks(name), options)
    elif name.suffix.lower() in WORKBOOK_SUFFIXES:
        chunks = _workbook_chunks(name, options)
    else:
        chunks = _text_chunks(name, options)
    try:
        yield from chunks
    except OSError as error:
        raise TocsinError(f"Cannot read {name}: {error.strerror or error}.") from error
    except AmbiguousSpelling as error:
        raise AmbiguousSpelling(f"Cannot read {name}. {error.args[0]}", error.args[1]) from error
    except (TocsinError, pa.ArrowException, EOFError, UnicodeError, zlib.error) as error:
        raise TocsinError(f"Cannot read {name}. {error}") from error


def _standardised(chunks: Iterator[pd.DataFrame], options: ReadOptions) -> Iterator[pd.DataFrame]:
    notation, done = Notation(options.decimal, options.day_first), 0
    for chunk in chunks:
        chunk.index = pd.RangeIndex(done, done + len(chunk))
        done += len(chunk)
        yield notation.rewrite(chunk)


def _parquet_chunks(path: Path) -> Iterator[pd.DataFrame]:
    from pyarrow import parquet

    with path.open("rb") as handle:
        file = parquet.ParquetFile(handle, buffer_size=2**20, pre_buffer=False)
        schema, rows = file.schema_arrow, file.metadata.num_rows
        batches = file.iter_batches(_PARQUET_CELLS // max(8, len(schema)), use_threads=False)
        with progress(f"Reading {path.name}", rows) as advance:
            for batch in batches if rows else [schema.empty_table()]:
                yield _as_frame(batch)
                advance(len(batch))
                rows -= len(batch)
        if rows:
            raise TocsinError("It is damaged: its rows do not add up to the number it declares.")


def _workbook_chunks(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    chunks = table_chunks(iter([sheet_rows(path, options.sheet)]), options.header_row)
    yield from without_sum_row(_standardised(chunks, options))


def _text_chunks(raw: Any, options: ReadOptions, *, live: bool = False) -> Iterator[pd.DataFrame]:
    with ExitStack() as stack:
        if path := raw if isinstance(raw, Path) else None:
            raw = stack.enter_context(path.open("rb"))
        zipped = hasattr(raw, "peek") and raw.peek(2)[:2] == b"\x1f\x8b"
        stream = gzip.GzipFile(fileobj=raw) if zipped else raw
        size = path.stat().st_size if path and not zipped else None
        advance = stack.enter_context(progress(f"Reading {path.name if path else 'input'}", size))

        def read_block(most: int) -> bytes:
            block = stream.read1(most) if live else stream.read(most)
            advance(len(block))
            return block

        blocks = text_blocks(read_block, options.encoding)
        head = _head(blocks, (2 if live else HEAD_ROWS) + (options.header_row or 0))
        if _is_json(head) or (path and path.suffix.lower() in JSON_SUFFIXES and head.strip()):
            yield from _standardised(_json_chunks(itertools.chain([head], blocks)), options)
            return
        rows = row_batches(head, blocks, options.delimiter)
        chunks = _standardised(table_chunks(rows, options.header_row, live=live), options)
        yield from chunks if live else without_sum_row(chunks)


def _head(blocks: Iterator[str], lines: int) -> str:
    """Enough text to tell the layout from."""
    head = ""
    for block in blocks:
        head += block
        if _is_json(head) or head.count("\n") >= lines or len(head) > LONGEST_LINE:
            break
    return head


def _is_json(head: str) -> bool:
    if re.match(r"\s*\[\s*\{", head):
        raise TocsinError("It is a JSON array. Save it as JSON Lines, with one object per line.")
    return re.match(r"\s*\{", head) is not None


def _json_chunks(blocks: Iterator[str]) -> Iterator[pd.DataFrame]:
    """A key that a line leaves out is a missing value."""
    names: dict[str, None] = {}
    numbers = itertools.count(1)
    for block in blocks:
        records = []
        for line, number in zip(io.StringIO(block), numbers, strict=False):
            try:
                records += [{**json.loads(line)}] if line.strip() else []
            except (ValueError, TypeError, RecursionError) as error:
                raise TocsinError(f"Line {number:,} is not a JSON object ({error}).") from error
        names |= dict.fromkeys(key for record in records for key in record)
        check_width(len(names))
        columns = {name: _json_column([own.get(name) for own in records]) for name in names}
        yield _as_frame(pd.DataFrame(columns, index=range(len(records))))


def _json_column(cells: list[Any]) -> pd.Series:
    """Cells of one plain type keep it. Any others become text, as they would be in a CSV file."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({bool}, {int}, {float}, {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells).to_pandas(types_mapper=_nullable_integers)
    texts = [
        cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False)
        for cell in cells
    ]
    return pd.Series(pd.arrays.ArrowStringArray(pa.array(texts, pa.large_string())))


def _as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame with text names. An index of dates becomes a column too."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        data = _from_arrow(data)
    elif isinstance(data, pd.Series):
        data = data.to_frame("x0" if data.name is None else data.name)
    elif isinstance(data, dict | np.ndarray | list | tuple):
        data = _built_frame(data)
    elif not isinstance(data, pd.DataFrame):
        return _as_frame(_foreign_table(data))
    check_width(data.shape[1])
    names = checked_names(data.columns)
    if names != list(data.columns):
        data = data.set_axis(names, axis=1)
    times = data.index.to_timestamp() if isinstance(data.index, pd.PeriodIndex) else data.index
    if isinstance(times, pd.DatetimeIndex) and str(times.name or "index") not in names:
        data = data.assign(**{str(times.name or "index"): times})
    return data


def _from_arrow(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    """Bytes, such as a UUID's or a hash's, become hexadecimal text."""
    frame = table.to_pandas(ignore_metadata=True, types_mapper=_nullable_integers)
    for at, kind in enumerate(table.schema.types):
        if kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind):
            frame.isetitem(at, frame.iloc[:, at].map(bytes.hex, na_action="ignore"))
    return frame


def _nullable_integers(kind: pa.DataType) -> Any:
    """NumPy would turn integers with a gap into floats, and round the long ones."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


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

    try:
        frame = narwhals.from_native(data, allow_series=True)
    except TypeError as error:
        raise TocsinError(
            f"Data must be a path, a frame, an Arrow table or an array, not {type(data).__name__}."
        ) from error
    if isinstance(frame, narwhals.Series):
        frame = frame.to_frame()
    return (frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame).to_arrow()
