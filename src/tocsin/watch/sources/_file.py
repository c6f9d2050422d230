"""A growing CSV or JSON Lines file."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from tocsin._feedback import collect_notices, counted, notice
from tocsin.errors import TocsinError
from tocsin.tables.io import ReadOptions, read_chunks
from tocsin.tables.parsing import positional_names
from tocsin.watch.settings import FileSettings
from tocsin.watch.sources._lines import is_unclosed, whole_rows
from tocsin.watch.sources._rotation import fingerprint, opened, rotated_copies, successor
from tocsin.watch.sources._source import Cursor, Fetched

_BLOCK_BYTES = 2**22
_HEAD_LINES = 20
# More than this in one block is no accident: the file needs a setting, and the monitor waits.
_MOST_BAD_LINES = 50


@dataclass(frozen=True)
class _Place:
    """`head` is the file's first lines, as Latin-1. They show the layout of all later ones."""

    inode: int = 0
    offset: int = 0
    fingerprint: str = ""
    head: str = ""
    head_rows: int = 0


class FileSource:
    """Takes whole lines only, so one that is half written waits for its end."""

    def __init__(self, settings: FileSettings) -> None:
        self._path, self._options = settings.file, settings.options

    def fetch(self, cursor: Cursor) -> Fetched:
        try:
            with ExitStack() as files:
                return self._fetch(_Place(**cursor), files)
        except (OSError, EOFError) as error:
            reason = getattr(error, "strerror", None) or error
            raise TocsinError(f"Cannot read {self._path}: {reason}.") from error

    def close(self) -> None:
        pass

    def _fetch(self, place: _Place, files: ExitStack) -> Fetched:
        path, file = self._find(place, files)
        block = file.read(_BLOCK_BYTES) if file else b""
        if file is None or (path != self._path and not whole_rows(block)):
            path = self._path if file is None else successor(path, self._path)
            file = files.enter_context(opened(path))
            unfinished, block = block, file.read(_BLOCK_BYTES)
            # Until the new file has a line, the writer may still be adding to the old one.
            if not whole_rows(block):
                return Fetched(pd.DataFrame(), asdict(place))
            if unfinished.strip():
                notice(
                    f"The rotated file ends in an unfinished line, left out: {unfinished[:80]!r}"
                )
            place = self._start_of(block, place)
        if not (lines := whole_rows(block)) and len(block) == _BLOCK_BYTES:
            raise TocsinError(f"A row of {path} is past the limit of {_BLOCK_BYTES >> 20} MiB.")
        rows, place = self._parse(lines, place)
        offset = place.offset + sum(map(len, lines))
        place = replace(
            place, inode=_inode(file), offset=offset, fingerprint=fingerprint(file, offset)
        )
        return Fetched(rows, asdict(place), len(block) == _BLOCK_BYTES or path != self._path)

    def _find(self, place: _Place, files: ExitStack) -> tuple[Path, io.BufferedIOBase | None]:
        """The file that was being read, under whatever name it has now, at its next line."""
        for path in self._candidates(place) if place.offset else ():
            with suppress(FileNotFoundError):
                file = files.enter_context(opened(path))
                if fingerprint(file, place.offset) == place.fingerprint:
                    return path, file
                file.close()
        return self._path, None

    def _candidates(self, place: _Place) -> Iterator[Path]:
        """The inode goes first: a new file may start with the very lines that were read so far."""
        if self._path.exists() and self._path.stat().st_ino == place.inode:
            yield self._path
        copies = rotated_copies(self._path)[::-1]
        yield from (copy for copy in copies if copy.stat().st_ino == place.inode)
        yield from (self._path, *copies)

    def _start_of(self, block: bytes, old: _Place) -> _Place:
        """A writer that is not restarted writes no new header, so the old one goes on serving."""
        first = b"".join(whole_rows(block)[:_HEAD_LINES])
        with collect_notices(mute=True), suppress(TocsinError):
            names = list(_read(first, replace(self._options, header_row=None)).columns)
            if names == positional_names(len(names)):
                return _Place(head=old.head, head_rows=old.head_rows)
        return _Place()

    def _parse(self, lines: list[bytes], place: _Place) -> tuple[pd.DataFrame, _Place]:
        head = place.head.encode("latin-1")
        if not any(line.strip() for line in lines):
            return pd.DataFrame(), place
        if unclosed := [line for line in lines if is_unclosed(line)]:
            _leave_out(unclosed, "A quotation mark is unpaired.")
            lines = [line for line in lines if not is_unclosed(line)]
        try:
            rows = self._read(head + b"".join(lines))
        except TocsinError as error:
            lines = self._readable(head, lines, error)
            rows = self._read(head + b"".join(lines))
        rows = rows.iloc[place.head_rows :]
        if (room := _HEAD_LINES + (self._options.header_row or 0) - len(head.splitlines())) > 0:
            head += b"".join(lines[:room])
            with collect_notices(mute=True):
                place = replace(place, head=head.decode("latin-1"), head_rows=len(self._read(head)))
        return rows, place

    def _readable(self, head: bytes, lines: list[bytes], error: TocsinError) -> list[bytes]:
        """`lines` without those that cannot be read, which are found by halving."""
        good: list[bytes] = []
        bad: list[bytes] = []
        waiting = [lines]
        while waiting:
            some = waiting.pop()
            try:
                with collect_notices(mute=True):
                    self._read(b"".join([head, *good[:_HEAD_LINES], *some]))
                good += some
            except TocsinError:
                if len(some) > 1:
                    waiting += [some[len(some) // 2 :], some[: len(some) // 2]]
                    continue
                bad += some
                if len(bad) > _MOST_BAD_LINES or not (head or good):
                    raise TocsinError(f"{self._path.name}: {error}") from error
        if bad:
            _leave_out(bad, error)
        return good

    def _read(self, text: bytes) -> pd.DataFrame:
        return _read(text, self._options)


def _read(text: bytes, options: ReadOptions) -> pd.DataFrame:
    return pd.concat(read_chunks(text, options, live=True), ignore_index=True)


def _leave_out(lines: list[bytes], why: object) -> None:
    notice(f"{counted(len(lines), 'line')} left out, such as {lines[0][:80]!r}. {why}")


def _inode(file: io.BufferedIOBase) -> int:
    return os.fstat(file.fileno()).st_ino
