"""Find a file again after it was renamed, or copied and truncated, and maybe compressed."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import re
from collections.abc import Callable
from pathlib import Path

_FINGERPRINT_BYTES = 1_024
_OPENERS: dict[str, Callable[[Path], io.BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
_COMPRESSED = r"(\.gz|\.bz2|\.xz)?"


def opened(path: Path) -> io.BufferedIOBase:
    return _OPENERS[path.suffix](path) if path.suffix in _OPENERS else path.open("rb")


def fingerprint(file: io.BufferedIOBase, offset: int) -> str:
    """A digest of the bytes just before `offset`. Leaves the file at `offset`."""
    start = file.seek(max(0, offset - _FINGERPRINT_BYTES))
    return hashlib.sha256(file.read(max(0, offset - start))).hexdigest()[:32]


def rotated_copies(path: Path) -> list[Path]:
    """Oldest first. Such as data.csv.1, data.csv-20250301.gz and data.2025-03-01.csv."""
    stem, suffix, stamp = re.escape(path.stem), re.escape(path.suffix), r"[._-](\d[\d._T-]*|old)"
    pattern = re.compile(rf"{stem}({suffix}{stamp}|{stamp}{suffix}){_COMPRESSED}")
    copies = [other for other in path.parent.iterdir() if pattern.fullmatch(other.name)]
    return sorted(copies, key=_age)


def renamed(path: Path, inode: int) -> list[Path]:
    """The file with this inode, if it is still in the folder of `path`, under any name."""
    with os.scandir(path.parent) as entries:
        return [Path(entry) for entry in entries if entry.inode() == inode and entry.is_file()]


def successor(copy: Path, path: Path) -> Path:
    """What was written after `copy`: the next copy that is named in the same way, or `path`."""
    copies = [other for other in rotated_copies(path) if _naming(other) == _naming(copy)]
    return next((other for other in copies if _age(other) > _age(copy)), path)


def _age(copy: Path) -> tuple[int, int]:
    """Of two copies with one time stamp, the one with the higher number is the older."""
    number = re.search(rf"\.(\d{{1,3}}){_COMPRESSED}$", copy.name)
    return copy.stat().st_mtime_ns, -int(number[1]) if number else 0


def _naming(copy: Path) -> str:
    return re.sub(r"\d+", "0", copy.stem if copy.suffix in _OPENERS else copy.name)
