"""The steps from each older state folder of `serve` to today's."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from tocsin._stream_table import StreamTable
from tocsin.model.persistence import from_bytes, read_archive, to_bytes

VERSION = 2


def gather_stream_files(
    folder: Path,
    transaction: Callable[[], AbstractContextManager[StreamTable]],
    put_aside: Callable[[Path, Exception], None],
) -> None:
    """From version 1, with a file for each stream. The files go only once all are in the table."""
    paths = sorted(folder.glob("[!.]*.stream"))
    if not paths:
        return
    with transaction() as table:
        gathered = set(table.names())  # By a start that was killed before the files went.
        for path in paths:
            try:
                name, states = _read(path)
            except (ValueError, LookupError, TypeError, sqlite3.DatabaseError) as error:
                put_aside(path, error)
                continue
            if name not in gathered:
                table.put(name, states)
    for path in paths:
        Path(f"{path}-journal").unlink(missing_ok=True)
        path.unlink(missing_ok=True)


def _read(path: Path) -> tuple[str, dict[str, bytes]]:
    """The file is an archive or, from later on, a database."""
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
    if is_archive:
        head = read_archive(path, "served stream", dict)
        tracks, recent = head.pop("tracks"), head.pop("recent")
        parts: dict[str, Any] = {
            f"machine {key}": (tracks.get(key), recent.get(key)) for key in tracks | recent
        }
        parts["stream"] = head
    else:
        with closing(sqlite3.connect(path)) as sql:
            rows = sql.execute("SELECT key, content FROM parts").fetchall()
        parts = {key: from_bytes(content) for key, content in rows}
        head = parts["stream"]
    return head["name"], {key: to_bytes(part) for key, part in parts.items()}
