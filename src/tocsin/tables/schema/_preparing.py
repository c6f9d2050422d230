"""Decide what each column of a training table is for."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing import (
    find_column,
    find_columns,
    in_time_order,
    read_clock,
    read_labels,
    runs_in_order,
)
from tocsin.tables.schema._guidance import Guidance
from tocsin.tables.schema._machines import machine_rows
from tocsin.tables.schema._roles import FEATURES, role_of
from tocsin.tables.schema._schema import Schema

Names = str | Iterable[str] | None

_MACHINES_TRIED = 5
_WHY_LEFT_OUT = {
    "label": "named like a label (--label puts one to use)",
    "date": "dates",
    "ID": "IDs",
    "counter": "running counters (--time makes one the clock)",
    "text": "free text",
    "empty": "empty",
}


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
    by: str | None = None,
) -> Prepared:
    if len(frame) < 2:
        raise TocsinError(
            f"The data has {'one row' if len(frame) else 'no rows'}; a fit needs more."
        )
    if anomaly_label is not None and label is None:
        raise TocsinError("--anomaly-label needs --label, to say which column holds it.")
    if not all(np.isscalar(name) for name in (label, time, by) if name is not None):
        raise TocsinError("label, time and by each take a column's name. Put the values in one.")
    named = dict.fromkeys(_found(frame, ignore), "ignored")
    clock_name = None if isinstance(time, bool) or time == "auto" else time
    for role, name in (("machine", by), ("clock", clock_name), ("label", label)):
        if name is not None:
            named[find_column(frame, name)] = role
    wanted = set(_found(frame, columns))
    roles = {}
    for name in frame:
        roles[name] = named.get(name) or role_of(frame[name], wanted=name in wanted)
        if columns is not None and name not in wanted and name not in named:
            roles[name] = "date" if roles[name] == "date" else "ignored"
    if unusable := [name for name in wanted if roles[name] not in FEATURES and name not in named]:
        raise TocsinError(f"{listing(unusable)} cannot be used: only numbers and categories can.")

    clock = None if clock_name is None else read_clock(frame[find_column(frame, clock_name)])
    if time == "auto":
        clock = _found_clock(frame, roles, by)
    unasked = [name for name in roles if roles[name] == "number" and name not in wanted]
    roles |= dict.fromkeys(_hidden_counters(frame, unasked, by, clock), "counter")
    for role, why in _WHY_LEFT_OUT.items():
        left_out = [name for name in roles if roles[name] == role and name not in named]
        if left_out and columns is None:
            notice(f"Left out as {why}: {listing(left_out)}.")
    if not any(role in FEATURES for role in roles.values()):
        found = "; ".join(f"{name!r}: {role}" for name, role in list(roles.items())[:8])
        raise TocsinError(f"No column is left to learn from ({found}). --columns insists on one.")
    labels = None if label is None else read_labels(frame[find_column(frame, label)], anomaly_label)
    in_time = time is True or clock is not None
    return Prepared(frame, Schema.learn(frame, roles), labels, clock, in_time)


def _hidden_counters(
    frame: pd.DataFrame, names: list[str], by: str | None, clock: Floats | None
) -> list[str]:
    """Columns such as running hours, which rise steadily only by machine and in time order."""
    if by is None and (clock is None or not (np.diff(clock) < 0).any()):
        return []
    machines = machine_rows(frame, by and find_column(frame, by))
    largest = sorted(machines.values(), key=len)[-_MACHINES_TRIED:]
    if clock is not None:
        with collect_notices(mute=True):  # The fit will raise them.
            largest = [
                rows if np.isnan(clock[rows]).all() else rows[in_time_order(clock[rows])[0]]
                for rows in largest
            ]
    return [
        name
        for name in names
        if all(role_of(frame[name].iloc[rows]) == "counter" for rows in largest)
    ]


def _found(frame: pd.DataFrame, names: Names) -> list[str]:
    if names is None:
        return []
    return find_columns(frame, [names] if isinstance(names, str | int) else names)


def _found_clock(frame: pd.DataFrame, roles: dict[str, str], by: str | None) -> Floats | None:
    """The date column that runs in order and tells most rows apart, which it marks in `roles`."""
    dates = [name for name, role in roles.items() if role == "date"]
    for name in sorted(dates, key=lambda date: -frame[date].head(10_000).nunique()):
        clock = read_clock(frame[name])
        machines = machine_rows(frame, by and find_column(frame, by))
        ordered = sum(len(rows) for rows in machines.values() if runs_in_order(clock[rows]))
        if ordered > len(frame) / 2:
            roles[name] = "clock"
            notice(f"{name!r} is the clock, so the rows are a series. --no-time makes it a table.")
            return clock
        notice(f"{name!r} does not run in order, so it is not the clock. --time makes it one.")
    return None
