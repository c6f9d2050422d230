"""The one reader: any file, frame or array, as pandas frames in standard notation."""

import io
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tocsin._feedback import OnProgress, listing, notice, progress
from tocsin.errors import TocsinError
from tocsin.tables.io._cells import HEAD_ROWS, LINE, Chunk
from tocsin.tables.io._compression import DAMAGE, decompressed
from tocsin.tables.io._delimited import find_delimiter, row_batches, text_blocks
from tocsin.tables.io._formats import format_of, holds_parquet, is_compressed
from tocsin.tables.io._frames import arrow_frame, as_frame, converted
from tocsin.tables.io._json_lines import is_json, json_chunks, with_types
from tocsin.tables.io._layout import table_chunks
from tocsin.tables.io._limits import MAX_LINE_LENGTH, check_table, check_width
from tocsin.tables.io._options import ReadOptions
from tocsin.tables.io._parquet import parquet_tables
from tocsin.tables.io._parts import Part, find_parts, naming
from tocsin.tables.io._totals import without_sum_row
from tocsin.tables.io._workbooks import sheet_batches
from tocsin.tables.parsing import Notation, match_columns, typed

Location = str | PathLike[str]


def read(
    path: str | PathLike[str],
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
    time_format: str | None = None,
) -> pd.DataFrame:
    """Read a file, folder or pattern as every command does, with their flags as keywords.

    `fit`, `detect` and `score` take paths themselves. Use this when a file needs a setting.
    """
    options = ReadOptions(encoding, separator, decimal, day_first, header_row, sheet, time_format)
    return read_table(path, options)


def read_table(source: Any, options: ReadOptions | None = None) -> pd.DataFrame:
    """The whole of a path, "-", a frame, an Arrow table or an array. Its input is not changed."""
    options = options or ReadOptions()
    if not isinstance(source, str | PathLike):
        return options.notation().rewrite(as_frame(source, options.wanted))
    return read_whole(source, options, keep_original=False).frame


def read_whole(source: Location, options: ReadOptions, *, keep_original: bool = True) -> Chunk:
    """All chunks as one, with numbers as numbers."""
    chunks, rows, width, size = [], 0, 0, 0
    for chunk in _chunks(source, options, whole=True):
        rows, width = rows + len(chunk.frame), max(width, chunk.frame.shape[1])
        size += int(chunk.frame.memory_usage(index=False).sum())
        check_table(rows * width, size)
        chunks.append(chunk if keep_original else chunk._replace(original=pd.DataFrame()))
    stored = {
        name for name, kind in chunk.original.dtypes.items() if isinstance(kind, pd.ArrowDtype)
    }
    frames = [chunk.frame for chunk in chunks]
    if len(orders := {chunk.day_first for chunk in chunks} - {None}) == 1:
        # Rows that came before the order of dates was clear still have them as written.
        late = Notation(".", orders.pop(), wanted=options.wanted)
        frames = [
            late.rewrite(chunk.frame) if chunk.day_first is None else chunk.frame
            for chunk in chunks
        ]
    frame = pd.concat(frames, ignore_index=True)
    columns = {name: frame[name] for name in frame}
    # Text that a file stores as text, such as a Parquet column of codes, stays text.
    columns |= {name: typed(frame[name]) for name in options.wanted.among(list(frame)) - stored}
    frame = pd.DataFrame(columns, index=frame.index, copy=False)
    original = pd.concat([chunk.original for chunk in chunks], ignore_index=True)
    places = pd.concat([chunk.places for chunk in chunks], ignore_index=True)
    return Chunk(frame, original, places, separator=chunks[0].separator)


def read_chunks(
    source: Location | bytes, options: ReadOptions | None = None, *, live: bool = False
) -> Iterator[pd.DataFrame]:
    """The frames of `read_with_originals`."""
    return (chunk.frame for chunk in read_with_originals(source, options, live=live))


def read_with_originals(
    source: Location | bytes, options: ReadOptions | None = None, *, live: bool = False
) -> Iterator[Chunk]:
    """A path or the bytes of a text file, in at least one chunk of bounded size.

    Text stays text. With `live`, rows come out as they arrive, and none is taken for a footer.
    """
    return _chunks(source, options or ReadOptions(), live=live)


def _chunks(
    source: Location | bytes, options: ReadOptions, *, live: bool = False, whole: bool = False
) -> Iterator[Chunk]:
    if options.reshape and not isinstance(source, bytes):
        table = read_whole(source, replace(options, reshape=None), keep_original=False)
        frame = options.reshape(table.frame)
        yield Chunk(frame, frame, pd.DataFrame({"row": frame.index + 1}), None, table.separator)
        return
    parts = None if isinstance(source, bytes | Part) else find_parts(source)
    if parts is None:
        yield from _file_chunks(source, options, live, whole)
        return
    names: list[str] = []
    for part in parts:
        chunks = _file_chunks(part, options, live, whole)
        while True:
            with naming(part):  # Not around the yield, where the caller's notices would be caught.
                if (chunk := next(chunks, None)) is None:
                    break
                _check_alike(list(chunk.frame), names)
                chunk = chunk.spelled_as(names)
                check_width(len(names))
            yield chunk


