"""Find the table within a sheet: below its titles and units, above its totals and notes."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin._feedback import counted, listing, notice
from tocsin.errors import TocsinError
from tocsin.tables._columns import checked_names, positional_names
from tocsin.tables._delimited import Cells
from tocsin.tables._options import check_width
from tocsin.tables._spellings import is_value, is_word
from tocsin.tables._values import parse_numbers

HEAD_ROWS = 100
_MOST_UNIT_ROWS = 2
_MOST_FOOTER_ROWS = 8
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|average|avg|mean|합계|총계|合計|合计)\W*", re.I
)


def table_chunks(
    batches: Iterator[list[Cells]], header_row: int | None, *, live: bool = False
) -> Iterator[pd.DataFrame]:
    """Text frames of the data rows. A `live` source has no known end, hence no footer."""
    rows = next(batches, [])
    body = _Body.after_header(rows, header_row)
    rows = rows[body.line :]
    if live:
        yield from map(body.frame, itertools.chain([rows], batches))
        return
    for following in batches:
        rows, held = rows[:-HEAD_ROWS], rows[-HEAD_ROWS:]
        if rows:
            yield body.frame(rows)
        rows = held + following
    yield body.frame(_without_footer(rows, len(body.names)))


def without_sum_row(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Leave out a last row that adds up the others, even if nothing calls it a total."""
    last = next(chunks)
    sampled = last.head(HEAD_ROWS)
    watched = [name for name in last if np.isfinite(parse_numbers(sampled[name])[0]).any()][-4:]
    sums = np.zeros(len(watched))
    for chunk in chunks:
        sums += [np.nansum(parse_numbers(last[name])[0]) for name in watched]
        yield last
        last = chunk
    verdicts = []
    for name, earlier in zip(watched, sums, strict=True):
        values = parse_numbers(last[name])[0]
        if len(values) > 4 and abs(values[-1]) > 2 * np.abs(np.nan_to_num(values[:-1])).max():
            with np.errstate(all="ignore"):
                verdicts.append(np.isclose(values[-1], earlier + np.nansum(values[:-1]), rtol=1e-4))
    if verdicts and all(verdicts):
        notice("The last row is the sum of the rows above it, and is left out.")
        last = last.iloc[:-1]
    yield last


