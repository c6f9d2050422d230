"""Rewrite a file's local spelling of numbers and dates in the standard one.

Cells stay text, so whatever is neither a number nor a date passes through untouched.
"""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_string_dtype

from tocsin._feedback import listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.parsing import _spellings as spellings
from tocsin.tables.parsing._columns import Wanted, match_columns
from tocsin.tables.parsing._dates import day_comes_first, formatted_times, iso_dates, with_dates
from tocsin.tables.parsing._values import (
    as_text,
    matches,
    plain_numbers,
    present,
    replaced,
    row_name,
    spread_sample,
)

_Texts: TypeAlias = dict[str, pa.Array]

_KINDS = {
    "number": f"{spellings.POINT_NUMBER}|{spellings.COMMA_NUMBER}",
    # With dots and a short year, 1.2.10 is a version; a date would be 01.02.10.
    "year last": r"^(?:\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{4})",
    "date": spellings.CLEAR_DATE,
    "time of day": spellings.TIME_OF_DAY,
}
_TIME_NAME = re.compile(r"(?i)(.*[\W_])?(date|day|(date.?)?time(stamp)?)")
_DATES = ("year last", "date")
_TIMES = ("time of day", "dotted time")
_AMBIGUOUS_NUMBER = r"^\W*[1-9]\d{0,2}%s\d{3}\W*$"
_SAY_WHICH = "Say which mark is the decimal one: `decimal=','` or `decimal='.'`."


