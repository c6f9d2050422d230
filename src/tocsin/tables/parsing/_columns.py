"""Column names, and finding a column by a name typed a little differently."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from tocsin._feedback import listing
from tocsin.errors import TocsinError


@dataclass(frozen=True)
class Wanted:
    """The columns that a job reads: `only` these, or all but the `ignored`.

    The others are left as they are, and nothing in them is an error. If a job names its
    `features`, it still looks for a clock among the rest, but their numbers may be ambiguous.
    """

    only: tuple[str, ...] | None = None
    ignored: tuple[str, ...] = ()
    features: tuple[str, ...] | None = None
    # Columns of times, each with the format that it had when a model was fitted.
    time_formats: tuple[tuple[str, str], ...] = ()

    @classmethod
    def by_fit(cls, columns: Any, ignore: Any) -> Self:
        """From the keywords of `fit`, each a name, several or None."""

        def names(given: Any) -> tuple[str, ...]:
            several = isinstance(given, Collection) and not isinstance(given, str)
            return tuple(map(str, given if several else [] if given is None else [given]))

        return cls(ignored=names(ignore), features=names(columns) or None)

    def may_be_feature(self, name: str) -> bool:
        return self.features is None or folded(name) in map(folded, self.features)

    def among(self, names: Sequence[str]) -> set[str]:
        if not (self.only or self.ignored):
            return set(names)
        named = match_columns(names, self.only or ())
        ignored = match_columns(names, self.ignored)
        # A model that does not find its first column by name may take them all in order.
        chosen = named if any(named[:1]) else names
        return {name for name in chosen if name and name not in ignored}


def positional_names(width: int) -> list[str]:
    return [f"x{position}" for position in range(width)]


def checked_names(names: Iterable[object], wanted: Wanted | None = None) -> list[str]:
    """Names as trimmed text. A blank one is named by its position.

    A repeated name is refused, or numbered if the job reads only other columns.
    """
    texts = [str(name).strip() or f"unnamed_{at}" for at, name in enumerate(names)]
    repeated = [name for name, count in Counter(texts).items() if count > 1]
    if not repeated:
        return texts
    if wanted and wanted.only and wanted.among(texts).isdisjoint(repeated):
        seen: Counter[str] = Counter()
        for at, name in enumerate(texts):
            seen[name] += 1
            texts[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        return checked_names(texts)
    raise TocsinError(f"More than one column is named {listing(repeated)}. Rename them.")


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
