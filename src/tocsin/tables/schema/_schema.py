"""The columns that a model uses, learned at fit and bound by name afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tocsin._feedback import listing, notice
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.tables.parsing import (
    MISSING,
    as_levels,
    as_numbers,
    as_text,
    match_columns,
    positional_names,
    spelled,
)

_MOST_INDICATORS = 12


@part("number_column")
@dataclass(frozen=True)
class Number:
    """A number or a boolean."""

    name: str

    @property
    def features(self) -> list[str]:
        return [self.name]

    def encode(self, column: pd.Series) -> Floats:
        return as_numbers(column)[:, None]


@part("category_column")
@dataclass(frozen=True)
class Category:
    """Encoded as its rarity, then one indicator for each of the commonest levels.

    `levels` are in falling order of `counts`. A level seen once counts as unseen, as it would had
    its own row been held out.
    """

    name: str
    levels: list[str]
    counts: Ints
    blanks: list[str]

    def __post_init__(self) -> None:
        if self.counts.shape != (len(self.levels),):
            raise ValueError("a category needs one count for each level")

    @classmethod
    def learn(cls, column: pd.Series) -> Self:
        coded = as_levels(column).dictionary_encode()
        _, firsts, sizes = np.unique(coded.indices, return_index=True, return_counts=True)
        counts = pd.Series(sizes, index=coded.dictionary.to_pylist()).sort_index()
        spellings = dict(
            zip(coded.dictionary.to_pylist(), as_text(column).take(firsts).to_pylist(), strict=True)
        )
        counts = counts.sort_values(ascending=False, kind="stable")
        blanks = set(MISSING) - {"none", "nil"}  # As in "defect: none".
        others = counts.index.difference(list(MISSING))
        if len(others) and all(len(level) in (2, 3, 4) for level in others) and any(
            len(level) == 2 and level not in ("ok", "ng", "no", "on") for level in others
        ):  # fmt: skip
            blanks.remove("na")  # Among codes it is Namibia, or North America.
        counts = counts[(counts > 1) & ~counts.index.isin(blanks)]
        levels = [spellings[level] for level in counts.index]
        return cls(str(column.name), levels, counts.to_numpy(np.int64), sorted(blanks))

    @property
    def features(self) -> list[str]:
        indicators = (f"{self.name}={level}" for level in self.levels[:_MOST_INDICATORS])
        return [f"{self.name} (rarity)", *indicators]

    def encode(self, column: pd.Series) -> Floats:
        levels = as_levels(column)
        known = as_levels(pd.Series(self.levels, dtype=object)).cast(levels.type)
        codes = pc.index_in(levels, known).fill_null(-1).to_numpy()
        encoded = np.empty((len(column), len(self.features)))
        encoded[:, 0] = -np.log(np.append(self.counts, 1)[codes])
        encoded[:, 1:] = codes[:, None] == np.arange(encoded.shape[1] - 1)
        encoded[spelled(levels, frozenset(self.blanks))] = np.nan
        return encoded


@part("schema")
@dataclass(frozen=True)
class Schema:
    """`roles` has every column of the training table in its order, used or not."""

    columns: list[Number | Category]
    roles: dict[str, str]

    @classmethod
    def learn(cls, frame: pd.DataFrame, roles: Mapping[str, str]) -> Self:
        columns = [
            Number(name) if role == "number" else Category.learn(frame[name])
            for name, role in roles.items()
            if role in ("number", "category")
        ]
        return cls(columns, dict(roles))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    @property
    def owners(self) -> Ints:
        """For each feature, the position of its column."""
        widths = [len(column.features) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    def with_role(self, role: str) -> str | None:
        return next((name for name, own in self.roles.items() if own == role), None)

    def bind(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with its columns under the names they had in training."""
        available, known = list(frame.columns), list(self.roles)
        found = dict(zip(known, match_columns(available, known), strict=True))
        needed = [name for name in known if self.roles[name] in ("number", "category", "machine")]
        absent = [name for name in needed if found[name] is None]
        if not absent:
            renamed = {own: name for name, own in found.items() if own not in (name, None)}
            return frame.rename(columns=renamed) if renamed else frame
        if _unnamed(available) or _unnamed(known):
            for names in (needed, known, [name for name in known if self.roles[name] != "label"]):
                if len(names) == len(available):
                    if not _unnamed(known):
                        notice(f"The columns have no names, and are taken as {listing(names)}.")
                    elif not _unnamed(available):
                        notice("The model's columns have no names, so they are taken in order.")
                    return frame.set_axis(names, axis=1)
        raise TocsinError(
            f"The model needs the column {listing(absent)}. The data has {listing(available, 20)}."
        )

    def encode(self, frame: pd.DataFrame) -> Floats:
        """The features of a bound frame, with NaN where a cell is missing."""
        if all(isinstance(column, Number) for column in self.columns):
            numbers = frame if list(frame.columns) == self.names else frame[self.names]
            if all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in numbers.dtypes):
                # One copy of the whole block costs a fraction of one copy for each column.
                encoded = np.array(numbers.to_numpy(), dtype=np.float64, order="C")
                if not np.isinf(encoded).any():
                    return encoded
        encoded = np.empty((len(frame), len(self.features)))
        start = 0
        for column in self.columns:
            part = column.encode(frame[column.name])
            encoded[:, start : start + part.shape[1]] = part
            start += part.shape[1]
        return encoded


def _unnamed(names: list[str]) -> bool:
    return names in (positional_names(len(names)), [str(at) for at in range(len(names))])
