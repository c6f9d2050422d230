"""A copy of the store, taken while a watcher may be writing to it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from tocsin.errors import TocsinError
from tocsin.tables.io import atomic_path
from tocsin.watch.store import FILE_NAME


def back_up(folder: Path, target: Path) -> None:
    """The store is copied as of one moment, and in its own version: nothing is upgraded."""
    source = folder.resolve() / FILE_NAME
    if not source.exists():
        raise TocsinError(f"No watcher has run on {folder} yet, so there is nothing to back up.")
    if target.resolve().parent == source.parent:
        raise TocsinError(f"Name a file outside {folder} for the backup, such as backup.sqlite.")
    try:
        if target.exists() and not _is_replaceable(target):
            raise TocsinError(f"{target} is no earlier backup, so it is kept. Name another file.")
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=rw", uri=True)) as store,
            atomic_path(target) as draft,
            closing(sqlite3.connect(draft)) as copy,
        ):
            draft.chmod(source.stat().st_mode)
            store.backup(copy)
    except (sqlite3.Error, OSError) as error:
        raise TocsinError(f"Cannot copy {source} to {target}: {error}.") from error


def _is_replaceable(target: Path) -> bool:
    """An empty file or an earlier backup. A source may be an SQLite file too."""
    if not target.is_file():
        return False
    uri = f"{target.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(uri, uri=True)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return not tables or {"feeds", "outbox"} <= tables
    return False
