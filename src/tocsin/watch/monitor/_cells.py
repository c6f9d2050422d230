"""A row's cells as they are stored: a JSON list of text, in the order of the feed's columns."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic_core import to_json

from tocsin._types import Floats
from tocsin.tables.io import check_width
from tocsin.tables.parsing import as_text, match_columns

# A new reading differs from an old one by about its spread, and a correction by far less.
_SLIGHT = 0.2


def cells_of(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    """Adds new names to `columns`. Blanks at the end go, so a new column changes no stored row."""
    found = match_columns(list(rows.columns), columns)
    rows = rows.rename(columns={new: old for old, new in zip(columns, found, strict=True) if new})
    added = [name for name in rows if name not in columns]
    check_width(len(columns) + len(added))
    columns += added
    blank = [""] * len(rows)
    texts = (as_text(rows[name]).to_pylist() if name in rows else blank for name in columns)
    return [to_json(_without_blank_end(row)).decode() for row in zip(*texts, strict=True)]


def table_of(cells: Iterable[str], columns: list[str]) -> pd.DataFrame:
    """Cells stay text, so rows score the same when they arrive and when they are replayed."""
    rows = _padded(cells, len(columns))
    texts = zip(*rows, strict=True) if rows else [()] * len(columns)
    arrays = (pd.arrays.ArrowStringArray(pa.array(text, pa.large_string())) for text in texts)
    return pd.DataFrame(dict(zip(columns, arrays, strict=True)))


def agree(first: str, second: str) -> bool:
    """Whether two rows of one time have the same numbers, up to the digits that each gives."""
    if first == second:
        return True
    pairs = [pair for pair in zip(*_padded([first, second]), strict=True) if pair[0] != pair[1]]
    return all(_same_number(*pair) for pair in pairs)


def fills_blanks(old: str, new: str) -> bool:
    return any(after and not before for before, after in zip(*_padded([old, new]), strict=True))


def completes(old: str, new: str) -> bool:
    """Whether `new` is the `old` row with some of its blanks filled, as by a new column."""
    pairs = zip(*_padded([old, new]), strict=True)
    return all(
        not before or before == after or _same_number(before, after) for before, after in pairs
    )


def look_corrected(old: Sequence[str], new: Sequence[str], around: Sequence[str]) -> bool:
    """Whether `new` rows are the `old` ones touched up, and not other readings of their times.

    Then they keep the values of a noisy column, or move by far less than the rows `around` vary.
    """
    numbers = _numbers([*old, *new, *around])
    before, after, usual = np.split(numbers, [len(old), 2 * len(old)])
    known = ~np.isnan(numbers).any(axis=0)
    before, after, usual = before[:, known], after[:, known], usual[:, known]
    moved = np.abs(after - before).mean(axis=0)
    middle = np.median(usual, axis=0)
    spread = np.maximum(*(np.abs(rows - middle).mean(axis=0) for rows in (usual, before)))
    steps = np.sign(np.diff(usual, axis=0))
    noisy = 4 * (steps[1:] * steps[:-1] < 0).sum(axis=0) > len(usual)
    noisy &= 2 * (np.diff(np.sort(usual, axis=0), axis=0) > 0).sum(axis=0) > len(usual)
    return bool((noisy & (moved == 0)).any() or (moved <= _SLIGHT * spread).all())


def _padded(cells: Iterable[str], width: int = 0) -> list[list[str]]:
    rows = json.loads(f"[{','.join(cells)}]")
    width = width or max(map(len, rows))
    return [row if len(row) == width else row + [""] * (width - len(row)) for row in rows]


def _numbers(cells: Sequence[str]) -> Floats:
    return np.array([list(map(_number, row)) for row in _padded(cells)])


def _number(text: str) -> float:
    try:
        return number if abs(number := float(text)) < 1e150 else np.nan
    except ValueError:
        return np.nan


def _same_number(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=lambda text: len(text.partition(".")[2]))
    digits = len(short.partition(".")[2])
    exact = _number(short) == _number(long)
    return exact or (digits > 0 and abs(_number(short) - _number(long)) <= 0.501 / 10**digits)


def _without_blank_end(row: tuple[str, ...]) -> tuple[str, ...]:
    while row and not row[-1]:
        row = row[:-1]
    return row
