"""Read a file's latest lines in the layout that its earlier lines have shown."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from tocsin._feedback import collect_notices, counted, notice
from tocsin.errors import TocsinError
from tocsin.tables.io import ReadOptions, read_with_originals
from tocsin.watch.sources._lines import has_values, is_unclosed, names_columns

_HEAD_LINES = 20
# More bad lines than this, with no good one, are no accident: the file needs a setting.
_MOST_BAD_LINES = 50


@dataclass(frozen=True)
class FileLayout:
    """`head` has the header and the first lines after it, as Latin-1. It gives `head_rows` rows.

    `midway` says that this header was found further down, where `header_row` does not apply.
    """

    head: str = ""
    head_rows: int = 0
    midway: bool = False
    day_first: bool | None = None


class Parsed(NamedTuple):
    """The rows of the first `used` lines, of which `unreadable` gave none."""

    rows: pd.DataFrame
    layout: FileLayout
    used: int
    unreadable: int


class _Table(NamedTuple):
    rows: pd.DataFrame
    day_first: bool | None


class LineParser:
    def __init__(self, options: ReadOptions, file_name: str) -> None:
        self._options, self._file_name = options, file_name

    def layout_at_start(self, lines: list[bytes], old: FileLayout) -> FileLayout:
        """A writer that is not restarted writes no new header, so the old one goes on serving."""
        fresh = FileLayout(day_first=old.day_first)
        if not (old.head and has_values(next(filter(bytes.strip, lines), b""))):
            return fresh
        # A title may hold a date too, but then the header follows it, as it did before.
        with collect_notices(mute=True), suppress(TocsinError):
            names, encoding = list(self._read([], old).rows), self._options.encoding
            wordy = (line for line in lines[:_HEAD_LINES] if not has_values(line))
            first = next((line for line in wordy if names_columns(line, names, encoding)), None)
            if first in old.head.encode("latin-1").splitlines(keepends=True)[1:]:
                return fresh
        return old

    def parse(self, lines: list[bytes], layout: FileLayout) -> Parsed:
        """Up to the next header that differs, since one table has one set of columns."""
        if not any(line.strip() for line in lines):
            return Parsed(pd.DataFrame(), layout, len(lines), 0)
        if (used := self._next_header(lines, layout)) == 0:
            layout = FileLayout(midway=True, day_first=layout.day_first)
            used = self._next_header(lines, layout)
        lines, broken = _without_broken(lines[:used])
        try:
            table, bad = self._read(lines, layout), 0
        except TocsinError as error:
            good = self._readable(lines, layout, error)
            table, bad, lines = self._read(good, layout), len(lines) - len(good), good
        rows = table.rows.iloc[layout.head_rows :].reset_index(drop=True)
        layout = self._with_more_head(replace(layout, day_first=table.day_first), lines)
        return Parsed(rows, layout, used, broken + bad)

    def _next_header(self, lines: list[bytes], layout: FileLayout) -> int:
        """Its position, or the number of lines if there is none."""
        head = layout.head.encode("latin-1").splitlines(keepends=True)
        known = [*head, *lines]
        first = next((at for at, line in enumerate(known) if has_values(line)), len(known))
        if self._options.header_row == 0 or known[0].lstrip().startswith(b"{"):
            return len(lines)
        above, names = set(known[:first]), None
        for at in range(max(first, len(head)), len(known)):
            if has_values(line := known[at]) or line in above:
                continue
            with collect_notices(mute=True), suppress(TocsinError):
                names = names or list(self._read(known[: first + 1], replace(layout, head="")).rows)
            if names and names_columns(line, names, self._options.encoding):
                return at - len(head)
        return len(lines)

    def _with_more_head(self, layout: FileLayout, lines: list[bytes]) -> FileLayout:
        wanted = _HEAD_LINES + (self._options.header_row or 0) - layout.head.count("\n")
        if wanted <= 0 or not lines:
            return layout
        layout = replace(layout, head=layout.head + b"".join(lines[:wanted]).decode("latin-1"))
        with collect_notices(mute=True):
            return replace(layout, head_rows=len(self._read([], layout).rows))

    def _readable(self, lines: list[bytes], layout: FileLayout, error: TocsinError) -> list[bytes]:
        """`lines` without those that cannot be read.

        They are found by halving. A machine that writes bad lines writes many, so one that is
        found condemns the others that have as many cells, or cannot be decoded either.
        """
        good: list[bytes] = []
        bad: list[bytes] = []
        flaws: set[int] = set()
        waiting, searches = [lines], 0
        while waiting:
            some = waiting.pop()
            if flaws:
                bad += [line for line in some if self._shape(line) in flaws]
                some = [line for line in some if self._shape(line) not in flaws]
            try:
                with collect_notices(mute=True):
                    self._read([*good[:_HEAD_LINES], *some], layout)
                good += some
            except TocsinError:
                if len(some) > 1:
                    waiting += [some[len(some) // 2 :], some[: len(some) // 2]]
                    continue
                bad, searches = bad + some, searches + 1
                sound = [*layout.head.encode("latin-1").splitlines(), *good[:_HEAD_LINES]]
                if searches > _MOST_BAD_LINES or not sound:
                    raise TocsinError(f"{self._file_name}: {error}") from error
                flaws |= set(map(self._shape, some)) - set(map(self._shape, sound))
        if len(bad) > _MOST_BAD_LINES and not any(map(has_values, good)):
            raise TocsinError(f"{self._file_name}: {error}") from error
        _tell_of(bad, error)
        return good

    def _shape(self, line: bytes) -> int:
        """How many separators lie outside its quotation marks, or −1 if it is no text."""
        try:
            outside = "".join(line.decode(self._options.encoding).split('"')[::2])
        except UnicodeError:
            return -1
        return max(map(outside.count, ",;\t|"))

    def _read(self, lines: list[bytes], layout: FileLayout) -> _Table:
        options = self._options
        if options.day_first is None:
            options = replace(options, day_first=layout.day_first)
        if layout.midway:
            options = replace(options, header_row=None)
        text = layout.head.encode("latin-1") + b"".join(lines)
        chunks = list(read_with_originals(text, options, live=True))
        rows = pd.concat([chunk.frame for chunk in chunks], ignore_index=True)
        return _Table(rows, chunks[-1].day_first)


def _without_broken(lines: list[bytes]) -> tuple[list[bytes], int]:
    """Leave out what a crash has cut short before a run of NULs, and what would swallow others."""
    text = b"".join(lines)
    cut = [line for line in lines if b"\0" in line] if b"\0" in text else []
    unclosed = list(filter(is_unclosed, lines)) if b'"' in text else []
    if cut or unclosed:
        ends = (line.rpartition(b"\0")[2] for line in lines)
        lines = [line for line in ends if not is_unclosed(line)]
    cut = [line for line in cut if line.rpartition(b"\0")[0].strip(b"\0")]
    _tell_of(cut, "It was cut short.")
    _tell_of(unclosed, "A quotation mark is unpaired.")
    return lines, len(cut) + len(unclosed)


def _tell_of(lines: list[bytes], why: object) -> None:
    if lines:
        notice(f"{counted(len(lines), 'line')} left out, such as {lines[0][:80]!r}. {why}")