@dataclass
class _Body:
    """Turns rows into frames, and keeps count of the lines for its messages."""

    names: list[str]
    header: Cells
    line: int

    @classmethod
    def after_header(cls, rows: list[Cells], header_row: int | None) -> "_Body":
        head = [[cell.strip() for cell in row] for row in rows[: HEAD_ROWS + (header_row or 0)]]
        if not any(map(any, head)):
            raise TocsinError("It is empty.")
        if (header_row or 0) > len(head):
            raise TocsinError(f"--header-row is {header_row}, past the last line.")
        lower = [row for row in head[len(head) // 3 :] if any(row)] or head
        width = Counter(map(_width, lower)).most_common(1)[0][0]
        check_width(width)
        valued = [j for j in range(width) if _holds_values(lower, j)]
        if header_row is None:
            at, named = _find_header(head, width, valued)
        else:
            at, named = max(0, header_row - 1), header_row > 0
        if titles := [" ".join(row).strip() for row in head[:at] if any(row)]:
            notice(f"Left out above the table: {listing(titles, 3)}. --header-row overrides that.")
        if not named:
            if header_row is None:
                notice("No header was found, so columns are x0, x1, …. --header-row names one.")
            return cls(positional_names(max(map(_width, head[at:]))), [], at)

        header, start = rows[at], at + 1
        for row in head[start : start + _MOST_UNIT_ROWS]:
            cells = [row[j] for j in valued if j < len(row)]
            if any(map(is_value, cells)) or not any(map(is_word, cells)):
                break
            notice(f"Left out as a row of units: {listing(filter(None, row), 4)}.")
            start += 1
        width = max(_width(head[at]), min(width, len(header)))
        check_width(width)
        return cls(checked_names(head[at][:width]), header, start)

    def frame(self, rows: list[Cells]) -> pd.DataFrame:
        width, first_line = len(self.names), self.line + 1
        self.line += len(rows)
        if set(map(len, rows)) != {width} or self.header in rows:
            rows = list(self._tidied(rows, first_line))
        cells = pa.array(list(itertools.chain.from_iterable(rows)), pa.large_string())
        columns = (cells.take(np.arange(j, len(cells), width)) for j in range(width))
        arrays = map(pd.arrays.ArrowStringArray, columns)
        return pd.DataFrame(dict(zip(self.names, arrays, strict=True)), copy=False)

    def _tidied(self, rows: list[Cells], first_line: int) -> Iterator[Cells]:
        width, blank, short = len(self.names), 0, []
        for line, row in enumerate(rows, first_line):
            if len(row) > width and _width(row) > width:
                raise TocsinError(
                    f"Line {line:,} has {_width(row)} cells, but there are {width} columns. Check "
                    "its quotation marks, or give --separator or --header-row."
                )
            if len(row) <= 1 and not _width(row) and width > 1:
                blank += 1
            elif row == self.header:
                notice("The header is repeated further down. Those lines are left out.")
            else:
                short += [line] * (0 < len(row) < width)
                yield row[:width] + [""] * (width - len(row))
        if blank:
            notice(f"{counted(blank, 'blank line')} left out.")
        if short:
            notice(f"{counted(len(short), 'line')} ended early (first: line {short[0]:,}).")


def _width(row: Cells) -> int:
    """Its length without empty cells at the end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _holds_values(rows: list[Cells], position: int) -> bool:
    cells = [row[position] for row in rows[-20:] if position < len(row)]
    return sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))


def _find_header(rows: list[Cells], width: int, valued: list[int]) -> tuple[int, bool]:
    """Where the table starts, and whether that row names the columns.

    A title fills few of the columns. A header fills most, with words where the data has values.
    """
    for at, row in enumerate(rows):
        filled = sum(map(bool, row)) + (not (row or [""])[0] and any(row))  # An index has no name.
        cells = [row[j] for j in valued if j < len(row)]
        words = sum(bool(cell) and not is_value(cell) for cell in cells)
        if filled < 0.75 * width and (words or sum(map(is_value, cells)) <= width / 2):
            continue
        following = next((later for later in rows[at + 1 :] if any(later)), [])
        titled = _all_words(following) and (
            sum(map(bool, following)) > filled or following is not rows[at + 1]
        )
        if valued and titled:
            continue
        counting = [cell for cell in row if cell] == list(map(str, range(sum(map(bool, row)))))
        return at, not valued or any(map(is_word, cells)) or (counting and width > 2)
    return next(at for at, row in enumerate(rows) if any(row)), True


def _all_words(row: Cells) -> bool:
    return any(map(is_word, row)) and not any(map(is_value, row))


def _without_footer(rows: list[Cells], width: int) -> list[Cells]:
    end = len(rows)
    above = rows[-HEAD_ROWS : max(1, end - _MOST_FOOTER_ROWS)]
    while end and (not _width(rows[end - 1]) or _is_footer(rows[end - 1], above, width)):
        end -= 1
    if footers := [" ".join(row).strip() for row in rows[end:] if _width(row)]:
        notice(f"Left out below the table, as totals or notes: {listing(footers, 3)}.")
    elif empty := sum(len(row) == width for row in rows[end:]):
        notice(f"{counted(empty, 'empty row')} at the end left out.")
    return rows[:end]


def _is_footer(row: Cells, above: list[Cells], width: int) -> bool:
    cells = [cell.strip() for cell in row]
    for position, cell in enumerate(cells):
        if _TOTAL.fullmatch(cell):
            # The same word higher up in the column makes it a category.
            return not any(other[position : position + 1] == row[position:][:1] for other in above)
    alone = width > 1 and _width(cells) == 1 and is_word(cells[0])
    return alone and (len(row) < width or _holds_values(above, 0))
