"""Write a table as an Excel sheet, in which numbers and dates are typed and text stays text."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import counted, notice, progress
from tocsin.errors import TocsinError
from tocsin.kernels import blocks
from tocsin.tables.io._drafts import atomic_path
from tocsin.tables.io._frames import cells_text, in_pandas, python_cells
from tocsin.tables.io._limits import TooLarge
from tocsin.tables.io._workbooks import MAX_SHEET_CELLS
from tocsin.tables.parsing import matches, typed

MAX_SHEET_ROWS = 2**20 - 1  # Below the header.
_LONGEST_TEXT = 32_767
# Excel keeps 15 digits of a number, and its calendar is wrong before March 1900.
_LARGEST_WHOLE = 10**15
_EARLIEST = datetime(1900, 3, 1)
_PLAIN_TIME = r"^(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?)?$"
_BLOCK_ROWS, _SAMPLED_ROWS = 4_096, 200
_NARROWEST, _WIDEST = 9, 70
_MARKED = {"bg_color": "#FFC7CE", "font_color": "#9C0006", "bold": True}
_HEADER = {"bold": True, "bottom": 1}


def check_sheet(rows: int, columns: int) -> None:
    """The limit on cells is the reader's, so that every sheet can be read again."""
    if rows > MAX_SHEET_ROWS or (rows + 1) * columns > MAX_SHEET_CELLS:
        raise TooLarge(
            f"There are too many rows for a sheet, which holds {MAX_SHEET_ROWS:,} rows and "
            f"{MAX_SHEET_CELLS:,} cells. Write .csv or .parquet instead."
        )


def write_sheet(
    frame: pd.DataFrame,
    path: str | PathLike[str],
    marked: Mapping[int, Collection[int]] | None = None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """`marked` has the columns to colour in each row, and `choices` a drop-down list by column."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxFileError

    check_sheet(*frame.shape)
    with atomic_path(path) as draft, draft.open("wb") as file:
        try:
            with Workbook(file, {"constant_memory": True}) as book:
                _fill(book, [_typed(frame[name]) for name in frame], list(frame), marked or {})
                for name, words in (choices or {}).items():
                    at, rule = list(frame).index(name), {"validate": "list", "source": list(words)}
                    book.worksheets()[0].data_validation(1, at, max(1, len(frame)), at, rule)
        except XlsxFileError as error:
            raise TocsinError(f"Cannot write {path}: {error}") from error


def _fill(
    book: Any, columns: list[pd.Series], names: list[str], marked: Mapping[int, Collection[int]]
) -> None:
    sheet, rows, header = book.add_worksheet(), len(columns[0]), book.add_format(_HEADER)
    looks = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        shown = _time_format(column)
        looks.append([book.add_format(shown), book.add_format(shown | _MARKED)])
        longest = max([len(name) + 2, *(len(str(cell)) for cell in column.head(_SAMPLED_ROWS))])
        widest = 14 if column.dtype.kind == "f" and len(name) < 12 else _WIDEST
        sheet.set_column(at, at, min(max(longest + 2, _NARROWEST), widest))
        sheet.write_string(0, at, name, header)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, rows, len(names) - 1)
    cut = 0
    with progress("Writing the sheet", rows) as advance:
        for block in blocks(rows, _BLOCK_ROWS):
            cells = [python_cells(column.iloc[block]) for column in columns]
            for row, values in enumerate(zip(*cells, strict=True), block.start):
                wrong = marked.get(row, ())
                for at, value in enumerate(values):
                    if value not in (None, "") or at in wrong:
                        _write(sheet, row + 1, at, value, looks[at][at in wrong])
                        cut += isinstance(value, str) and len(value) > _LONGEST_TEXT
            advance(len(cells[0]))
    if cut:
        notice(f"{counted(cut, 'cell')} cut to {_LONGEST_TEXT:,} characters, the most in Excel.")


def _write(sheet: Any, row: int, at: int, value: object, look: Any) -> None:
    """Never through `sheet.write`, which would turn text into formulas and links."""
    if value in (None, ""):
        sheet.write_blank(row, at, None, look)
    elif isinstance(value, bool):
        sheet.write_boolean(row, at, value, look)
    elif isinstance(value, int | float) and _fits_a_cell(value):
        sheet.write_number(row, at, value, look)
    elif isinstance(value, datetime) and value.tzinfo is None and value >= _EARLIEST:
        sheet.write_datetime(row, at, value, look)
    else:
        sheet.write_string(row, at, str(value)[:_LONGEST_TEXT], look)


def _fits_a_cell(number: float) -> bool:
    return abs(number) < (_LARGEST_WHOLE if isinstance(number, int) else np.inf)


def _typed(column: pd.Series) -> pd.Series:
    """A column of objects stays as it is, so that it can mix numbers and text."""
    if column.dtype == object:
        return column
    column = typed(in_pandas(column))
    if column.dtype.kind in "fiubM":
        return column
    text = cells_text(column)
    if pd.api.types.infer_dtype(column) == "decimal":
        return typed(text.to_pandas().astype("string"))
    if matches(text[:_SAMPLED_ROWS], _PLAIN_TIME).all() and matches(text, _PLAIN_TIME).all():
        times = pd.to_datetime(text.to_pandas(), format="ISO8601", errors="coerce")
        if times.count() == matches(text, ".").sum():
            return times
    return column if isinstance(column.dtype, pd.StringDtype) else text.to_pandas()


def _time_format(column: pd.Series) -> dict[str, str]:
    if column.dtype.kind != "M":
        return {}
    whole_days = (column.dropna().dt.normalize() == column.dropna()).all()
    return {"num_format": "yyyy-mm-dd" if whole_days else "yyyy-mm-dd hh:mm:ss"}
