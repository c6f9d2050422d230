"""Decide what each column of a training table is for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tocsin._checks import require_choice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing import (
    find_column,
    find_columns,
    read_labels,
)
from tocsin.tables.schema._assignment import Assignment
from tocsin.tables.schema._guidance import Guidance
from tocsin.tables.schema._schema import Schema

Names = str | Iterable[str] | None

ROLES = ("number", "category", "id", "counter")


@dataclass(frozen=True)
class Prepared:
    """A table with its roles settled. `labels` are 1, 0 or NaN."""

    frame: pd.DataFrame
    schema: Schema
    labels: Floats | None
    clock: Floats | None
    in_time: bool
    guidance: Guidance = field(default_factory=Guidance)


def prepare(
    frame: pd.DataFrame,
    *,
    label: str | None = None,
    time: str | bool = "auto",
    columns: Names = None,
    ignore: Names = None,
    anomaly_label: object = None,
    by: Names = None,
    roles: Mapping[str, str] | None = None,
    timezone: str | None = None,
    within: bool = False,
    wants_series: bool = False,
    keeps_counters: bool = False,
) -> Prepared:
    """The keywords are those of `fit`, and three that say what the table is prepared for.

    Parameters:
        within: It may hold anomalies, as in `detect`.
        wants_series: A date that runs in order is the clock, even if the rows look like records.
        keeps_counters: The detector can follow a sensor that only grows.
    """
    if len(frame) < 2:
        raise TocsinError(
            f"The data has {'one row' if len(frame) else 'no rows'}; a fit needs more."
        )
    if anomaly_label is not None and label is None:
        raise TocsinError("`anomaly_label` needs `label`, to say which column holds it.")
    by_names = by if isinstance(by, list | tuple | pd.Index) else [] if by is None else [by]
    if not all(np.isscalar(name) for name in (label, time, *by_names) if name is not None):
        raise TocsinError("label, time and by each take a column's name. Put the values in one.")
    named = dict.fromkeys(_found(frame, ignore), "ignored")
    clock_name = None if isinstance(time, bool) or time == "auto" else time
    # The order of `named` is that of the parts of a machine's name.
    machines = dict.fromkeys(find_columns(frame, by_names), "machine")
    named = machines | named | machines
    for role, name in (("clock", clock_name), ("label", label)):
        if name is not None:
            named[find_column(frame, name)] = role
    declared = _declared(frame, roles, named)
    assignment = Assignment(
        frame, named, declared, None if columns is None else _found(frame, columns)
    )

    clock = assignment.settle_clock(time, timezone, wants_series=wants_series)
    in_time = time is True or clock is not None
    assignment.settle_counters(clock, keep=in_time and keeps_counters, in_time=in_time)
    assignment.settle_entities(in_time=in_time)
    schema = assignment.schema(timezone, in_time=in_time, within=within)
    labels = None if label is None else read_labels(frame[find_column(frame, label)], anomaly_label)
    counters = tuple(name for name in schema.names if declared.get(name) == "counter")
    return Prepared(frame, schema, labels, clock, in_time, Guidance(counters=counters))


def _found(frame: pd.DataFrame, names: Names) -> list[str]:
    if names is None:
        return []
    return find_columns(frame, [names] if isinstance(names, str | int) else names)


def checked_roles(roles: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(roles, Mapping | None):
        raise TocsinError(f'roles maps columns to roles, as in {{"zip": "id"}}; got {roles!r}.')
    given = {name: str(role).strip().lower() for name, role in (roles or {}).items()}
    for name, role in given.items():
        require_choice(f"The role of {name!r}", role, ROLES)
    return given


def _declared(
    frame: pd.DataFrame, roles: Mapping[str, str] | None, named: dict[str, str]
) -> dict[str, str]:
    given = checked_roles(roles)
    declared = dict(zip(find_columns(frame, given), given.values(), strict=True))
    for name, role in declared.items():
        if name in named:
            job = "ignored" if named[name] == "ignored" else f"the {named[name]} column"
            raise TocsinError(f"{name!r} is {job}, so it cannot have the role {role!r} too.")
    return declared
