"""Rewrite a file's local spelling of numbers and dates in the standard one.

Cells stay text, so whatever is neither a number nor a date passes through untouched.
"""

import itertools
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import notice
from tocsin._types import Bools
from tocsin.tables.parsing import _spellings as spellings
from tocsin.tables.parsing._values import (
    as_text,
    matches,
    plain_numbers,
    present,
    row_name,
    spread_sample,
)

_KINDS = {
    "number": f"{spellings.POINT_NUMBER}|{spellings.COMMA_NUMBER}",
    # With dots and a short year, 1.2.10 is a version; a date would be 01.02.10.
    "year last": r"^(?:\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{4})",
    "date": f"{spellings.YEAR_FIRST}|{spellings.NAMED_MONTH}",
    "time of day": spellings.TIME_OF_DAY,
}
_DATES = ("year last", "date")
_AMBIGUOUS_NUMBER = r"^\W*[1-9]\d{0,2}%s\d{3}\W*$"
_SAY_WHICH = "Say which mark is the decimal one: --decimal ',' or --decimal '.'."


@dataclass
class Notation:
    """One file's decimal marks and date order, learned as its chunks are read."""

    decimal: str | None = None
    day_first: bool | None = None
    _kinds: dict[object, str] = field(default_factory=dict)
    _marks: dict[object, str] = field(default_factory=dict)
    _assumed: dict[object, str] = field(default_factory=dict)

    def rewrite(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OUT"]
        for name in names:
            if name not in self._kinds and (kind := _kind_of(frame[name])):
                self._kinds[name] = kind
        numbers = {own: as_text(frame[own]) for own in names if self._kinds.get(own) == "number"}
        for name, text in numbers.items():
            self._learn_mark(name, text)
        rewritten = {}
        for name, text in numbers.items():
            mark = self._mark_of(frame[name], text)
            if mark == "," or plain_numbers(text) is None:
                rewritten[name] = _standard_numbers(text, mark)
        for name, following in itertools.pairwise([*names, None]):
            if self._kinds.get(name) == "year last":
                rewritten[name] = self._standard_dates(frame[name])
            if self._kinds.get(name) in _DATES and self._kinds.get(following) == "time of day":
                days = rewritten[name] if name in rewritten else as_text(frame[name])
                if (stamps := _with_dates(days, as_text(frame[following]))) is not None:
                    notice(f"The times of day in {following!r} take their dates from {name!r}.")
                    rewritten[following] = stamps
        if rewritten:
            frame = frame.copy(deep=False)
            for name, text in rewritten.items():
                frame[name] = pd.arrays.ArrowStringArray(pa.chunked_array([text]))
        return frame

    def _learn_mark(self, name: object, text: pa.Array) -> None:
        """Look for a cell that only one decimal mark can explain, such as 1,5 or 1,234.5."""
        if self.decimal or name in self._marks:
            return
        marked = text.filter(matches(text, "[.,]"))
        if not len(marked):
            return
        for cells in (marked[:100], marked):
            point = matches(cells, spellings.POINT_NUMBER)
            comma = matches(cells, spellings.COMMA_NUMBER)
            if (point != comma).any():
                mark = self._marks[name] = "." if point.sum() >= comma.sum() else ","
                if self._assumed.get(name, mark) != mark:
                    raise spellings.AmbiguousSpelling(
                        f"Column {str(name)!r} has {cells.filter(point != comma)[0].as_py()!r} "
                        "after many rows that could be read either way.",
                        _SAY_WHICH,
                    )
                return

    def _mark_of(self, column: pd.Series, text: pa.Array) -> str:
        mark = self.decimal or self._marks.get(column.name) or self._assumed.get(column.name)
        if not mark:
            if not (ambiguous := matches(text, _AMBIGUOUS_NUMBER % "[.,]")).any():
                return "."
            at, elsewhere = int(ambiguous.argmax()), set(self._marks.values())
            if len(elsewhere) != 1 and "," in text[at].as_py():
                raise spellings.AmbiguousSpelling(
                    f"In column {str(column.name)!r}, {text[at].as_py()!r} ({row_name(column, at)})"
                    " could have a decimal comma or a thousands separator.",
                    _SAY_WHICH,
                )
            mark = self._assumed[column.name] = "," if elsewhere == {","} else "."
        if mark == "," and not self.decimal:
            notice("Numbers are read with a decimal comma. --decimal overrides that.")
        return mark

    def _standard_dates(self, column: pd.Series) -> pa.Array:
        """Dates of ambiguous order stay as they are: only a clock needs to know."""
        text = as_text(column)
        dated = matches(text, spellings.YEAR_LAST)
        if not dated.any():
            return text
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
        stamps = pc.binary_join_element_wise(date, rest, nothing)
        possible = pc.less_equal(month.cast(pa.int8()), 12)
        return _replaced(text, dated, pc.if_else(possible, stamps, text.filter(dated)))


def _kind_of(column: pd.Series) -> str | None:
    """None while it holds only gaps or words: numbers may yet begin in a later chunk."""
    sample = present(as_text(spread_sample(column)))
    if len(sample) and plain_numbers(sample) is not None:
        return "number"
    for kind, pattern in _KINDS.items():
        if 2 * matches(sample, pattern).sum() > len(sample):
            return kind
    return None


def _with_dates(days: pa.Array, hours: pa.Array) -> pa.Array | None:
    """A logger's separate date and time, as one stamp. The time alone would mix up the days."""
    whole = matches(hours, spellings.TIME_OF_DAY) & matches(days, "^[^:]{6,}$")
    if not whole.any():
        return None
    stamps = pc.binary_join_element_wise(days, hours, pa.scalar(" ", days.type))
    return _replaced(hours, whole, stamps.filter(whole))


def _standard_numbers(text: pa.Array, mark: str) -> pa.Array:
    if mark == "," and not pc.match_substring(text, ".").true_count:
        swapped = pc.replace_substring(text, ",", ".")
        if plain_numbers(swapped) is not None:
            return swapped
    numeric = matches(text, spellings.POINT_NUMBER if mark == "." else spellings.COMMA_NUMBER)
    if mark == ".":
        numeric &= ~matches(text, spellings.PLAIN_NUMBER)
    group = "," if mark == "." else "."
    cells = text.filter(numeric)
    for pattern, replacement in (
        (f"[{group}{spellings.GROUP_MARKS}{spellings.CURRENCIES})]", ""),
        (",", "."),
        ("[(−]", "-"),
        ("^(.+)-$", r"-\1"),
        ("%", "e-2"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return _replaced(text, numeric, cells)


def _replaced(text: pa.Array, chosen: Bools, cells: pa.Array) -> pa.Array:
    return pc.replace_with_mask(text, pa.array(chosen), cells)
