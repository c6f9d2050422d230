"""A copy of the store, taken while a watcher may be writing to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tocsin.errors import TocsinError
from tocsin.tables.io import atomic_path
from tocsin.watch.store import FILE_NAME


def back_up(folder: Path, target: Path) -> None:
    """The store is copied as of one moment, and in its own version: nothing is upgraded."""
    source = folder.resolve() / FILE_NAME
    if not source.exists():
        raise TocsinError(f"No watcher has run on {folder} yet, so there is nothing to back up.")
    if target.resolve().parent == source.parent or (target.exists() and not target.is_file()):
        raise TocsinError(f"Name a file outside {folder} for the backup, such as backup.sqlite.")
    try:
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=rw", uri=True)) as store,
            atomic_path(target) as draft,
            closing(sqlite3.connect(draft)) as copy,
        ):
            draft.chmod(source.stat().st_mode)
            store.backup(copy)
    except sqlite3.Error as error:
        raise TocsinError(f"Cannot copy {source} to {target}: {error}.") from error
