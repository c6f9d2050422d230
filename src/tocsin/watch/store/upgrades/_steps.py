"""The steps in order. A step that has been released is never changed.

A step works in plain SQL and JSON, since today's classes will change. It must not call
`executescript`, which commits.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tocsin.errors import TocsinError
from tocsin.watch.store.upgrades._incidents_2 import upgrade_incidents
from tocsin.watch.store.upgrades._readings_2 import upgrade_readings

_WAIT_SECONDS = 3


def upgrade(path: Path) -> None:
    """Take all steps in one transaction, so that a kill leaves the store as it was."""
    with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as sql, sql:
        try:
            # This mode fails while any other connection is open, such as an older watcher's.
            sql.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise TocsinError(
                f"{path} must be upgraded, but an earlier Tocsin is using it. Stop that first."
            ) from error
        (version,) = sql.execute("PRAGMA user_version").fetchone()
        for step in _STEPS[version - 1 :]:
            step(sql)
        sql.execute(f"PRAGMA user_version = {VERSION}")


def _to_version_2(sql: sqlite3.Connection) -> None:
    """Foreign keys are not enforced here, so a table can be rebuilt without losing others' rows."""
    upgrade_incidents(sql)
    for statement in (
        "ALTER TABLE streams RENAME TO old",
        "CREATE TABLE streams (stream TEXT, key TEXT, state BLOB, PRIMARY KEY (stream, key))",
        "INSERT INTO streams SELECT monitor, id, file FROM old JOIN machines ON id = machine",
        "DROP TABLE old",
        "CREATE TRIGGER streams_end AFTER DELETE ON machines BEGIN"
        " DELETE FROM streams WHERE stream = OLD.monitor AND key = CAST(OLD.id AS TEXT); END",
    ):
        sql.execute(statement)
    upgrade_readings(sql)


_STEPS: list[Callable[[sqlite3.Connection], None]] = [_to_version_2]
VERSION = len(_STEPS) + 1
