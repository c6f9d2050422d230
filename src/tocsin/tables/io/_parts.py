"""A table kept in several files, and the folder that takes their results."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pandas as pd

from tocsin._feedback import collect_notices, listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.io._drafts import all_or_nothing
from tocsin.tables.io._formats import (
    TABLE_FORMATS,
    format_of,
    holds_parquet,
    is_compressed,
    is_hidden,
)

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part(PathLike[str]):
    """One file of a table. `name` is its path below the table's folder."""

    path: Path
    name: Path

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    @property
    def partition(self) -> dict[str, str]:
        """Its folders named like site=north, each a column that the file itself leaves out."""
        pairs = (folder.partition("=") for folder in self.name.parent.parts)
        return {
            unquote(key): "" if value == _NULL_PARTITION else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }

    def with_partition(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        for key, value in self.partition.items():
            if key not in frame:
                frame[key] = pd.Series(value, frame.index, dtype="string[pyarrow]")
        return frame


def find_parts(source: str | PathLike[str]) -> list[Part] | None:
    """The files of a folder or a pattern, with part-9 before part-10. None for anything else."""
    text, root = os.fspath(source), Path(source)
    if text not in ("", "-") and root.is_dir():
        paths = _tables_in(root)
    elif glob.escape(text) == text or os.path.lexists(text):
        return None
    else:
        found = map(Path, glob.glob(text, recursive=True))  # noqa: PTH207  It may be absolute.
        root = Path(*itertools.takewhile(lambda piece: glob.escape(piece) == piece, root.parts))
        paths = [path for path in found if path.is_file() and path.name != "_SUCCESS"]
        if not paths:
            raise TocsinError(f"No file matches {text}.")
        # Outputs are named from the deepest folder that all files share, short of a partition.
        shared = Path(os.path.commonpath([path.parent.relative_to(root) for path in paths]))
        root = root.joinpath(*itertools.takewhile(lambda piece: "=" not in piece, shared.parts))
    return [Part(path, path.relative_to(root)) for path in sorted(paths, key=_natural_order)]


def _tables_in(folder: Path) -> list[Path]:
    if (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json")):
        raise TocsinError(
            f"{folder} is a Delta or Iceberg table, whose files also hold deleted rows. "
            "Export it as plain Parquet."
        )
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file() and not is_hidden(path.relative_to(folder))
    ]
    # Files such as log.txt count only where no name says that it is a table.
    tables = [path for path in files if format_of(path) in TABLE_FORMATS]
    tables = tables or [path for path in files if format_of(path) is None]
    if not tables:
        raise TocsinError(f"The folder {folder} holds no table.")
    if others := sorted(str(path.relative_to(folder)) for path in set(files) - set(tables)):
        notice(f"Left out of {folder}, as no tables: {listing(others, 3)}.")
    return tables


@contextmanager
def naming(part: Part) -> Iterator[None]:
    """Among many files, an error or a notice about a row must say which file it means."""
    try:
        with collect_notices(mute=True) as notices:
            yield
    except TocsinError as error:
        if str(part) in str(error):
            raise
        raise TocsinError(f"{part}: {error}") from error
    for text in notices:
        notice(f"{part}: {text}" if text.of_rows else text)


@contextmanager
def part_outputs(parts: Sequence[Part], output: str | None) -> Iterator[Sequence[Path | None]]:
    """Yield a path for each part's results. The files take their places only if all succeed."""
    if output is None:
        yield [None] * len(parts)
        return
    folder = Path(output).absolute()
    if output == "-" or folder.is_file() or not folder.parent.is_dir():
        raise TocsinError(
            f"Cannot write {output}: `output` takes a folder here, for one file per part."
        )
    names = list(map(output_name, parts))
    is_new = not folder.exists()
    folder.mkdir(exist_ok=True)
    if others := {path.name for path in folder.iterdir()} - {name.parts[0] for name in names}:
        notice(f"{output} also holds {listing(sorted(others), 3)}, which this run leaves alone.")
    try:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with all_or_nothing():
            yield [folder / name for name in names]
    except BaseException:
        if is_new:
            # Moved away first, since a cluster's workers may still be writing into it.
            with suppress(OSError), TemporaryDirectory(prefix=".", dir=folder.parent) as away:
                folder.rename(Path(away, folder.name))
        raise


def names_a_folder(output: str) -> bool:
    """Whether the results of many parts go there as a file each, and not joined in one."""
    path = Path(output)
    one_file = output == "-" or path.exists() or format_of(path) or is_compressed(path)
    return path.is_dir() or output.endswith(("/", os.sep)) or not one_file


def output_name(part: Part) -> Path:
    """Its own name, where Tocsin writes that format."""
    if format_of(part) == "workbook":
        return Path(f"{part.name}.csv")
    if holds_parquet(part.path) and (format_of(part) != "parquet" or is_compressed(part)):
        return Path(f"{part.name}.parquet")
    return part.name


def _natural_order(path: Path) -> list[str | int]:
    pieces = re.split(r"([0-9]+)", str(path))
    return [*(int(piece) if at % 2 else piece for at, piece in enumerate(pieces)), -1, str(path)]
