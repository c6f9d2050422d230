"""One sheet of a workbook, as rows of cells."""

import datetime
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from tocsin._feedback import listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.io._cells import HEAD_ROWS, Batch, Cells, as_batch
from tocsin.tables.parsing import is_value, match_columns

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_rows(path: Path, sheet: str | None) -> Batch:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
            return as_batch(_rows(workbook, _chosen(workbook, sheet)))
    except CalamineError as error:
        raise TocsinError(f"It is not a readable workbook ({error}).") from error


def _chosen(workbook: CalamineWorkbook, sheet: str | None) -> str:
    names = workbook.sheet_names
    if sheet is not None:
        if found := match_columns(names, [sheet])[0]:
            return found
        raise TocsinError(f"There is no sheet {sheet!r}. The sheets are {listing(names)}.")
    if len(names) == 1:
        return names[0]
    tables = [
        name
        for name in names
        if sum(any(map(is_value, row)) for row in _rows(workbook, name, HEAD_ROWS)) > 2
    ]
    if len(tables) != 1:
        raise TocsinError(f"It has the sheets {listing(tables or names)}. Choose with --sheet.")
    notice(f"Reading the sheet {tables[0]!r}, the only one with a table. --sheet overrides that.")
    return tables[0]


def _rows(workbook: CalamineWorkbook, name: str, most: int | None = None) -> list[Cells]:
    sheet = workbook.get_sheet_by_name(name)
    above: list[Cells] = [[]] * (sheet.start or (0, 0))[0]  # Keeps the sheet's own row numbers.
    rows = ([_text(cell) for cell in row] for row in sheet.to_python(nrows=most))
    return above + [row if any(row) else [] for row in rows]


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    # A stored 1.234 must not be taken for a typed one, whose point could mark thousands.
    return f"{text}0" if text[-4:-3] == "." and abs(cell) >= 1 and "e" not in text else text
