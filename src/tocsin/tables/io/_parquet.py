"""Parquet, read in chunks of bounded size and written with every value whole."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import notice, progress
from tocsin.errors import TocsinError
from tocsin.tables.io._json_lines import objects_to_arrow
from tocsin.tables.io._limits import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    MAX_LINE_LENGTH,
    TooLarge,
    check_table,
    check_width,
)
from tocsin.tables.parsing import as_text, present, typed

_CHUNK_CELLS = 2**20
_LAZY = {"buffer_size": 2**20, "pre_buffer": False}


def parquet_tables(path: Path, *, whole: bool) -> Iterator[pa.Table]:
    """At least one. If the caller will hold the `whole` file, its size is checked first."""
    from pyarrow import parquet

    with path.open("rb") as handle:
        file = parquet.ParquetFile(handle, **_LAZY)
        schema, rows = file.schema_arrow, file.metadata.num_rows
        check_width(len(schema))
        if whole:
            check_table(rows * len(schema))
        most_rows = min(CHUNK_ROWS, _CHUNK_CELLS // max(1, len(schema)))
        if not rows:
            yield pa.Table.from_batches([], schema)
        with progress(f"Reading {path.name}", rows) as advance:
            for table in _gathered(_batches(file, handle, most_rows), most_rows):
                yield table
                advance(len(table))
                rows -= len(table)
        if rows:
            raise TocsinError("It is damaged: its rows do not add up to the number it declares.")


def _batches(file: Any, handle: Any, most_rows: int) -> Iterator[pa.RecordBatch]:
    """Sized by what rows unpack to: a few bytes can repeat a long list or text in each."""
    for at in range(file.num_row_groups):
        group = file.metadata.row_group(at)
        if group.num_rows <= 0:
            continue
        columns = [group.column(position) for position in range(group.num_columns)]
        size = sum(
            column.total_uncompressed_size
            + column.num_values * max(8, file.schema.column(j).length)
            for j, column in enumerate(columns)
        )
        if size > MAX_LINE_LENGTH * group.num_rows:
            raise TooLarge(f"Its rows unpack past the limit of {MAX_LINE_LENGTH >> 20} MiB each.")
        rows = min(most_rows, 1 + CHUNK_BYTES * group.num_rows // max(1, size))
        for stored in columns:
            if stored.physical_type == "BYTE_ARRAY" and stored.has_dictionary_page:
                longest = stored.total_uncompressed_size
                if longest * stored.num_values > CHUNK_BYTES // len(columns):
                    longest = _longest_entry(
                        file, handle, at, stored.path_in_schema, min(rows, 256)
                    )
                size += longest * stored.num_values
        rows = min(rows, 1 + CHUNK_BYTES * group.num_rows // max(1, size))
        yield from file.iter_batches(rows, [at], use_threads=False)


def _longest_entry(file: Any, handle: Any, group: int, column: str, rows: int) -> int:
    """Of a text column's dictionary, which comes whole with its first value."""
    from pyarrow import parquet

    coded = parquet.ParquetFile(handle, metadata=file.metadata, read_dictionary=[column], **_LAZY)
    for batch in coded.iter_batches(rows, [group], [column], use_threads=False):
        arrays = batch.columns
        while arrays:
            array = arrays.pop()
            if isinstance(array, pa.DictionaryArray) and len(array.dictionary):
                return pc.max(pc.binary_length(array.dictionary)).as_py()
            if isinstance(array, pa.StructArray):
                arrays += array.flatten()
            elif pa.types.is_nested(array.type):
                arrays.append(array.values)
            elif not isinstance(array, pa.DictionaryArray):
                return 0  # A decimal or an extension type, which Arrow does not keep coded.
    return 0


def _gathered(batches: Iterator[pa.RecordBatch], most_rows: int) -> Iterator[pa.Table]:
    """Scoring many small batches one by one would be slow."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        if held and (rows + len(batch) > most_rows or size > CHUNK_BYTES):
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
    if held:
        yield pa.Table.from_batches(held)


class ParquetWriter:
    """A Parquet file has one type for each column, but text may reveal its type only late.

    So each run of chunks with the same types is written aside, and `finish` joins the runs.
    """

    def __init__(self, folder: Path | None, stack: ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self._runs: list[tuple[Any, Any]] = []
        self._types: dict[str, pa.DataType] = {}

    def write(self, chunk: pd.DataFrame) -> None:
        from pyarrow import parquet

        table = pa.table({name: _column(chunk[name], self._types.get(name)) for name in chunk})
        for field in table.schema:
            earlier = self._types.get(field.name, field.type)
            self._types[field.name] = wider = _wider(earlier, field.type)
            if wider == pa.string() and earlier not in (wider, pa.null()):
                notice(f"{field.name!r} changes type part of the way, so it is written as text.")
        schema = pa.schema(self._types)
        if not self._runs or self._runs[-1][1].schema != schema:
            aside = self._stack.enter_context(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
            writer = self._stack.enter_context(parquet.ParquetWriter(aside, schema))
            self._runs.append((aside, writer))
        self._runs[-1][1].write_table(_cast(table, schema))

    def finish(self, file: Any) -> None:
        from pyarrow import parquet

        for aside, writer in self._runs:
            writer.close()
            aside.seek(0)
        if len(self._runs) == 1:
            shutil.copyfileobj(self._runs[0][0], file)
            return
        with parquet.ParquetWriter(file, pa.schema(self._types)) as joined:
            for aside, _ in self._runs:
                run = parquet.ParquetFile(aside)
                for at in range(run.num_row_groups):
                    joined.write_table(_cast(run.read_row_group(at), joined.schema))


def _column(column: pd.Series, earlier: pa.DataType | None) -> pa.Array:
    """Text from a file with no types becomes numbers, for as long as that loses nothing."""
    if isinstance(column.dtype, pd.StringDtype) and earlier != pa.string():
        column = typed(column)
        if earlier is not None and column.dtype.kind == "O" and not len(present(as_text(column))):
            return pa.nulls(len(column))
    if isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        return pa.array(column.astype("string[pyarrow]")).cast(pa.string())
    if column.dtype == object:
        array = objects_to_arrow(column.where(column.notna(), None).tolist())
        return array.cast(pa.string()) if array.type == pa.large_string() else array
    return pa.array(column, from_pandas=True)


def _wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other:
        return one
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": one}), pa.schema({"": other})]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.string()


def _cast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns, present_names = [], set(table.column_names)
    for field in schema:
        column = table[field.name] if field.name in present_names else pa.nulls(len(table))
        try:
            columns.append(column if column.type == field.type else column.cast(field.type))
        except pa.ArrowException as error:
            text = f"Column {field.name!r} changes type; write CSV. ({error})"
            raise TocsinError(text) from error
    return pa.table(columns, schema=schema)
