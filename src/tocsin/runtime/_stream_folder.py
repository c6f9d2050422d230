"""The state folder of `serve`: one database, in which a stream is a head and its machines."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tocsin._feedback import listing, logger
from tocsin._stream_table import STREAM_TABLE, StreamTable
from tocsin.errors import TocsinError
from tocsin.model.persistence import from_bytes, to_bytes
from tocsin.runtime._upgrades import VERSION, gather_stream_files

_Built = TypeVar("_Built")

_HEAD, _MACHINE = "stream", "machine "


class StreamFolder:
    """`set_aside` names the files and the streams that were found damaged."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / "streams.sqlite", threading.Lock()
        self.set_aside: list[str] = []
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._open()
        except sqlite3.OperationalError as error:
            raise TocsinError(f"Cannot open {self._path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            self._sql.close()
            self._put_aside(self._path, error)
            self._open()
        gather_stream_files(folder, self._transaction, self._put_aside)

    def load(self, build: Callable[[Any, dict[str, Any]], _Built]) -> Iterator[tuple[str, _Built]]:
        """Each name, and what `build` makes of its head and its machines."""
        for name in self._table.names():
            try:
                parts = {key: from_bytes(state) for key, state in self._table.states(name)}
                head = parts.pop(_HEAD)
                built = build(head, {key.removeprefix(_MACHINE): parts[key] for key in parts})
            except (ValueError, LookupError, TypeError) as error:
                self.set_aside.append(name)
                logger.error(f"The stream {listing([name])} is damaged, and starts again: {error}")
            else:
                yield name, built

    def save(self, name: str, head: Any, machines: Mapping[str, Any], *, whole: bool) -> None:
        """With `whole`, machines that are not given are dropped."""
        states = {_MACHINE + key: to_bytes(part) for key, part in machines.items()}
        states[_HEAD] = to_bytes(head)
        with self._transaction() as table:
            if whole:
                table.drop(name)
            table.put(name, states)

    def delete(self, name: str) -> None:
        with self._transaction() as table:
            table.drop(name)

    def _open(self) -> None:
        self._sql = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._table = StreamTable(self._sql)
        self._sql.execute("PRAGMA synchronous = FULL")
        if (found := self._sql.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(found)
        if (version := self._sql.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise TocsinError(f"{self._path} has version {version}, from a newer Tocsin: upgrade.")
        if not version:
            self._sql.executescript(f"BEGIN; {STREAM_TABLE}; PRAGMA user_version = {VERSION}; END")

    @contextmanager
    def _transaction(self) -> Iterator[StreamTable]:
        try:
            with self._lock, self._sql:
                self._sql.execute("BEGIN IMMEDIATE")
                yield self._table
        except sqlite3.Error as error:
            raise TocsinError(f"Cannot write {self._path}: {error}.") from error

    def _put_aside(self, path: Path, error: Exception) -> None:
        self.set_aside.append((aside := path.replace(f"{path}.damaged")).name)
        logger.error(f"A damaged file is set aside as {aside}. Its streams start again: {error}")
