"""The SQLite file: its tables, its version and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock

from tocsin._stream_table import STREAM_TABLE
from tocsin.errors import TocsinError
from tocsin.watch.store.upgrades import VERSION, upgrade

FILE_NAME = "watch.sqlite"
_BUSY_SECONDS = 60

# A `record` is the JSON of one of the store's records. Columns beside it are only for finding it.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE feeds (monitor TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE machines (id INTEGER PRIMARY KEY, monitor TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE models (machine INTEGER PRIMARY KEY REFERENCES machines ON DELETE CASCADE, file BLOB);
{STREAM_TABLE};
CREATE TRIGGER streams_end AFTER DELETE ON machines
BEGIN DELETE FROM streams WHERE stream = OLD.monitor AND key = CAST(OLD.id AS TEXT); END;
CREATE TABLE readings (
    machine INTEGER REFERENCES machines ON DELETE CASCADE, time REAL, number INTEGER,
    cells TEXT NOT NULL, score REAL, alarm INTEGER NOT NULL, band BLOB,
    PRIMARY KEY (machine, time, number)
) WITHOUT ROWID;
CREATE TABLE events (monitor TEXT NOT NULL, time REAL NOT NULL, cells TEXT NOT NULL);
CREATE INDEX events_by_time ON events (monitor, time);
CREATE TABLE incidents (
    key TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, monitor TEXT NOT NULL, machine INTEGER,
    is_group INTEGER NOT NULL, state TEXT NOT NULL, start REAL NOT NULL, last REAL NOT NULL,
    resolved_at REAL, record TEXT NOT NULL,
    moved INTEGER NOT NULL, part_of TEXT, pages INTEGER NOT NULL DEFAULT 0, sent INTEGER,
    acknowledged INTEGER NOT NULL, verdict TEXT, inherited INTEGER NOT NULL DEFAULT 0,
    unread INTEGER NOT NULL DEFAULT 0, taught TEXT
);
CREATE INDEX incidents_by_machine ON incidents (machine);
CREATE INDEX incidents_by_group ON incidents (part_of);
CREATE INDEX incidents_by_state ON incidents (state);
CREATE INDEX incidents_by_start ON incidents (start);
CREATE INDEX incidents_by_end ON incidents (resolved_at);
CREATE INDEX incidents_that_moved ON incidents (moved) WHERE moved;
CREATE INDEX incidents_with_answers ON incidents (unread) WHERE unread > 0;
CREATE TABLE ledgers (monitor TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE memories (
    monitor TEXT, machine INTEGER, record TEXT NOT NULL, PRIMARY KEY (monitor, machine)
) WITHOUT ROWID;
CREATE TABLE planned (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, record TEXT NOT NULL
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    """One connection, for one thread at a time. Only the folder's owner may `create` the file."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        path = self._path = folder.resolve() / FILE_NAME
        try:
            if 0 < (version := self._connect(create)) < VERSION:
                self._sql.close()
                upgrade(path)
                version = self._connect(create)
            if create and not version:
                self._sql.execute("PRAGMA journal_mode = WAL")  # Readers never wait for a round.
                self._sql.executescript(_TABLES)
                version = VERSION
        except sqlite3.Error as error:
            raise TocsinError(f"Cannot open {path}: {error}.") from error
        if version != VERSION:
            self._sql.close()
            origin = "a newer Tocsin: upgrade" if version else "no watcher that has started yet"
            raise TocsinError(f"{path} has version {version}, from {origin}.")

    def _connect(self, create: bool) -> int:
        """Returns the file's version, which is 0 if it is new."""
        self._sql = sqlite3.connect(
            f"{self._path.as_uri()}?mode={'rwc' if create else 'rw'}",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._sql.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;")
        return self._sql.execute("PRAGMA user_version").fetchone()[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._sql.close()
        if isinstance(error, sqlite3.Error):
            raise TocsinError(f"Cannot use {self._path}: {error}.") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes reach the disk, or none. Every write must be in one.

        SQLite before 3.51.3 can corrupt its log if one connection commits while another
        checkpoints, which it does after a commit and outside its own lock.
        """
        if self._sql.in_transaction:
            yield
            return
        try:  # With this mode, a command that root runs cannot shut the watcher out.
            with FileLock(f"{self._path}.lock", _BUSY_SECONDS, mode=0o666), self._sql:
                self._sql.execute("BEGIN IMMEDIATE")
                yield
        except OSError as error:
            raise sqlite3.OperationalError(error.strerror or str(error)) from error
