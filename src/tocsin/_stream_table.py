"""The one table in which `serve` and `watch` keep their streams."""

import sqlite3
from collections.abc import Iterator, Mapping

STREAM_TABLE = "CREATE TABLE streams (stream TEXT, key TEXT, state BLOB, PRIMARY KEY (stream, key))"


class StreamTable:
    """A state for each machine, so that a change costs only its own.

    It works on the caller's connection, so that its writes commit with the caller's others.
    """

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def names(self) -> list[str]:
        return [name for (name,) in self._sql.execute("SELECT DISTINCT stream FROM streams")]

    def states(self, stream: str) -> Iterator[tuple[str, bytes]]:
        return self._sql.execute("SELECT key, state FROM streams WHERE stream = ?", [stream])

    def get(self, stream: str, key: str) -> bytes | None:
        query = "SELECT state FROM streams WHERE stream = ? AND key = ?"
        return (self._sql.execute(query, (stream, key)).fetchone() or [None])[0]

    def put(self, stream: str, states: Mapping[str, bytes]) -> None:
        rows = ((stream, key, state) for key, state in states.items())
        self._sql.executemany("REPLACE INTO streams VALUES (?, ?, ?)", rows)

    def drop(self, stream: str) -> None:
        self._sql.execute("DELETE FROM streams WHERE stream = ?", [stream])
