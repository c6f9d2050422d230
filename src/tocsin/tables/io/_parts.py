"""A table kept in several files, and the folder that takes their results."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tocsin._feedback import collect_notices, listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.io._workbooks import WORKBOOK_SUFFIXES
from tocsin.tables.io._writing import all_or_nothing


def find_parts(source: str) -> list[Path] | None:
    """The files that a pattern matches, with part-9 before part-10. None if it is no pattern."""
    if glob.escape(source) == source or Path(source).exists():
        return None
    found = map(Path, glob.glob(source, recursive=True))  # noqa: PTH207  It may be absolute.
    if not (parts := sorted(filter(Path.is_file, found), key=_natural_order)):
        raise TocsinError(f"No file matches {source}.")
    return parts


@contextmanager
def naming(part: Path) -> Iterator[None]:
    """Among many files, an error or a notice about a row must say which file it means."""
    try:
        with collect_notices(mute=True) as heard:
            yield
    except TocsinError as error:
        if str(part) in str(error):
            raise
        raise TocsinError(f"{part}: {error}") from error
    for text in heard:
        notice(f"{part}: {text}" if text.of_rows else text)


@contextmanager
def part_outputs(parts: Sequence[Path], output: str | None) -> Iterator[Sequence[Path | None]]:
    """Yield a path for each part's results. The files take their places only if all succeed."""
    if output is None:
        yield [None] * len(parts)
        return
    folder = Path(output).absolute()
    if output == "-" or folder.is_file() or not folder.parent.is_dir():
        raise TocsinError(f"Cannot write {output}: -o takes a folder here, for one file per part.")
    names = _output_names(parts)
    if {(folder / name).resolve() for name in names} & {part.resolve() for part in parts}:
        raise TocsinError(f"The results would replace the input in {output}. Name another folder.")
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
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _output_names(parts: Sequence[Path]) -> list[Path]:
    """Each part's path below the folder that they share. A workbook's results are CSV."""
    paths = [Path(os.path.normpath(part.absolute())) for part in parts]
    shared = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(shared) for path in paths]
    return [Path(f"{own}.csv") if own.suffix.lower() in WORKBOOK_SUFFIXES else own for own in names]


def _natural_order(path: Path) -> list[str | int]:
    pieces = re.split(r"([0-9]+)", str(path))
    return [*(int(piece) if at % 2 else piece for at, piece in enumerate(pieces)), -1, str(path)]
