"""Any SQL query, read in the order of one of its columns."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from tocsin._feedback import collect_notices
from tocsin.errors import TocsinError
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import AmbiguousSpelling, find_column, read_clock
from tocsin.watch.settings import SqlSettings
from tocsin.watch.sources._clock import find_clock
from tocsin.watch.sources._database import as_subquery, engine_for
from tocsin.watch.sources._segments import UNREAD, Segment, checksum, split, thinned
from tocsin.watch.sources._source import Cursor, Fetched

_PAGE_ROWS = 50_000
_SAMPLE_ROWS = 200
# An update changes no count, so each fetch reads the last values again, up to so many rows.
_RECENT_VALUES, _RECENT_ROWS = 10, 10_000
_RECENTLY_CHANGED = 8
# Each fetch counts this many of the last rows. To count them all may take this share of the time.
_COUNTED_ROWS, _COUNTING_SHARE = 200_000, 0.05

_SqlRow = tuple[Any, ...]


class _Query:
    """The statements of one fetch. The database filters the user's query by bound parameters."""

    def __init__(self, connection: sa.Connection, feed: sa.Subquery, column: str) -> None:
        self._connection, self._feed = connection, feed
        self._column: sa.ColumnClause[Any] = sa.column(column)
        self._all = sa.select(sa.text("feed.*")).select_from(feed).order_by(self._column)
        self.names: list[str] = []

    @property
    def position(self) -> int:
        """Of the cursor column in a row."""
        return self.names.index(self._column.name)

    def counts(self, segments: list[Segment], first: int) -> dict[int | None, int]:
        """The rows of each segment from the `first` on. Those with no value are under None."""
        rows = sa.select(self._place(segments)).select_from(self._feed)
        placed = (rows.where(self._between(segments[:first], None)) if first else rows).subquery()
        counting = sa.select(placed.c[0], sa.func.count()).group_by(placed.c[0])
        return {row[0]: row[1] for row in self._connection.execute(counting)}

    def rows_of(self, segments: list[Segment], chosen: set[int]) -> dict[int, list[_SqlRow]]:
        runs = (
            list(run)
            for wanted, run in groupby(range(len(segments)), chosen.__contains__)
            if wanted
        )
        stretches = [self._between(segments[: run[0]], segments[run[-1]]) for run in runs]
        found = defaultdict(list)
        if stretches:
            statement = self._all.add_columns(self._place(segments)).where(sa.or_(*stretches))
            result = self._connection.execute(statement)
            self.names = list(result.keys())[:-1]
            for row in result:
                found[row[-1]].append(tuple(row[:-1]))
        return found

    def page(self, below: list[Segment], segment: Segment | None) -> tuple[list[_SqlRow], bool]:
        """The first rows above the segments `below`, with all ties, and whether more may follow."""
        result = self._connection.execute(
            self._all.where(self._between(below, segment)).limit(_PAGE_ROWS)
        )
        self.names, rows = list(result.keys()), list(map(tuple, result))
        if len(rows) < _PAGE_ROWS:
            return rows, False
        last = rows[-1][self.position]
        tied = self._connection.execute(self._all.where(self._column == _bound(last)))
        return [*(row for row in rows if row[self.position] != last), *map(tuple, tied)], True

    def _between(self, below: list[Segment], upper: Segment | None) -> sa.ColumnElement[bool]:
        above = self._column > _bound(below[-1].top) if below else self._column.is_not(None)
        return above if upper is None else above & (self._column <= _bound(upper.top))

    def _place(self, segments: list[Segment]) -> sa.Label[Any]:
        tests = [*(self._column <= _bound(each.top) for each in segments), self._between([], None)]
        cases = [(test, sa.literal_column(str(at), sa.Integer)) for at, test in enumerate(tests)]
        return sa.case(*cases).label("tocsin_segment")


