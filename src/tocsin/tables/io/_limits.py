"""How much the reader takes. docs/files.md states each limit."""

from tocsin.errors import TocsinError

MAX_COLUMNS = 5_000
MAX_LINE_LENGTH = 2**24
MAX_TABLE_CELLS = 500_000_000
MAX_TABLE_BYTES = 8 * 2**30
# Short lines and absent keys cost a file nothing, but take memory as missing cells.
MAX_CELLS_PER_WRITTEN = 50
_ALWAYS_ALLOWED_CELLS = 2**24

CHUNK_ROWS = 2**17
CHUNK_CELLS = 2**22
CHUNK_BYTES = 2**26


class TooLarge(TocsinError):
    """Input past a stated limit."""


def chunk_rows(width: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(1, width)))


def check_width(width: int) -> int:
    if width > MAX_COLUMNS:
        raise TooLarge(f"{width:,} columns is past the limit of {MAX_COLUMNS:,}.")
    return width


def check_padding(rows: int, width: int, written: int) -> None:
    """Refuse a table so far of `rows` by `width` cells, if the file has `written` very few."""
    if rows * width > max(_ALWAYS_ALLOWED_CELLS, MAX_CELLS_PER_WRITTEN * written):
        raise TooLarge(
            f"{rows:,} lines hold only {written:,} cells for {width:,} columns, past the limit "
            f"of {MAX_CELLS_PER_WRITTEN} cells for each one written. Remove the unused columns."
        )


def check_table(cells: int, size: int = 0) -> None:
    """For a table that is held in memory whole."""
    if cells > MAX_TABLE_CELLS or size > MAX_TABLE_BYTES:
        raise TooLarge(
            f"The table is past the limit of {MAX_TABLE_CELLS:,} cells or {MAX_TABLE_BYTES >> 30} "
            "GiB in memory. Fit on a part of it; `score` then takes any size."
        )
