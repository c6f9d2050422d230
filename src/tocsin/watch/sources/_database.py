"""The user's database, and their query as a subquery of ours."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import sqlalchemy as sa

# What SQLAlchemy would take for a parameter, as in the text ' :x'.
_PARAMETER = re.compile(r"(?<![:\w\\]):(?=\w+(?![:\w]))")
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_BRACKETS = re.compile(r"\([^()]*\)")


def engine_for(url: str) -> sa.Engine:
    if sa.make_url(url).get_backend_name() != "sqlite":
        return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
    # A new connection each time, since the file may have been replaced.
    engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    sa.event.listen(engine, "do_connect", _allow_a_read_only_folder)
    return engine


def as_subquery(query: str, dialect: str) -> sa.Subquery:
    code = _QUOTED_OR_COMMENT.sub(lambda found: ("x" if found[1] else " ") * len(found[0]), query)
    if (code := code.rstrip()).endswith(";"):
        query = query[: len(code.rstrip("; \t\r\n"))]
    while _BRACKETS.search(code):
        code = _BRACKETS.sub(" ", code)
    ordered = re.search(r"(?i)\border\s+by\b", code)
    if dialect == "mssql" and ordered and not re.search(r"(?i)\b(top|offset)\b", code):
        query += "\nOFFSET 0 ROWS"  # SQL Server allows no other order in a subquery.
    # With a line end, so that a comment at the query's end leaves the bracket alone.
    return sa.text(_PARAMETER.sub(r"\\:", query.strip()) + "\n").columns().subquery("feed")


def _allow_a_read_only_folder(_dialect: Any, _record: Any, arguments: list[str], _: Any) -> None:
    """To read a database in WAL mode that nobody has open, SQLite would create its log.

    With no log, all is in the file itself, and it can be read as one that does not change. If a
    writer comes meanwhile, it writes to its log first.
    """
    path = Path(url2pathname(urlsplit(arguments[0]).path))
    if "?" not in arguments[0] or os.access(path.parent, os.W_OK) or not os.access(path, os.R_OK):
        return
    with path.open("rb") as file:
        uses_a_log = file.read(20)[18:] == b"\2\2"
    if uses_a_log and not Path(f"{path}-wal").exists():
        arguments[0] += "&immutable=1"
