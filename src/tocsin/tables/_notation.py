"""Rewrite a file's local spelling of numbers and dates in the standard one.

Cells stay text, so whatever is neither a number nor a date passes through untouched.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import notice
from tocsin._types import Bools
from tocsin.errors import TocsinError
from tocsin.tables import _spellings as spellings
from tocsin.tables._values import as_text, matches, present, row_name, spread_sample


@dataclass
class Notation:
    """What is known of one file's habits. It carries over from one chunk to the next."""

    decimal: str | None = None
    day_first: bool | None = None
    _marks: dict[object, str] = field(default_factory=dict)

    def rewrite(self, frame: pd.DataFrame) -> pd.DataFrame:
        numbers: dict[object, pa.Array] = {}
        rewritten = {}
        for name in (name for name, dtype in frame.dtypes.items() if dtype.kind in "OUT"):
            sample = present(as_text(spread_sample(frame[name])))
            if _mostly(sample, f"{spellings.POINT_NUMBER}|{spellings.COMMA_NUMBER}"):
                numbers[name] = as_text(frame[name])
                self._learn_mark(name, numbers[name])
            elif _mostly(sample, spellings.YEAR_LAST):
                rewritten[name] = self._standard_dates(frame[name])
        for name, text in numbers.items():
            mark = self._mark_of(frame[name], text)
            if mark == "," or not _is_standard(text):
                rewritten[name] = _standard_numbers(text, mark)
        if rewritten:
            frame = frame.copy(deep=False)
            for name, text in rewritten.items():
                frame[name] = pd.arrays.ArrowStringArray(pa.chunked_array([text]))
        return frame

    def _learn_mark(self, name: object, text: pa.Array) -> None:
        """Look for a cell that only one decimal mark can explain, such as 1,5 or 1,234.5."""
        if self.decimal or name in self._marks:
            return
        for cells in (text[:100], text):
            point = matches(cells, spellings.POINT_NUMBER)
            comma = matches(cells, spellings.COMMA_NUMBER)
            if (point != comma).any():
                self._marks[name] = "." if point.sum() >= comma.sum() else ","
                return

    def _mark_of(self, column: pd.Series, text: pa.Array) -> str:
        mark, elsewhere = self.decimal or self._marks.get(column.name), set(self._marks.values())
        if not mark and len(elsewhere) == 1:
            mark = elsewhere.pop()
        if not mark and (open_cells := matches(text, r"^\W*\d{1,3},\d{3}\W*$")).any():
            at = int(open_cells.argmax())
            raise TocsinError(
                f"In column {str(column.name)!r}, {text[at].as_py()!r} ({row_name(column, at)}) "
                "could have a decimal comma or a thousands separator. Say which mark is the "
                "decimal one: --decimal ',' or --decimal '.'."
            )
        if mark == "," and not self.decimal:
            notice("Numbers are read with a decimal comma. --decimal overrides that.")
        return mark or "."

    def _standard_dates(self, column: pd.Series) -> pa.Array:
        """Dates whose order is still open stay as they are: it matters only for a clock."""
        text = as_text(column)
        dated = matches(text, spellings.YEAR_LAST)
        parts = pc.extract_regex(text.filter(dated), spellings.YEAR_LAST)
        first, mark, second, year, rest = parts.flatten()
        if self.day_first is None:
            first_is_day, second_is_day = (
                pc.max(part.cast(pa.int8())).as_py() > 12 for part in (first, second)
            )
            if first_is_day == second_is_day and (first_is_day or mark[0].as_py() != "."):
                return text
            self.day_first = not second_is_day
            notice(f"Dates are read {'day' if self.day_first else 'month'} first.")
        day, month = (first, second) if self.day_first else (second, first)
        year = pc.replace_substring_regex(year, r"^([7-9]\d)$", r"19\1")
        year = pc.replace_substring_regex(year, r"^(\d\d)$", r"20\1")
        dash, nothing = pa.scalar("-", text.type), pa.scalar("", text.type)
        padded = (pc.utf8_lpad(part, 2, "0") for part in (month, day))
        date = pc.binary_join_element_wise(year, *padded, dash)
        return _replaced(text, dated, pc.binary_join_element_wise(date, rest, nothing))


def _mostly(text: pa.Array, pattern: str) -> bool:
    return len(text) > 0 and matches(text, pattern).mean() > 0.5


def _is_standard(text: pa.Array) -> bool:
    try:
        text.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _standard_numbers(text: pa.Array, mark: str) -> pa.Array:
    numeric = matches(text, spellings.POINT_NUMBER if mark == "." else spellings.COMMA_NUMBER)
    group = "," if mark == "." else "."
    cells = text.filter(numeric)
    for pattern, replacement in (
        (f"[{group}{spellings.GROUP_MARKS}{spellings.CURRENCIES})]", ""),
        (",", "."),
        ("[(−]", "-"),
        ("%", "e-2"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return _replaced(text, numeric, cells)


def _replaced(text: pa.Array, chosen: Bools, cells: pa.Array) -> pa.Array:
    return pc.replace_with_mask(text, pa.array(np.asarray(chosen)), cells)
