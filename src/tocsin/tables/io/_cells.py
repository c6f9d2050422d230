"""What the readers hand on: rows of text cells, and then chunks of a table."""

from typing import NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from tocsin.tables.parsing import Wanted, checked_names, is_value, is_word, match_columns

LineCells = list[str]
# Many rows at once: an Arrow list for each, so that a cell costs no Python object.
CellRows: TypeAlias = pa.LargeListArray

# How many rows, at each end of a table, are looked at one by one.
HEAD_ROWS = 100
# The name of an index that holds line numbers, which count from 1.
LINE = "line"


class Chunk(NamedTuple):
    """Rows in standard notation, the same rows as the file had them, and where it had them.

    `places` has each row's `row` within its file, from 1; its `line`, if the file is text or a
    sheet; and its `file`, if the table has several. `day_first` and `separator` are the file's.
    """

    frame: pd.DataFrame
    original: pd.DataFrame
    places: pd.DataFrame
    day_first: bool | None = None
    separator: str | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Chunk":
        """For rows that come from no file."""
        return cls(frame, frame, pd.DataFrame({"row": pd.RangeIndex(1, len(frame) + 1)}))

    def spelled_as(self, known: list[str]) -> "Chunk":
        """With its columns named as earlier files spell them. New names are added to `known`."""
        names = list(self.frame)
        found = match_columns(known, names)
        known += [name for name, earlier in zip(names, found, strict=True) if not earlier]
        names = checked_names([earlier or name for name, earlier in zip(names, found, strict=True)])
        frame, original = (table.set_axis(names, axis=1) for table in (self.frame, self.original))
        return self._replace(frame=frame, original=original)

    def names_in_file(self, bound: pd.DataFrame) -> dict[str, str]:
        """For each column of this frame once `bound` to a model's names, the file's own name."""
        return dict(zip(bound.columns, self.original.columns, strict=False))

    def for_output(self, used: Wanted) -> pd.DataFrame:
        """The original, but for the `used` columns of a file with no types, which are as read."""
        copy, chosen = self.original.copy(deep=False), used.among(list(self.original))
        for name, kind in self.original.dtypes.items():
            if name in chosen and isinstance(kind, pd.StringDtype):
                copy[name] = self.frame[name]
        return copy


def as_batch(rows: list[LineCells]) -> CellRows:
    """A blank line is one empty cell."""
    return pa.array([row or [""] for row in rows], pa.large_list(pa.large_string()))


def filled_width(row: LineCells) -> int:
    """Its length without empty cells at the end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def holds_values(rows: list[LineCells], position: int) -> bool:
    """Whether a column has numbers or dates, rather than words."""
    cells = [row[position].strip() for row in rows[-20:] if position < len(row)]
    return sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
