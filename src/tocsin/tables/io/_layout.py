"""Find the table within a sheet: below its titles and units, above its totals and notes."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import counted, listing, notice
from tocsin._types import Bools, Ints
from tocsin.errors import TocsinError
from tocsin.tables.io._cells import HEAD_ROWS, LINE, CellRows, LineCells, filled_width, holds_values
from tocsin.tables.io._limits import CHUNK_BYTES, check_padding, check_width, chunk_rows
from tocsin.tables.io._options import ReadOptions
from tocsin.tables.io._totals import TOTAL, footer_length
from tocsin.tables.parsing import checked_names, is_value, is_word, matches, positional_names

_MOST_UNIT_ROWS = 2


def table_chunks(
    batches: Iterator[CellRows], options: ReadOptions, *, live: bool = False, text: bool = True
) -> Iterator[pd.DataFrame]:
    """Text frames of the data rows, indexed by their lines.

    A `live` source has no known end, hence no footer. In `text`, unlike in a sheet, a line break
    within a cell starts a new line.
    """
    rows, head_rows = next(batches), HEAD_ROWS + (options.header_row or 0)
    if not live and len(rows) < head_rows:
        rows = pa.concat_arrays([rows, *itertools.islice(batches, 1)])
    body = _Body.after_header(rows[:head_rows].to_pylist(), options)
    rows = body.below_header(rows, text)
    if live:
        for batch in itertools.chain([rows], batches):
            yield from body.frames(batch)
        return
    for following in batches:
        ready = max(0, len(rows) - HEAD_ROWS)  # The last rows may turn out to be a footer.
        if rows[ready:].nbytes > CHUNK_BYTES:
            ready = len(rows)
        if ready:
            yield from body.frames(rows[:ready])
        rows = pa.concat_arrays([rows[ready:], following])
    footer = footer_length(rows[max(0, len(rows) - HEAD_ROWS) :].to_pylist(), len(body.names))
    yield from body.frames(rows[: len(rows) - footer])


@dataclass
class _Body:
    """Turns rows into frames, and keeps count of the lines for its messages."""

    names: list[str]
    header: LineCells
    line: int
    starts_with_values: bool
    rows_read: int = 0
    cells_read: int = 0
    counts_breaks: bool = False

    @classmethod
    def after_header(cls, rows: list[LineCells], options: ReadOptions) -> "_Body":
        head, header_row = [[cell.strip() for cell in row] for row in rows], options.header_row
        if not any(map(any, head)):
            raise TocsinError("It is empty.")
        if (header_row or 0) > len(head):
            raise TocsinError(f"`header_row` is {header_row}, past the last line.")
        lower = [row for row in head[len(head) // 3 :] if any(row)] or list(filter(any, head))
        width = check_width(Counter(map(filled_width, lower)).most_common(1)[0][0])
        filled = list(filter(any, head))
        value_columns = [j for j in range(width) if holds_values(filled[len(filled) // 2 :], j)]
        if (short := _header_after_row_names(head, width, header_row)) is not None:
            notice("The header is one name short, so the first column holds row names, as from R.")
            head[short] = ["", *head[short]]
        if header_row is None:
            at, named = _find_header(head, width, value_columns)
        else:
            at, named = max(0, header_row - 1), header_row > 0
        if named and not any(head[at]):
            raise TocsinError(f"`header_row` is {header_row}, but that line is blank.")
        if titles := [" ".join(row).strip() for row in head[:at] if any(row)]:
            notice(f"Left out above the table: {listing(titles, 3)}. `header_row` overrides that.")
        if not named:
            if header_row is None:
                notice("No header was found, so columns are x0, x1, …. `header_row` names one.")
            width = check_width(max(map(filled_width, head[at:])))
            return cls(positional_names(width), [], at, 0 in value_columns)

        start = at + 1
        for row in head[start : start + _MOST_UNIT_ROWS]:
            if not _holds_units(row, head[start + 1 :], value_columns):
                break
            notice(f"Left out as a row of units: {listing(filter(None, row), 4)}.", of_rows=True)
            start += 1
        width = check_width(max(filled_width(head[at]), min(width, len(head[at]))))
        return cls(
            checked_names(head[at][:width], options.wanted), rows[at], start, 0 in value_columns
        )

    def below_header(self, rows: CellRows, counts_breaks: bool) -> CellRows:
        above, self.line, self.counts_breaks = self.line, 0, counts_breaks
        self._next_lines(rows[:above])
        return rows[above:]

    def _next_lines(self, rows: CellRows) -> Ints:
        """The line on which each row begins."""
        heights = np.ones(len(rows), dtype=np.int64)
        if self.counts_breaks and _has_breaks(cells := rows.flatten()):
            breaks = np.r_[0, pc.count_substring(cells, "\n").to_numpy().cumsum()]
            offsets = rows.offsets.to_numpy()
            heights += np.diff(breaks[offsets - offsets[0]])
        first, self.line = self.line + 1, self.line + int(heights.sum())
        return first + heights.cumsum() - heights

    def frames(self, rows: CellRows) -> Iterator[pd.DataFrame]:
        """At least one frame, each small enough to score at once."""
        lengths = rows.value_lengths().to_numpy()
        written = lengths[(lengths > 1) | matches(pc.list_element(rows, 0), ".")]
        self.rows_read += len(written)
        self.cells_read += int(np.minimum(written, len(self.names)).sum())
        check_padding(self.rows_read, len(self.names), self.cells_read)
        count = 1 + len(rows) // chunk_rows(len(self.names))
        for at in range(count):
            yield self._frame(rows[at * len(rows) // count : (at + 1) * len(rows) // count])

    def _frame(self, rows: CellRows) -> pd.DataFrame:
        cells, offsets = rows.flatten(), rows.offsets.to_numpy()
        starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
        lines = self._next_lines(rows)
        self._check_long_rows(cells, starts, lengths, lines)
        kept = self._data_rows(rows, cells.take(starts), lengths)
        if len(short := np.flatnonzero(kept & (lengths < len(self.names)))):
            first = lines[short[0]]
            notice(f"{counted(len(short), 'line')} ended early (first: line {first:,}).")
        starts, lengths = starts[kept], lengths[kept]
        columns = {}
        for j, name in enumerate(self.names):
            column = cells.take(pa.array(starts + j, mask=lengths <= j if len(short) else None))
            columns[name] = pd.arrays.ArrowStringArray(
                column.fill_null("") if len(short) else column
            )
        return pd.DataFrame(columns, index=pd.Index(lines[kept], name=LINE), copy=False)

    def _check_long_rows(self, cells: pa.Array, starts: Ints, lengths: Ints, lines: Ints) -> None:
        """Refuse a value beyond the last column. Trailing separators are allowed."""
        width = len(self.names)
        if not (lengths > width).any():
            return
        extra = np.flatnonzero(np.arange(len(cells)) - np.repeat(starts, lengths) >= width)
        if (filled := matches(cells.take(extra), r"\S")).any():
            at = int(np.searchsorted(starts, extra[filled.argmax()], side="right")) - 1
            raise TocsinError(
                f"Line {lines[at]:,} has {lengths[at]:,} cells, but there are {width:,} "
                "columns. Check its quotation marks, or give `separator` or `header_row`."
            )

    def _data_rows(self, rows: CellRows, firsts: pa.Array, lengths: Ints) -> Bools:
        """All but blank lines, subtotals, and the header again where files were joined."""
        kept = np.ones(len(rows), dtype=bool)
        if len(self.names) > 1 and (lengths == 1).any():
            blank = (lengths == 1) & ~matches(firsts, r"\S")
            if blank.any():
                notice(f"{counted(blank.sum(), 'blank line')} left out.")
            kept &= ~blank
        if self.header:
            alike = pc.equal(firsts, self.header[0]).to_numpy(zero_copy_only=False)
            for at in np.flatnonzero(alike & kept):
                if rows[at].as_py() == self.header:
                    notice("The header is repeated further down. Those lines are left out.")
                    kept[at] = False
        if self.starts_with_values and (totals := matches(firsts, rf"^{TOTAL}\W*$")).any():
            notice(
                f"{counted(totals.sum(), 'row')} of totals within the table left out.", of_rows=True
            )
            kept &= ~totals
        return kept


def _has_breaks(cells: pa.Array) -> bool:
    """A quick look at all the text at once, since few files have any."""
    text = cells.buffers()[2]
    return text is not None and bool((np.frombuffer(text, np.uint8) == ord("\n")).any())


def _holds_units(row: LineCells, below: list[LineCells], value_columns: list[int]) -> bool:
    """Whether it has words or dashes above columns of values, and repeats no later row's word."""
    cells = [row[j] for j in value_columns if j < len(row)]
    if any(map(is_value, cells)) or not (any(map(is_word, cells)) or set(cells) - {""} == {"-"}):
        return False
    words = [(j, cell) for j, cell in enumerate(row) if is_word(cell)]
    return not any(later[j : j + 1] == [cell] for j, cell in words for later in below)


