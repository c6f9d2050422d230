"""Rows made ready for one model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tocsin._types import Bools, Floats, Ints
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import Clock, Wanted, as_levels
from tocsin.tables.schema import Schema, by_columns, machine_of, machine_rows


@dataclass(frozen=True)
class Batch:
    """A frame whose columns have the model's names, with its features and its times.

    Rows that are `excluded` teach nothing, and alarm only if they are past a limit. `places` says
    where the rows stand in their file, as for a `Chunk`.
    """

    schema: Schema
    frame: pd.DataFrame
    values: Floats
    clock: Clock | None
    excluded: Bools | None = None
    places: pd.DataFrame | None = None

    @classmethod
    def of(cls, schema: Schema, table: pd.DataFrame) -> Self:
        """From a table that has been through the reader."""
        frame, time = schema.bind(table), schema.with_role("clock")
        values = schema.encode(frame)
        clock = Clock.read(frame[time], epoch=schema.dated) if time in frame else None
        return cls(schema, frame, values, clock)

    @classmethod
    def read(cls, schema: Schema, data: Any) -> Self:
        """From any input. Only the schema can tell a lone row from a lone column."""
        if isinstance(data, pd.Series) and schema.names[0] in data.index.tolist():
            data = pd.DataFrame([data.to_dict()], index=[0 if data.name is None else data.name])
        elif isinstance(data, dict) and data and all(map(pd.api.types.is_scalar, data.values())):
            data = [data]
        elif isinstance(data, np.ndarray) and data.ndim == 1 and not data.dtype.names:
            data = data[None] if len(schema.names) > 1 else data
        return cls.of(schema, read_table(data, ReadOptions(wanted=wanted_by(schema))))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def machines(self) -> dict[str, Ints]:
        """The positions of each machine's rows."""
        return machine_rows(self.frame, self.schema.by)

    @cached_property
    def groups(self) -> dict[str, str]:
        """For each machine that has a group, the key of that group's model."""
        if (column := self.schema.group) is None or column not in self.frame:
            return {}
        lasts = [rows[-1] for rows in self.machines.values()]
        pairs = zip(
            self.machines, as_levels(self.frame[column].iloc[lasts]).to_pylist(), strict=True
        )
        return {key: group_key(column, level) for key, level in pairs if level}

    def machine_at(self, row: int) -> str | None:
        """The name of a row's machine, if the model has machines."""
        return None if self._names is None else str(self._names.iloc[row])

    @cached_property
    def _names(self) -> pd.Series | None:
        return machine_of(self.frame, by) if (by := self.schema.by) else None

    def part(self, rows: Ints) -> tuple[Floats, Clock | None]:
        """The features and times of one machine's rows."""
        if len(rows) == len(self):
            return self.values, self.clock
        return self.values[rows], self.clock and self.clock.take(rows)


def group_key(column: str, level: str) -> str:
    """A group's model stands among those of the machines, under this key and name."""
    return f"{column}={level}".lower()


def wanted_by(schema: Schema, label: str | None = None) -> Wanted:
    """The columns that the reader is to put in standard notation for a model."""
    by = by_columns(schema.by)
    others = (*by, schema.group, schema.with_role("clock"), label)
    formats = [
        (name, schema.time_format)
        for name, role in schema.roles.items()
        if schema.time_format and role in ("clock", "calendar", "date")
    ]
    only = (*schema.names, *filter(None, others))
    return Wanted(only, time_formats=tuple(formats))
