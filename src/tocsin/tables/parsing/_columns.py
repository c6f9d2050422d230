"""Column names, and finding a column by a name typed a little differently."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from tocsin._feedback import listing
from tocsin.errors import TocsinError


def positional_names(width: int) -> list[str]:
    return [f"x{position}" for position in range(width)]


def checked_names(names: Iterable[object]) -> list[str]:
    """Names as trimmed text. A blank one is named by its position, and a repeated one refused."""
    texts = [str(name).strip() or f"unnamed_{at}" for at, name in enumerate(names)]
    if repeated := [name for name, count in Counter(texts).items() if count > 1]:
        raise TocsinError(f"More than one column is named {listing(repeated)}. Rename them.")
    return texts


def find_column(frame: pd.DataFrame, name: object) -> str:
    """The column called `name`, or failing that, the one that differs only in case and spaces."""
    return find_columns(frame, [name])[0]


def find_columns(frame: pd.DataFrame, names: Iterable[object]) -> list[str]:
    wanted = [str(name) for name in names]
    found = match_columns(list(frame.columns), wanted)
    if absent := [name for name, column in zip(wanted, found, strict=True) if column is None]:
        raise TocsinError(
            f"There is no column {listing(absent)}. The columns are {listing(frame.columns, 20)}."
        )
    return [column for column in found if column is not None]


def match_columns(available: Sequence[str], wanted: Sequence[str]) -> list[str | None]:
    exact = set(available)
    if exact.issuperset(wanted):
        return list(wanted)
    similar: dict[str, str | None] = {}
    for column in exact.difference(wanted):
        similar[folded(column)] = None if folded(column) in similar else column
    return [name if name in exact else similar.get(folded(name)) for name in wanted]


def folded(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
