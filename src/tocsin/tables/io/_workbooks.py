"""One sheet of a workbook, as batches of rows of cells."""

import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tocsin._feedback import listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.io._cells import HEAD_ROWS, CellRows, LineCells, as_batch
from tocsin.tables.io._limits import TooLarge
from tocsin.tables.parsing import is_value, match_columns

MAX_SHEET_CELLS = 30_000_000
MAX_WORKBOOK_BYTES = 2 * 2**30
# Calamine takes 32 bytes for each cell of a sheet's rectangle, and more for each that is filled.
_MEMORY_FOR_ANY = 2**30
_MEMORY_PER_BYTE = 8
_TOO_MANY_CELLS = (
    f"past the limit of {MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table "
    "(Ctrl+End finds it), or save the table as CSV."
)


def sheet_batches(path: Path, sheet: str | None) -> Iterator[CellRows]:
    memory = _MEMORY_FOR_ANY + _MEMORY_PER_BYTE * _unpacked_size(path)
    script = Path(__file__).with_name("_sheet_process.py")
    with subprocess.Popen(
        [sys.executable, "-P", script, path, str(memory)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    ) as process:
        try:
            yield from map(as_batch, _rows(process, _chosen(process, sheet)))
        finally:
            process.kill()


def _unpacked_size(path: Path) -> int:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        with suppress(zipfile.BadZipFile, NotImplementedError):  # An .xls file is not packed.
            size = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise TooLarge(
            f"It unpacks past the limit of {MAX_WORKBOOK_BYTES >> 30} GiB for a workbook. "
            "Save the table as CSV."
        )
    return size


def _chosen(process: Any, sheet: str | None) -> str:
    names = _received(process)
    if sheet is not None:
        if found := match_columns(names, [sheet])[0]:
            return found
        raise TocsinError(f"There is no sheet {sheet!r}. The sheets are {listing(names)}.")
    if len(names) == 1:
        return names[0]
    tables = []
    for name in names:
        head = (row for batch in _rows(process, name, HEAD_ROWS) for row in batch)
        if sum(any(map(is_value, row)) for row in head) > 2:
            tables.append(name)
    if len(tables) != 1:
        raise TocsinError(f"It has the sheets {listing(tables or names)}. Choose with `sheet`.")
    notice(f"Reading the sheet {tables[0]!r}, the only one with a table. `sheet` overrides that.")
    return tables[0]


def _rows(process: Any, name: str, most: int | None = None) -> Iterator[list[LineCells]]:
    process.stdin.write(f"{json.dumps([name, most])}\n".encode())
    process.stdin.flush()
    height, width = _received(process)
    if most is None and height * width > MAX_SHEET_CELLS:
        raise TooLarge(f"{name!r} spans {height:,} rows by {width:,} columns, {_TOO_MANY_CELLS}")
    while (batch := _received(process)) is not None:
        yield batch


def _received(process: Any) -> Any:
    line = process.stdout.readline()
    if not line.endswith(b"\n"):
        raise TooLarge(
            f"A sheet took more memory than a workbook may, as when it is {_TOO_MANY_CELLS}"
        )
    if isinstance(message := json.loads(line), str):
        if message.startswith("Cell limit exceeded"):  # Calamine's own, higher one.
            raise TooLarge(f"A sheet is {_TOO_MANY_CELLS}")
        raise TocsinError(f"It is not a readable workbook ({message[:200]}).")
    return message