def _check_alike(names: list[str], known: list[str]) -> None:
    """Whether a part has much the same columns as the earlier parts."""
    matched = match_columns(known, names)
    spelled = {found or name for found, name in zip(matched, names, strict=True)}
    if known and (odd := spelled ^ set(known)):
        if 2 * sum(map(bool, matched)) <= min(len(names), len(known)):
            raise TocsinError(
                f"It has the columns {listing(names, 4)}, but earlier files have "
                f"{listing(known, 4)}. Choose the files of one table with a pattern, such as "
                "'folder/day-*.csv'."
            )
        notice(f"Some files lack {listing(sorted(odd))}. Those cells are missing.")


def _file_chunks(
    source: Location | bytes, options: ReadOptions, live: bool, whole: bool
) -> Iterator[Chunk]:
    name = "the data" if isinstance(source, bytes) else os.fspath(source)
    name = "standard input" if source == "-" else name
    try:
        for chunk in _by_format(source, options, live, whole):
            if isinstance(source, Part):
                chunk = chunk._replace(
                    frame=source.with_partition(chunk.frame),
                    original=source.with_partition(chunk.original),
                    places=chunk.places.assign(
                        file=pd.Series(name, chunk.places.index, dtype=object)
                    ),
                )
            yield chunk
    except OSError as error:
        raise TocsinError(f"Cannot read {name}: {error.strerror or error}.") from error
    except TocsinError as error:
        raise type(error)(f"Cannot read {name}. {error.args[0]}", *error.args[1:]) from error
    except (pa.ArrowException, UnicodeError, *DAMAGE) as error:
        raise TocsinError(f"Cannot read {name}. {error}") from error


def _by_format(
    source: Location | bytes, options: ReadOptions, live: bool, whole: bool
) -> Iterator[Chunk]:
    if isinstance(source, bytes):
        yield from _text_chunks(io.BytesIO(source), options, live=live)
    elif source == "-":
        with decompressed(sys.stdin.buffer) as stream, progress("Reading input") as advance:
            yield from _text_chunks(stream, options, advance, live=live)
    elif format_of(path := Path(source)) == "workbook" and not is_compressed(path):
        frames = table_chunks(sheet_batches(path, options.sheet), options, text=False)
        yield from without_sum_row(_standardised(frames, options), options.wanted)
    elif holds_parquet(path):
        tables = parquet_tables(path, whole=whole)
        originals = (arrow_frame(table, options.wanted) for table in tables)
        yield from _standardised(originals, options, lambda frame: converted(frame, options.wanted))
    elif format_of(path) in ("parquet", "workbook"):
        raise TocsinError("Only text can be read while compressed. Unpack it first.")
    else:
        with path.open("rb") as file, decompressed(file) as stream:
            size = path.stat().st_size if stream is file else None
            with progress(f"Reading {path.name}", size) as advance:
                as_json = format_of(path) == "json"
                yield from _text_chunks(stream, options, advance, live=live, as_json=as_json)


def _standardised(
    originals: Iterator[pd.DataFrame],
    options: ReadOptions,
    convert: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> Iterator[Chunk]:
    notation, done = options.notation(), 0
    for original in originals:
        places = {"row": pd.RangeIndex(done + 1, done + 1 + len(original))}
        if original.index.name == LINE:
            places["line"] = original.index
        original.index = pd.RangeIndex(done, done + len(original))
        done += len(original)
        frame = convert(original) if convert else original
        yield Chunk(notation.rewrite(frame), original, pd.DataFrame(places), notation.day_first)


def _text_chunks(
    stream: Any,
    options: ReadOptions,
    advance: OnProgress = lambda _done: None,
    *,
    live: bool,
    as_json: bool = False,
) -> Iterator[Chunk]:
    def read_block(most: int) -> bytes:
        block = stream.read1(most) if live else stream.read(most)
        advance(len(block))
        return block

    blocks = text_blocks(read_block, options.encoding)
    head = _head(blocks, (2 if live else HEAD_ROWS) + (options.header_row or 0))
    if is_json(head) or (as_json and head.strip()):
        objects = json_chunks(itertools.chain([head], blocks), options.wanted)
        yield from _standardised(objects, options, with_types)
        return
    delimiter = options.delimiter or find_delimiter(head)
    frames = table_chunks(row_batches(head, blocks, delimiter), options, live=live)
    chunks = (chunk._replace(separator=delimiter) for chunk in _standardised(frames, options))
    yield from chunks if live else without_sum_row(chunks, options.wanted)


def _head(blocks: Iterator[str], lines: int) -> str:
    """Enough text to tell the layout from."""
    head = ""
    for block in blocks:
        head += block
        if is_json(head) or head.count("\n") >= lines or len(head) > MAX_LINE_LENGTH:
            break
    return head
