"""The files of durable streams: an SQLite database each, so that a change costs only its part."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from tocsin._feedback import logger
from tocsin.errors import TocsinError
from tocsin.model.persistence import from_bytes, read_archive, to_bytes
from tocsin.tables.io import atomic_path

_Built = TypeVar("_Built")

_HEAD, _MACHINE = "stream", "machine "
_NEW = "PRAGMA journal_mode = OFF; CREATE TABLE parts (key TEXT PRIMARY KEY, content BLOB)"


class StreamFiles:
    """A stream is saved as a head, with its `name`, and a part for each machine."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}
        self._databases: set[str] = set()
        self.set_aside: list[str] = []
        folder.mkdir(parents=True, exist_ok=True)

    def load(self, build: Callable[[Any, dict[str, Any]], _Built]) -> Iterator[tuple[str, _Built]]:
        """Each name, and what `build` makes of its head and parts. A damaged file is set aside."""
        for path in sorted(self._folder.glob("[!.]*.stream")):
            try:
                with path.open("rb") as file:
                    is_archive = file.read(2) == b"PK"
                head, parts = _read_archive(path) if is_archive else _read_database(path)
                name, built = head["name"], build(head, parts)
            except (ValueError, LookupError, TypeError, OSError, sqlite3.Error) as error:
                aside = path.replace(path.with_name(f"{path.name}.damaged"))
                self.set_aside.append(aside.name)
                logger.error(f"A damaged stream starts again, and is set aside as {aside}: {error}")
            else:
                self._paths[name] = path
                if not is_archive:
                    self._databases.add(name)
                yield name, built
            _journal_of(path).unlink(missing_ok=True)

    def takes_changes(self, name: str) -> bool:
        """Whether the stream has a database. If not, `save` needs all of its parts."""
        return name in self._databases and self._paths[name].exists()

    def save(self, head: dict[str, Any], parts: Mapping[str, Any], *, whole: bool) -> None:
        name = head["name"]
        path = self._paths.get(name) or self._folder / _file_name(name)
        rows = [(_MACHINE + key, to_bytes(part)) for key, part in parts.items()]
        rows.append((_HEAD, to_bytes(head)))
        try:
            if whole:
                with atomic_path(path) as draft:
                    _write(draft, rows, _NEW)
            else:
                _write(path, rows, "")
        except sqlite3.Error as error:
            raise TocsinError(f"Cannot write {path}: {error}.") from error
        self._paths[name] = path
        self._databases.add(name)

    def delete(self, name: str) -> None:
        try:
            self._paths[name].unlink(missing_ok=True)
        except OSError as error:
            raise TocsinError(f"Cannot delete {self._paths[name]}: {error.strerror}.") from error
        del self._paths[name]
        self._databases.discard(name)


def _file_name(name: str) -> str:
    """A client chooses the name, so only its letters and digits become part of a path."""
    readable = re.sub("[^A-Za-z0-9]+", "-", name)[:60].strip("-")
    return f"{readable or 'stream'}-{hashlib.sha256(name.encode()).hexdigest()[:32]}.stream"


def _journal_of(path: Path) -> Path:
    """SQLite undoes an unfinished change when it opens the file, but may leave this behind."""
    return path.with_name(f"{path.name}-journal")


def _write(path: Path, rows: list[tuple[str, bytes]], set_up: str) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(set_up)
        database.executemany("REPLACE INTO parts VALUES (?, ?)", rows)


def _read_database(path: Path) -> tuple[Any, dict[str, Any]]:
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT key, content FROM parts").fetchall()
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if database.execute(size).fetchone()[0] != path.stat().st_size:
            raise ValueError("it is cut short")
    parts = {key: from_bytes(content) for key, content in rows}
    return parts.pop(_HEAD), {key.removeprefix(_MACHINE): own for key, own in parts.items()}


def _read_archive(path: Path) -> tuple[Any, dict[str, Any]]:
    """Version 0.1 kept a stream in one archive. Its next change replaces that with a database."""
    head = read_archive(path, "served stream", dict)
    tracks, recent = head.pop("tracks"), head.pop("recent")
    return head, {key: (tracks.get(key), recent.get(key)) for key in {*tracks, *recent}}
