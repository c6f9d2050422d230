"""Compressed text, read by its first bytes and written by its name."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader, BytesIO
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from tocsin._feedback import listing
from tocsin.errors import TocsinError
from tocsin.tables.io._formats import format_of, is_hidden
from tocsin.tables.io._limits import TooLarge

# What the decompressors raise on damage, besides OSError.
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# A frame of data, or a skippable one, with which pzstd begins (RFC 8878, section 3.1).
_ZSTD = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"


@contextmanager
def decompressed(file: Any) -> Iterator[Any]:
    """A binary file's content as a stream. It is the file itself if that is not compressed."""
    start = file.peek(10)[:10] if hasattr(file, "peek") else b""
    if start.startswith(b"\x1f\x8b"):
        yield gzip.GzipFile(fileobj=file)
    elif re.match(_ZSTD, start):
        yield pa.CompressedInputStream(file, "zstd")
    elif re.match(rb"BZh\d1AY&SY", start):
        yield bz2.BZ2File(file)
    elif start.startswith(b"\xfd7zXZ"):
        yield lzma.LZMAFile(file)  # noqa: SIM115
    elif start.startswith(b"PK\x03\x04"):
        with _only_member(file) as member:
            yield member
    else:
        yield file


def decompress(content: bytes, most: int) -> bytes:
    """Unpacks no more than it takes to tell that `content` holds over `most` bytes."""
    try:
        with decompressed(BufferedReader(BytesIO(content))) as stream:
            content = stream.read(most + 1)
    except (OSError, *DAMAGE) as error:
        raise TocsinError(f"The compressed data is damaged ({error}).") from error
    if len(content) > most:
        raise TooLarge(f"It unpacks past the limit of {most:,} bytes.")
    return content


def compressing(file: Any, name: str, stack: ExitStack) -> Any:
    """A stream into `file` that compresses as the last suffix of `name` says."""
    match PurePath(name).suffix.lower():
        case ".gz":
            return stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=file))
        case ".zst":
            return stack.enter_context(pa.CompressedOutputStream(file, "zstd"))
        case ".bz2":
            return stack.enter_context(bz2.BZ2File(file, "wb"))
        case ".xz":
            return stack.enter_context(lzma.LZMAFile(file, "wb", preset=1))
        case ".zip":
            archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3)
            member = PurePath(name).stem + ("" if PurePath(name).suffixes[:-1] else ".csv")
            stack.enter_context(archive)
            return stack.enter_context(archive.open(member, "w", force_zip64=True))
    return file


def _only_member(file: Any) -> Any:
    if not file.seekable():
        raise TocsinError("A zip archive cannot be read from a pipe. Give its path.")
    try:
        archive = zipfile.ZipFile(file)
        members = [
            entry
            for entry in archive.infolist()
            if not entry.is_dir() and not is_hidden(PurePath(entry.filename))
        ]
        if len(members) != 1 or format_of(members[0].filename) in ("parquet", "workbook"):
            held = listing((member.filename for member in members), 4) or "nothing"
            raise TocsinError(
                f"It is a zip archive of {held}, not of one text file. Unpack it, and give a file "
                "or the folder."
            )
        # zipfile unpacks its other methods without bound, however few bytes are asked for.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NotImplementedError("it does not use deflate")
        return archive.open(members[0].filename)
    except (RuntimeError, IndexError) as error:  # Encrypted, or of a later version.
        raise TocsinError(f"The zip archive cannot be opened: {error}. Unpack it.") from error
