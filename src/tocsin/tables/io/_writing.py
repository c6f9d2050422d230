"""Write results, so that a failed run leaves nothing behind and text stays text."""

import gzip
import json
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.io._reading import JSON_SUFFIXES, PARQUET_SUFFIXES
from tocsin.tables.io._workbooks import WORKBOOK_SUFFIXES
from tocsin.tables.parsing import (
    PLAIN_NUMBER,
    cell_text,
    matches,
    parse_numbers,
    plain_numbers,
    row_name,
    typed,
)

Write = Callable[[pd.DataFrame], None]

_CHUNK_ROWS = 2**16
# A spreadsheet would run a cell that starts with one of these.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@].)"


_drafts: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)


@contextmanager
def all_or_nothing() -> Iterator[dict[Path, Path]]:
    """The files written in this block take their places together, once all of it has succeeded."""
    if (drafts := _drafts.get()) is not None:
        yield drafts
        return
    drafts = {}
    token = _drafts.set(drafts)
    try:
        yield drafts
        for draft, target in drafts.items():
            draft.replace(target)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            yield target
            return
        target = target.resolve()
        draft = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")
        with all_or_nothing() as drafts:
            drafts[draft] = target
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TocsinError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any] = ()) -> None:
    """Refuse, before any work, a path that cannot be written or that would replace another."""
    sources = ("/dev/stdin" if path == "-" else path for path in inputs if path is not None)
    taken = {Path(path).resolve() for path in sources}
    named = [Path(path) for path in outputs if path is not None]
    if named.count(Path("-")) > 1:
        raise TocsinError("Only one output can go to standard output. Name a file for the other.")
    for output in (path for path in named if path != Path("-")):
        if output.resolve() in taken and not output.is_char_device():
            raise TocsinError(f"{output} is already an input or an output here. Name another file.")
        if not output.resolve().parent.is_dir() or output.is_dir():
            raise TocsinError(f"Cannot write {output}: it is a folder, or its folder is missing.")
        if output.suffix.lower() in WORKBOOK_SUFFIXES:
            raise TocsinError(f"Cannot write {output}. Use .csv, .tsv, .parquet or .jsonl.")
        taken.add(output.resolve())


def beside(inputs: pd.DataFrame, result: pd.DataFrame) -> pd.DataFrame:
    """The input's columns, then the result's. An input with a result's name gets a prefix."""
    taken, renamed = {*inputs.columns, *result.columns}, {}
    for name in inputs.columns.intersection(result.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in taken:
            renamed[name] = f"input_{renamed[name]}"
        taken.add(renamed[name])
    return pd.concat([inputs.rename(columns=renamed), result], axis=1)


def write_table(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    with table_writer(path) as write:
        for start in range(0, max(1, len(frame)), _CHUNK_ROWS):
            write(frame.iloc[start : start + _CHUNK_ROWS])


@contextmanager
def table_writer(path: str | PathLike[str]) -> Iterator[Write]:
    """Yield a function that appends a chunk. The suffix picks the format; "-" is CSV on a pipe."""
    check_outputs([path])
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    with ExitStack() as stack:
        file: Any
        if str(path) == "-":
            file = sys.stdout.buffer
        else:
            file = stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=file))
        if suffix in PARQUET_SUFFIXES:
            yield _parquet_writer(file, stack)
        elif suffix in JSON_SUFFIXES:
            yield lambda chunk: file.writelines(map(_json_line, records(_with_types(chunk))))
        else:
            yield _delimited_writer(file, "\t" if suffix == ".tsv" else ",")


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as dictionaries, with None for whatever JSON has no number for."""
    finite = frame.replace([float("inf"), -float("inf")], float("nan"))
    return finite.astype(object).where(finite.notna(), None).to_dict("records")


def _json_line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, default=str, ensure_ascii=False).encode() + b"\n"


def _with_types(chunk: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: typed(chunk[name]) for name in chunk})


def _same_columns(chunk: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if late := chunk.columns.difference(names).tolist():
        notice(f"{listing(late)} first appeared after the output's header, and cannot be copied.")
    return chunk[names] if late else chunk


def _delimited_writer(file: Any, delimiter: str) -> Write:
    names: list[str] = []

    def write(chunk: pd.DataFrame) -> None:
        if not names:
            names.extend(chunk.columns)
            header = _cells(pd.Series(names, dtype=object)).to_pylist()
            file.write(f"{delimiter.join(header)}\n".encode())
        if len(chunk):
            columns = [_cells(column) for _, column in _same_columns(chunk, names).items()]
            lines = pc.binary_join_element_wise(*columns, delimiter)
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            file.writelines([text[0].as_buffer(), b"\n"])
        file.flush()

    return write


def _cells(column: pd.Series) -> pa.Array:
    """Arrow's own writer quotes every string, and pandas' is ten times slower."""
    if column.dtype == bool:
        return pc.if_else(pa.array(column), "True", "False")
    text = cell_text(column).cast(pa.string())
    if column.dtype.kind in "fiu" or plain_numbers(text) is not None:
        return text
    special = matches(text, r'^[^\w.]|[,;\t"\n\r]')
    return pc.replace_with_mask(text, special, _escaped(text.filter(special)))


def _escaped(text: pa.Array) -> pa.Array:
    """Quoted where a separator needs it, and after an apostrophe where it looks like a formula."""
    formula = matches(text, _FORMULA) & ~matches(pc.utf8_trim_whitespace(text), PLAIN_NUMBER)
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(matches(text, r'[,;\t"\n\r]'), quoted, text)


def _parquet_writer(file: Any, stack: ExitStack) -> Write:
    from pyarrow import parquet

    writers: list[Any] = []

    def write(chunk: pd.DataFrame) -> None:
        if not writers:
            fields = [(name, _parquet_type(chunk[name])) for name in chunk]
            writers.append(stack.enter_context(parquet.ParquetWriter(file, pa.schema(fields))))
        schema = writers[0].schema
        chunk = _same_columns(chunk, schema.names)
        columns = [_parquet_column(chunk[field.name], field.type) for field in schema]
        writers[0].write_table(pa.table(columns, schema=schema))

    return write


def _parquet_type(column: pd.Series) -> pa.DataType:
    """The first chunk fixes the types, so numbers read from text get room for a later fraction."""
    if isinstance(column.dtype, pd.StringDtype) and typed(column).dtype.kind in "fi":
        return pa.float64()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.string()
    try:
        kind = pa.array(column, from_pandas=True).type
    except pa.ArrowException:
        return pa.string()
    return pa.string() if pa.types.is_null(kind) else kind


def _parquet_column(column: pd.Series, kind: pa.DataType) -> pa.Array:
    if kind in (pa.string(), pa.large_string()):
        return pa.array(column.astype("string[pyarrow]")).cast(kind)
    if pa.types.is_floating(kind) and column.dtype.kind != "f":
        numbers, unreadable = parse_numbers(column)
        if unreadable.any():
            notice(
                f"The Parquet column {column.name!r} holds numbers, so its words are written as "
                f"missing (first: {row_name(column, int(unreadable.argmax()))}). CSV keeps them.",
                of_rows=True,
            )
        return pa.array(numbers, kind, from_pandas=True)
    try:
        return pa.array(column, kind, from_pandas=True)
    except pa.ArrowException as error:
        raise TocsinError(f"Column {column.name!r} changes type; write CSV. ({error})") from error