def _header_after_row_names(
    rows: list[LineCells], width: int, header_row: int | None
) -> int | None:
    """Where the header is, if it names all columns but a first one of distinct row names."""
    at = next(
        (at for at, row in enumerate(rows) if len(row) == width - 1 and _all_words(row)), None
    )
    if at is None or width < 3 or header_row not in (None, at + 1):
        return None
    body = [row for row in rows[at + 1 :] if any(row)]
    if not body or {len(row) for row in body} != {width} or _all_words(body[0]):
        return None
    names = {row[0] for row in body}
    # A long number or a date in the first column is data, and the short header a mistake.
    fitting = all(map(is_word, names)) or all(name.isdecimal() and len(name) < 9 for name in names)
    return at if fitting and len(names) == len(body) > 1 and all(rows[at]) else None


def _find_header(rows: list[LineCells], width: int, value_columns: list[int]) -> tuple[int, bool]:
    """Where the table starts, and whether that row names the columns.

    A title fills few of the columns. A header fills most, with words where the data has values.
    """
    for at, row in enumerate(rows):
        filled = sum(map(bool, row)) + (not (row or [""])[0] and any(row))  # pandas' index.
        cells = [row[j] for j in value_columns if j < len(row)]
        words = sum(bool(cell) and not is_value(cell) for cell in cells)
        is_short = filled < 0.75 * width and not (filled == len(row) == width - 1 > 1)
        if is_short and (words or sum(map(is_value, cells)) <= width / 2):
            continue
        following = next((later for later in rows[at + 1 :] if any(later)), [])
        is_title = _all_words(following) and (
            sum(map(bool, following)) > filled
            or following is not rows[at + 1]
            or row[0].startswith("# ")
        )
        if value_columns and is_title:
            continue
        numbered = [cell for cell in row if cell] == list(map(str, range(sum(map(bool, row)))))
        return at, not value_columns or any(map(is_word, cells)) or (numbered and width > 2)
    return next(at for at, row in enumerate(rows) if any(row)), True


def _all_words(row: LineCells) -> bool:
    return any(map(is_word, row)) and not any(map(is_value, row))
