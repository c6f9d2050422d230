"""A growing CSV or JSON Lines file."""

import io
import lzma
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pandas as pd

from tocsin._feedback import notice
from tocsin.errors import TocsinError
from tocsin.watch.settings import FileSettings
from tocsin.watch.sources._layout import FileLayout, LineParser
from tocsin.watch.sources._lines import separators, whole_rows
from tocsin.watch.sources._rotation import fingerprint, opened, renamed, rotated_copies, successor
from tocsin.watch.sources._source import Cursor, Fetched

_BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class _Place:
    """`rewritten` is how long the file was when it was found written anew."""

    inode: int = 0
    offset: int = 0
    fingerprint: str = ""
    modified: int = 0
    rewritten: int = 0
    layout: FileLayout = field(default_factory=FileLayout)


class FileSource:
    """Takes whole lines only, so one that is half written waits for its end."""

    def __init__(self, settings: FileSettings) -> None:
        self._path, self._parser = settings.file, LineParser(settings.options, settings.file.name)

    def fetch(self, cursor: Cursor) -> Fetched:
        place = replace(_Place(**cursor), layout=FileLayout(**cursor.get("layout", {})))
        try:
            with ExitStack() as files:
                return self._fetch(place, files)
        except (OSError, EOFError, lzma.LZMAError) as error:
            reason = getattr(error, "strerror", None) or error
            raise TocsinError(f"Cannot read {self._path}: {reason}.") from error

    def close(self) -> None:
        pass

    def _fetch(self, place: _Place, files: ExitStack) -> Fetched:
        path, file = self._find(place, files)
        block, carried = _next_block(file) if file else b"", b""
        if file is None or (path != self._path and not whole_rows(block)):
            rotated, unfinished, block = file is not None, block, b""
            copy = path if rotated else None
            while not whole_rows(block):
                path = copy = successor(copy, self._path) if copy else self._first_since(place)
                block = _next_block(file := files.enter_context(opened(path)))
                # Until the new file has a line, the writer may still be adding to the old one.
                if path == self._path and not whole_rows(block):
                    return Fetched(pd.DataFrame(), asdict(place))
            carried = _carried_over(unfinished, block, place.layout)
            rewritten = path.stat().st_size if place.offset and not rotated else 0
            layout = self._parser.layout_at_start(whole_rows(block), place.layout)
            place = _Place(rewritten=rewritten, layout=layout)
        assert file is not None
        start, full = file.tell() - len(block), len(block) == _BLOCK_BYTES
        if not (lines := whole_rows(carried + block)) and full:
            raise TocsinError(f"A row of {path} is past the limit of {_BLOCK_BYTES >> 20} MiB.")
        if block and not full and not block.endswith((b"\n", b"\r")):
            notice(f"The last line of {path.name} has no newline yet, so it waits.")
        rows, layout, used, unreadable = self._parser.parse(lines, place.layout)
        offset = start + sum(map(len, lines[:used])) - len(carried)
        stat, digest = os.fstat(file.fileno()), fingerprint(file, offset)
        after = _Place(stat.st_ino, offset, digest, stat.st_mtime_ns, place.rewritten, layout)
        return Fetched(
            rows,
            asdict(after),
            more=full or used < len(lines) or path != self._path,
            snapshot=len(rows) if start < place.rewritten else 0,
            rejected={"unreadable line": unreadable},
        )

    def _find(self, place: _Place, files: ExitStack) -> tuple[Path, io.BufferedIOBase | None]:
        """The file that was being read, under whatever name it has now, at its next line."""
        for path in self._candidates(place) if place.offset else ():
            with suppress(FileNotFoundError):
                file = files.enter_context(opened(path))
                if fingerprint(file, place.offset) == place.fingerprint:
                    return path, file
                file.close()
        return self._path, None

    def _first_since(self, place: _Place) -> Path:
        """Where to go on if the file that was being read is gone: others may have followed it."""
        copies = rotated_copies(self._path) if place.modified else []
        return next(
            (copy for copy in copies if copy.stat().st_mtime_ns > place.modified), self._path
        )

    def _candidates(self, place: _Place) -> Iterator[Path]:
        """The inode goes first: a new file may start with the very lines that were read so far."""
        if self._path.exists() and self._path.stat().st_ino == place.inode:
            yield self._path
        yield from renamed(self._path, place.inode)
        yield from (self._path, *rotated_copies(self._path)[::-1])


def _next_block(file: io.BufferedIOBase) -> bytes:
    """Past any NULs, which fill a truncated file up to where its writer goes on."""
    while (block := file.read(_BLOCK_BYTES)).startswith(b"\0"):
        file.seek(-len(block.lstrip(b"\0")), os.SEEK_CUR)
    return block


def _carried_over(unfinished: bytes, block: bytes, layout: FileLayout) -> bytes:
    """What to put before a new file of the old file's last line, which has no newline."""
    if not unfinished.strip():
        return b""
    usual = separators(b"".join(layout.head.encode("latin-1").splitlines()[-1:]))
    if separators(unfinished + whole_rows(block)[0]) == usual:
        return unfinished  # The rotation cut it in two.
    notice(f"The rotated file ends in an unfinished line, left out: {unfinished[:80]!r}")
    return b""