class SqlSource:
    """Each fetch reads what lies beyond the segments, and those segments that have changed."""

    def __init__(self, settings: SqlSettings, clock: str | None) -> None:
        self._settings, self._clock = settings, clock
        self._engine = engine_for(settings.sql)
        self._feed = as_subquery(settings.query, self._engine.dialect.name)
        self._count_at = 0.0

    def fetch(self, cursor: Cursor) -> Fetched:
        try:
            with self._engine.connect() as connection:
                return self._fetch(connection, cursor)
        except sa.exc.SQLAlchemyError as error:
            reason = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise TocsinError(f"The query failed: {reason}") from error

    def close(self) -> None:
        self._engine.dispose()

    def _fetch(self, connection: sa.Connection, cursor: Cursor) -> Fetched:
        if (column := cursor.get("column") or self._cursor_column(connection)) is None:
            return Fetched(pd.DataFrame(), cursor)
        query, now = _Query(connection, self._feed, column), time.time()
        segments = list(map(Segment.loaded, cursor.get("segments", [])))
        recent, (first, counts) = self._recent(segments), self._count(query, segments)
        segments, miscounted = _compared(segments, counts, first)
        empty = cursor.get("empty", 0) if first else counts.get(None, 0)
        segments, again = _read_again(query, segments, recent | miscounted, now)
        new, more = query.page(segments, None)
        segments = thinned(segments + split(new, query.position, 0.0), now)
        return Fetched(
            _frame(again + new, query.names) if again or new else pd.DataFrame(),
            {"column": column, "segments": [each.saved() for each in segments], "empty": empty},
            more=more or any(each.rows == UNREAD for each in segments),
            snapshot=len(again) + (0 if self._settings.cursor else len(new)),
            rejected={f"no {column}": max(0, empty - cursor.get("empty", 0))},
        )

    def _count(self, query: _Query, segments: list[Segment]) -> tuple[int, dict[int | None, int]]:
        """The first segment that was counted, and the counts."""
        if not segments:
            return 0, {}
        if (start := time.monotonic()) >= self._count_at:
            counts = query.counts(segments, 0)
            self._count_at = start + (time.monotonic() - start) / _COUNTING_SHARE
            return 0, counts
        above = accumulate(each.rows or 0 for each in reversed(segments))
        first = sum(rows > _COUNTED_ROWS for rows in above)
        return first, query.counts(segments, first)

    def _cursor_column(self, connection: sa.Connection) -> str | None:
        """None while the query gives no rows to tell it from."""
        first = sa.select(sa.text("*")).select_from(self._feed).limit(_SAMPLE_ROWS)
        result = connection.execute(first)
        sample = _frame(list(map(tuple, result)), list(result.keys()))
        if sample.empty:
            return None
        if (clock := self._clock or find_clock(sample)) is None:
            raise TocsinError("The query gives no column of times. Name one with the key `time`.")
        return find_column(sample, self._settings.cursor or clock)

    def _recent(self, segments: list[Segment]) -> set[int]:
        """The segments whose rows may yet be updated: the last, and those that changed last."""
        settings, ages = self._settings, np.full(len(segments), np.inf)
        if segments and settings.cursor is None:
            with collect_notices(mute=True):
                times = read_clock(pd.Series([str(each.top) for each in segments]))
            ages = times[-1] - times
        last, values = [], 0
        for at in reversed(range(len(segments))):
            if values >= _RECENT_VALUES and not ages[at] <= settings.late:
                break
            last.append(at)
            values += segments[at].values
        changed = sorted(
            (each.changed_at, at) for at, each in enumerate(segments) if each.changed_at
        )
        chosen = {*last[:1], *np.flatnonzero(ages <= (settings.settle or 0)).tolist()}
        rows = 0
        for at in dict.fromkeys(last + [at for _, at in changed[::-1][:_RECENTLY_CHANGED]]):
            if (rows := rows + (segments[at].rows or 0)) <= _RECENT_ROWS:
                chosen.add(at)
        return {at for at in chosen if segments[at].rows not in (None, UNREAD)}


def _compared(
    segments: list[Segment], counts: dict[int | None, int], first: int
) -> tuple[list[Segment], set[int]]:
    """The segments, and which to read again at once. Those past a page of rows are left unread."""
    after, chosen, rows = list(segments), set[int](), 0
    for at, segment in enumerate(segments[first:], first):
        if segment.rows in (count := counts.get(at, 0), UNREAD):
            continue
        if segment.rows is None or _RECENT_ROWS < count < segment.rows:
            after[at] = replace(segment, rows=count)  # Old rows have been deleted.
        elif rows + count > _PAGE_ROWS:
            after[at] = replace(segment, rows=UNREAD)
        else:
            chosen, rows = chosen | {at}, rows + count
    return after, chosen


def _read_again(
    query: _Query, segments: list[Segment], chosen: set[int], now: float
) -> tuple[list[Segment], list[_SqlRow]]:
    """The `chosen` segments' rows where they have changed, and a page of those that are unread."""
    chosen = {at for at in chosen if segments[at].rows != UNREAD}
    found, after, changed, paged = query.rows_of(segments, chosen), [], [], False
    for at, segment in enumerate(segments):
        rows, more = found[at], False
        if segment.rows == UNREAD and not paged:
            (rows, more), paged = query.page(segments[:at], segment), True
        elif at not in chosen or (len(rows), checksum(rows)) == (segment.rows, segment.checksum):
            after.append(segment)
            continue
        changed += rows
        if more:
            after += [Segment.of(rows, query.position, now), segment]
        else:
            *pieces, last = split(rows, query.position, now) or [Segment(segment.top, 0)]
            after += [*pieces, replace(last, top=segment.top)]
    return after, changed


def _frame(rows: Sequence[_SqlRow], names: list[str]) -> pd.DataFrame:
    """As text, so that a row reads the same whatever rows come with it."""
    cells = pd.DataFrame(list(rows), columns=names, dtype=object)
    try:
        return read_table(cells.astype("string[pyarrow]"))
    except (UnicodeError, AmbiguousSpelling):  # One odd cell must not stop the other rows.
        text = cells.map(lambda cell: cell.hex() if isinstance(cell, bytes) else cell)
        return read_table(text.astype("string[pyarrow]"), ReadOptions(decimal="."))


def _bound(value: Any) -> sa.BindParameter[Any]:
    return sa.bindparam(None, value)