@dataclass
class Notation:
    """One file's decimal marks and date order, learned as its chunks are read.

    Columns that are not `wanted` still help to tell these, but are not rewritten.
    """

    decimal: str | None = None
    day_first: bool | None = None
    time_format: str | None = None
    wanted: Wanted = field(default_factory=Wanted)
    _kinds: dict[str, str] = field(default_factory=dict)
    _marks: dict[object, str] = field(default_factory=dict)
    _assumed: dict[object, str] = field(default_factory=dict)

    def rewrite(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OUT"]
        if not (names or self.time_format or self.wanted.time_formats):
            return frame
        wanted = self.wanted.among(list(frame.columns))
        rewritten = self._in_time_format(frame)
        written = self._examined(frame, [name for name in names if name in wanted], wanted)
        if not wanted.issuperset(names) and self._needs_evidence(written):
            others = [own for own in names if own not in wanted and is_string_dtype(frame[own])]
            written |= self._examined(frame, others, wanted)
        texts = {name: _narrow(written[name]) for name in names if name in written}
        for name, text in texts.items():
            if name in wanted and self._kinds[name] == "number":
                try:
                    mark = self._mark_of(frame[name], text)
                except spellings.AmbiguousSpelling:
                    if self.wanted.may_be_feature(name):
                        raise
                    continue
                plain = mark == "." and plain_numbers(text) is not None
                rewritten[name] = text if plain else _standard_numbers(text, mark)
        self._rewrite_dates(names, texts, wanted, rewritten)
        changed = [
            name
            for name, text in rewritten.items()
            if name in wanted and text is not written.get(name)
        ]
        if changed:
            frame = frame.copy(deep=False)
            for name in changed:
                frame[name] = pd.arrays.ArrowStringArray(pa.chunked_array([rewritten[name]]))
        return frame

    def _examined(self, frame: pd.DataFrame, names: list[str], wanted: set[str]) -> _Texts:
        """The text of those columns that hold numbers or times. It learns their decimal marks."""
        for name in names:
            if name not in self._kinds and (kind := _kind_of(frame[name], name in wanted)):
                self._kinds[name] = kind
        written = {name: as_text(frame[name]) for name in names if name in self._kinds}
        for name, text in written.items():
            if self._kinds[name] == "number":
                self._learn_mark(name, _narrow(text))
        return written

    def _needs_evidence(self, written: _Texts) -> bool:
        """Whether other columns could settle how these are read."""
        for name, text in written.items():
            kind = self._kinds[name]
            marked = self.decimal or name in self._marks or name in self._assumed
            if kind in _TIMES or (kind == "year last" and self.day_first is None):
                return True
            if kind == "number" and not marked and matches(_narrow(text), "[.,]").any():
                return True
        return False

    def _in_time_format(self, frame: pd.DataFrame) -> _Texts:
        """The columns that follow the given format, or else the one that a model remembers."""
        if not self.time_format:
            known = dict(self.wanted.time_formats)
            found = zip(match_columns(list(frame), list(known)), known.values(), strict=True)
            formats = {name: own for name, own in found if name and frame[name].dtype.kind != "M"}
        else:
            if len(frame) and "formatted" not in self._kinds.values():
                self._kinds |= dict.fromkeys(_columns_in(frame, self.time_format), "formatted")
            names = (name for name, kind in self._kinds.items() if kind == "formatted")
            formats = dict.fromkeys(names, self.time_format)
        rewritten = {}
        for name, own in formats.items():
            text, read = formatted_times(as_text(frame[name]), own)
            if read.any():
                rewritten[name], self._kinds[name] = text, "formatted"
        return rewritten

    def _rewrite_dates(
        self,
        names: list[str],
        texts: _Texts,
        wanted: set[str],
        rewritten: _Texts,
    ) -> None:
        """Dates of ambiguous order stay as they are: only a clock needs to know."""
        year_last = [name for name in texts if self._kinds[name] == "year last"]
        for name in year_last:
            if self.day_first is None:
                self.day_first = day_comes_first(texts[name])
                if self.day_first is not None:
                    notice(f"Dates are read {'day' if self.day_first else 'month'} first.")
        for name, following in zip(names, [*names[1:], ""], strict=False):
            has_times = self._kinds.get(following) in _TIMES and following in wanted
            if name in texts and self._kinds[name] in _DATES and (name in wanted or has_times):
                order = self.day_first if name in year_last else None
                rewritten[name] = iso_dates(texts[name], order)
            if has_times and name in rewritten and self._kinds[name] in (*_DATES, "formatted"):
                stamps = with_dates(rewritten[name], texts[following])
                if stamps is not None:
                    notice(f"The times of day in {following!r} take their dates from {name!r}.")
                    rewritten[following] = stamps

    def _learn_mark(self, name: str, text: pa.Array) -> None:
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
            notice("Numbers are read with a decimal comma. `decimal` overrides that.")
        return mark


def _columns_in(frame: pd.DataFrame, time_format: str) -> list[str]:
    """Digits can fit a format by chance, so only one such column counts: by name, or the first."""
    found: list[str] = []
    for name in sorted(frame, key=lambda own: not _TIME_NAME.fullmatch(own)):
        if frame[name].dtype.kind in "iuf" or is_string_dtype(frame[name].dropna()):
            sample = present(as_text(spread_sample(frame[name], 100)))
            fits = 2 * formatted_times(sample, time_format)[1].sum() > len(sample)
            if fits and not (found and plain_numbers(sample) is not None):
                found.append(name)
    if not found:
        raise TocsinError(f"No column has times in the `time_format` {time_format!r}.")
    notice(f"Read by `time_format`: {listing(found)}.")
    return found


def _narrow(text: pa.Array) -> pa.Array:
    """Full-width digits, and the signs and marks beside them, as their ASCII forms."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    wide = matches(text, spellings.FULL_WIDTH_DIGIT)
    if not wide.any():
        return text
    return replaced(text, wide, pc.utf8_normalize(text.filter(wide), "NFKC"))


def _kind_of(column: pd.Series, wanted: bool) -> str | None:
    """None while it holds only gaps or words: numbers may yet begin in a later chunk."""
    sample = _narrow(present(as_text(spread_sample(column))))
    if len(sample) and plain_numbers(sample) is not None:
        name = str(column.name)
        if wanted and _TIME_NAME.fullmatch(name) and formatted_times(sample, "serial")[1].all():
            notice(f"If {name!r} holds a spreadsheet's day numbers, give `time_format='serial'`.")
        return "number"
    # 18.00.00 is a time of day, since no date has a month or a day 00.
    dotted = matches(sample, r"^[0-2]?\d\.[0-5]\d\.[0-5]\d$")
    if dotted.all() and matches(sample, r"^00?\.|\.00\.").any():
        return "dotted time"
    for kind, pattern in _KINDS.items():
        if 2 * matches(sample, pattern).sum() > len(sample):
            return kind
    timed = sample.filter(matches(sample, r"^.{0,25}\d\D{1,6}\d\d?:\d\d.{0,15}$"))
    if wanted and 2 * len(timed) > len(sample):
        notice(f"If {str(column.name)!r} holds times, give their spelling with `time_format`.")
    return None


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
    return replaced(text, numeric, cells)
