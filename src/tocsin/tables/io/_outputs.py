"""Refuse, before any work, an output that belies its name or would replace something needed."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tocsin._feedback import collect_notices
from tocsin.errors import TocsinError
from tocsin.tables.io._formats import TABLE_FORMATS, TEXT_FORMATS, format_of, is_compressed
from tocsin.tables.io._parts import find_parts

_NAMES = {
    "table": "A table is .csv, .tsv or .jsonl, also with .gz, .zst or .zip, or else .parquet "
    "or .xlsx.",
    "report": "A report is .html.",
    "model": "A model or a state is best named .tocsin.",
}


def check_outputs(
    *,
    tables: Iterable[Any] = (),
    in_folder: Iterable[Path] = (),
    report: Any = None,
    model: Any = None,
    inputs: Iterable[Any] = (),
) -> None:
    """Any path may be None. An input may be a folder or a pattern, and stands for all its files.

    `in_folder` are tables whose folders are yet to be made.
    """
    planned = dict.fromkeys(in_folder)
    kinds = [
        *(("table", path) for path in (*planned, *tables)),
        ("report", report),
        ("model", model),
    ]
    outputs = [(kind, Path(path)) for kind, path in kinds if path is not None]
    if [path for _, path in outputs].count(Path("-")) > 1:
        raise TocsinError("Only one output can go to standard output. Name a file for the other.")
    sources = [Path("/dev/stdin" if path == "-" else path) for path in inputs if path is not None]
    taken = {_identity(file) for source in sources for file in _files_of(source)}
    for kind, output in outputs:
        if output == Path("-"):
            continue
        if _identity(output) in taken and not output.is_char_device():
            raise TocsinError(f"{output} is already an input or an output here. Name another file.")
        if "recipe" in (format_of(output), format_of(output.resolve())):
            raise TocsinError(f"{output} is named like a recipe, an input. Name another file.")
        if not _suits(kind, output):
            raise TocsinError(f"Cannot write {output} as its name says. {_NAMES[kind]}")
        if output.is_dir() or not (output in planned or output.resolve().parent.is_dir()):
            raise TocsinError(f"Cannot write {output}: it is a folder, or its folder is missing.")
        if kind == "table" and (folder := _input_folder_of(output, sources)):
            raise TocsinError(f"{output} would become part of the input {folder}. Put it outside.")
        taken.add(_identity(output))


def _input_folder_of(output: Path, sources: list[Path]) -> Path | None:
    above = set(map(_identity, output.resolve().parents))
    return next((source for source in sources if _identity(source) in above), None)


def _suits(kind: str, output: Path) -> bool:
    named = format_of(output)
    if kind == "table":
        is_binary = named == "parquet" or output.suffix.lower() == ".xlsx"
        return named in (None, *TEXT_FORMATS) or (is_binary and not is_compressed(output))
    if kind == "report":
        return named in (None, "page") and not is_compressed(output)
    return named not in (*TABLE_FORMATS, "page") and (
        output.suffix.lower() == ".zip" or not is_compressed(output)
    )


def _files_of(source: Path) -> Iterable[Any]:
    try:
        with collect_notices(mute=True):
            return find_parts(source) or [source]
    except TocsinError:  # Reading it will say so.
        return []


def _identity(path: Any) -> object:
    """Equal for one file under any name: a link, or other letter case where that does not count."""
    try:
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    except OSError:
        return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
