"""Write results, so that a failed run leaves nothing behind and text stays text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import listing, notice
from tocsin.tables.io._compression import compressing
from tocsin.tables.io._drafts import atomic_path, final_name
from tocsin.tables.io._formats import format_of
from tocsin.tables.io._frames import cells_text, in_pandas, json_text, python_cells
from tocsin.tables.io._limits import chunk_rows
from tocsin.tables.io._outputs import check_outputs
from tocsin.tables.io._parquet import ParquetWriter
from tocsin.tables.io._sheet_writing import check_sheet, write_sheet
from tocsin.tables.parsing import NUMBER, matches, plain_numbers, typed

Write = Callable[[pd.DataFrame], None]

# A spreadsheet would run a cell that starts with one of these.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@].)"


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
    step = chunk_rows(frame.shape[1])
    with table_writer(path) as write:
        for start in range(0, max(1, len(frame)), step):
            write(frame.iloc[start : start + step])


@contextmanager
def table_writer(path: str | PathLike[str], separator: str = ",") -> Iterator[Write]:
    """Yield a function that appends a chunk. The suffix picks the format; "-" is CSV on a pipe."""
    check_outputs(tables=[path])
    if str(path) == "-":
        yield _delimited_writer(sys.stdout.buffer, ",")
        return
    if format_of(path) == "workbook":
        chunks: list[pd.DataFrame] = []
        yield partial(_hold_for_sheet, chunks)
        write_sheet(pd.concat(chunks, ignore_index=True), path)
        return
    with atomic_path(path) as draft, draft.open("wb") as raw, ExitStack() as stack:
        file, kind = compressing(raw, final_name(path), stack), format_of(path)
        if kind == "parquet":
            writer = ParquetWriter(draft.parent if draft.is_file() else None, stack)
            yield writer.write
            writer.finish(file)
        elif kind == "json":
            yield lambda chunk: file.write(_json_lines(chunk))
        else:
            yield _delimited_writer(file, "\t" if kind == "tsv" else separator)


def _hold_for_sheet(chunks: list[pd.DataFrame], chunk: pd.DataFrame) -> None:
    chunks.append(chunk)
    check_sheet(sum(map(len, chunks)), chunk.shape[1])


def _json_lines(chunk: pd.DataFrame) -> bytes:
    columns = {name: python_cells(typed(column)) for name, column in chunk.items()}
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return "".join(f"{json_text(row)}\n" for row in rows).encode(errors="backslashreplace")


def _same_columns(chunk: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if late := chunk.columns.difference(names).tolist():
        notice(f"{listing(late)} first appeared after the output's header, and cannot be copied.")
    return chunk if list(chunk.columns) == names else chunk.reindex(columns=names)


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
            file.writelines([memoryview(text[0].as_buffer()), b"\n"])
        file.flush()

    return write


def _cells(column: pd.Series) -> pa.Array:
    """Arrow's own writer quotes every string, and pandas' is ten times slower."""
    column = in_pandas(column) if column.dtype.kind in "fiub" else column
    if column.dtype == bool:
        return pc.if_else(pa.array(column), "True", "False")
    text = cells_text(column).cast(pa.string())
    if column.dtype.kind in "fiu" or plain_numbers(text) is not None:
        return text
    special = matches(text, r'^[^\w.]|[,;\t"\n\r]')
    return pc.replace_with_mask(text, special, _escaped(text.filter(special)))


def _escaped(text: pa.Array) -> pa.Array:
    """Quoted where a separator needs it, and after an apostrophe where it looks like a formula."""
    formula = matches(text, _FORMULA) & ~matches(pc.utf8_trim_whitespace(text), NUMBER)
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(matches(text, r'[,;\t"\n\r]'), quoted, text)
