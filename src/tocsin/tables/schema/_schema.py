"""The columns that a model uses, learned at fit and bound by name afterwards."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from tocsin._feedback import listing, notice
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.tables.parsing import match_columns, positional_names
from tocsin.tables.schema._accepted import AcceptedRows
from tocsin.tables.schema._columns import Category, Column, Entity, Kind, Number
from tocsin.tables.schema._machines import By


@part("schema")
@dataclass(frozen=True)
class Schema:
    """`roles` has every column of the training table in its order, used or not.

    A date stands in `columns` once for each of its parts. `dated` says that the clock tells real
    time, so that a number in it counts from 1970. `time_format` is the one given to the fit.
    """

    columns: list[Column]
    roles: dict[str, str]
    dated: bool = False
    time_format: str | None = None
    # Where several columns name a machine, their order in its name.
    machine_columns: tuple[str, ...] = ()
    # The period by which the fit counted a log of events, if it did.
    bucket: str | None = None
    # The column in which machines that are peers have one value.
    group: str | None = None
    accepted: tuple[AcceptedRows, ...] = ()

    def with_levels_of(self, frame: pd.DataFrame) -> Self:
        """The same columns, knowing only the levels of these rows."""
        columns = [
            own.relearned(frame[own.name]) if isinstance(own, Category | Entity) else own
            for own in self.columns
        ]
        return replace(self, columns=columns)

    def without(self, role: Literal["entity", "calendar"]) -> Self:
        """With those columns left out, as plain IDs or dates."""
        names = {name for name, own in self.roles.items() if own == role}
        roles = self.roles | dict.fromkeys(names, "ID" if role == "entity" else "date")
        columns = [own for own in self.columns if own.name not in names]
        return replace(self, columns=columns, roles=roles)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.columns))

    @property
    def optional(self) -> list[str]:
        """The columns that a row may lack and still be judged: its dates and its IDs."""
        return [name for name, role in self.roles.items() if role in ("entity", "calendar")]

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """What each feature stands for."""
        return tuple(kind for column in self.columns for kind in column.kinds)

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    @property
    def owners(self) -> Ints:
        """For each feature, the position of its column."""
        widths = [len(column.features) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def by(self) -> By:
        return list(self.machine_columns) or self.with_role("machine")

    def named_by(self, column: str) -> Self:
        """The same columns, for rows that have their machine's whole name in `column`."""
        roles = {name: role for name, role in self.roles.items() if role != "machine"}
        return replace(self, roles=roles | {column: "machine"}, machine_columns=())

    def with_role(self, role: str) -> str | None:
        return next((name for name, own in self.roles.items() if own == role), None)

    def bind(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with its columns under the names they had in training."""
        available, known = list(frame.columns), list(self.roles)
        if self.bucket and not any(match_columns(available, ["count"])):
            raise TocsinError(
                f"The model is for events that were counted by {self.bucket}. Count these with "
                "tocsin.bucket first."
            )
        found = dict(zip(known, match_columns(available, known), strict=True))
        needed = [name for name in known if self.roles[name] in ("number", "category", "machine")]
        optional = self.optional
        absent = [name for name in needed if found[name] is None]
        if not absent:
            renamed = {own: name for name, own in found.items() if own not in (name, None)}
            return _with_blanks(frame.rename(columns=renamed) if renamed else frame, optional)
        if _unnamed(available) or _unnamed(known):
            used = [name for name in known if name in needed or name in optional]
            unlabelled = [name for name in known if self.roles[name] != "label"]
            for names in (used, needed, known, unlabelled):
                if len(names) == len(available):
                    if not _unnamed(known):
                        notice(f"The columns have no names, and are taken as {listing(names)}.")
                    elif not _unnamed(available):
                        notice("The model's columns have no names, so they are taken in order.")
                    return _with_blanks(frame.set_axis(names, axis=1), optional)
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


def _with_blanks(frame: pd.DataFrame, optional: list[str]) -> pd.DataFrame:
    if not (absent := [name for name in optional if name not in frame]):
        return frame
    notice(f"There is no column {listing(absent)}, so its values are taken as missing.")
    return frame.assign(**dict.fromkeys(absent, np.nan))


def _unnamed(names: list[str]) -> bool:
    return names in (positional_names(len(names)), [str(at) for at in range(len(names))])
