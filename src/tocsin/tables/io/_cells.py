"""Rows of text cells, as a delimited file or a sheet gives them."""

from typing import TypeAlias

import pyarrow as pa

from tocsin.tables.parsing import is_value, is_word

Cells = list[str]
# Many rows at once: an Arrow list for each, so that a cell costs no Python object.
Batch: TypeAlias = pa.LargeListArray

# How many rows, at each end of a table, are looked at one by one.
HEAD_ROWS = 100


def as_batch(rows: list[Cells]) -> Batch:
    """A blank line is one empty cell."""
    return pa.array([row or [""] for row in rows], pa.large_list(pa.large_string()))


def filled_width(row: Cells) -> int:
    """Its length without empty cells at the end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def holds_values(rows: list[Cells], position: int) -> bool:
    """Whether a column has numbers or dates, rather than words."""
    cells = [row[position].strip() for row in rows[-20:] if position < len(row)]
    return sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
