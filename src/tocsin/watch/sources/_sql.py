"""Any SQL query, read in the order of one of its columns."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from tocsin.errors import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.parsing import find_column, read_clock
from tocsin.watch.settings import SqlSettings
from tocsin.watch.sources._clock import find_clock
from tocsin.watch.sources._source import Cursor, Fetched

_PAGE_ROWS = 50_000
_SAMPLE_ROWS = 200
# However slow the feed, a row that is late by fewer distinct times than this is still found.
_LATE_STEPS = 10
# What SQLAlchemy would take for a parameter, as in the text ' :x'.
_PARAMETER = re.compile(r"(?<![:\w\\]):(?=\w+(?![:\w]))")
_TYPES: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "Decimal": Decimal,
    "float": float,
    "int": int,
    "str": str,
}


class SqlSource:
    """The user's query is a subquery, which the database filters by bound parameters.

    Rows are not committed in the order of their times. So with the clock as cursor, each fetch
    reads the stretch from `floor` to `top` again, as well as what lies beyond `top`.
    """

    def __init__(self, settings: SqlSettings, clock: str | None) -> None:
        self._settings, self._clock = settings, clock
        # Through its own line, so that a comment at the query's end leaves the bracket alone.
        query = _PARAMETER.sub(r"\\:", settings.query.strip().rstrip(";")) + "\n"
        self._all = sa.select(sa.text("*")).select_from(sa.text(query).columns().subquery("feed"))
        self._engine = sa.create_engine(settings.sql, pool_pre_ping=True, hide_parameters=True)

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
        if (name := cursor.get("column") or self._cursor_column(connection)) is None:
            return Fetched(pd.DataFrame(), cursor)
        column: sa.ColumnClause[Any] = sa.column(name)
        seen: list[Any] = []
        beyond: sa.ColumnElement[bool] = column.is_not(None)
        if cursor:
            floor, top = _bound(cursor["floor"]), _bound(cursor["top"])
            again = self._all.where(column >= floor, column <= top).order_by(column)
            beyond, seen = column > top, list(connection.execute(again))
        result = connection.execute(self._all.where(beyond).order_by(column).limit(_PAGE_ROWS))
        names, new = list(result.keys()), list(result)
        if not (rows := seen + new):
            return Fetched(pd.DataFrame(), cursor)
        at = names.index(name)
        marks = list(dict.fromkeys(row[at] for row in rows))
        cursor = {"column": name, "floor": _saved(self._floor(marks)), "top": _saved(marks[-1])}
        return Fetched(_frame(rows, names), cursor, len(new) == _PAGE_ROWS)

    def _cursor_column(self, connection: sa.Connection) -> str | None:
        """None while the query gives no rows to tell it from."""
        result = connection.execute(self._all.limit(_SAMPLE_ROWS))
        sample = _frame(list(result), list(result.keys()))
        if sample.empty:
            return None
        if (clock := self._clock or find_clock(sample)) is None:
            raise TocsinError("The query gives no column of times. Name one with the key `time`.")
        return find_column(sample, self._settings.cursor or clock)

    def _floor(self, marks: list[Any]) -> Any:
        """Where the next fetch starts, among the cursor column's distinct values in order."""
        first = max(0, len(marks) - 1 - _LATE_STEPS)
        if self._settings.cursor is None:
            times = read_clock(pd.Series(marks))
            first = min(first, int(np.argmax(times >= times[-1] - self._settings.late)))
        return marks[first]


def _frame(rows: Sequence[Any], names: list[str]) -> pd.DataFrame:
    """As text, so that a row reads the same whatever rows come with it."""
    cells = pd.DataFrame(list(map(tuple, rows)), columns=names, dtype=object)
    return read_table(cells.astype("string[pyarrow]"))


def _saved(value: Any) -> list[str]:
    if (kind := type(value).__name__) not in _TYPES:
        raise TocsinError(f"The cursor column must hold times, numbers or text, not {kind}.")
    return [kind, str(value)]


def _bound(saved: list[str]) -> sa.BindParameter[Any]:
    return sa.bindparam(None, _TYPES[saved[0]](saved[1]))
