"""The roles of all columns, settled by how the columns fit together."""

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing import (
    holds_times,
    in_time_order,
    parse_numbers,
    read_clock,
    runs_in_order,
)
from tocsin.tables.schema._calendar import date_parts
from tocsin.tables.schema._columns import Category, Column, DatePart, Entity, Number
from tocsin.tables.schema._entities import numbered_entities
from tocsin.tables.schema._machines import By, as_by, by_columns, largest, machine_rows
from tocsin.tables.schema._names import named_like
from tocsin.tables.schema._ordering import are_readings, machine_columns
from tocsin.tables.schema._roles import (
    FEATURES,
    MAX_LEVELS,
    counts_rows_or_time,
    role_of,
    role_of_levels,
)
from tocsin.tables.schema._schema import Schema

_WHY_LEFT_OUT = {
    "label": "named like a label (`label` puts one to use)",
    "date": "dates",
    "date part": "parts of the date",
    "ID": "IDs",
    "counter": "running counters (`time` makes one the clock)",
    "text": "free text",
    "empty": "empty",
}


class Assignment:
    """Starts from what each column says alone. Each `settle_` method then revises `roles`.

    The user has given `named` columns a job, `declared` the role of others, and `listed` those to
    use. Only the roles of the rest are guessed.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        named: dict[str, str],
        declared: dict[str, str],
        listed: list[str] | None,
    ) -> None:
        self.frame, self.named, self.declared, self.listed = frame, named, declared, listed
        self.chosen = {*declared, *(listed or ())} - set(named)
        self.roles = {name: named.get(name) or self._first_role(name) for name in frame}

    def settle_clock(
        self, time: str | bool, zone: str | None, *, wants_series: bool
    ) -> Floats | None:
        """Find the clock, if the rows are a series, and the column that names their machines."""
        if clocks := self._having("clock"):
            times = read_clock(self.frame[clocks[0]])
            self._settle_series(clocks[0], times, zone, certain=True)
            return times
        dates = self._having("date")
        dates.sort(key=lambda name: -self.frame[name].head(10_000).nunique())
        for name in dates if time == "auto" else ():
            times = read_clock(self.frame[name])
            if self._settle_series(name, times, zone, certain=False, wanted=wants_series):
                return times
        for name in dates:
            # In a table, a month that disagrees with its date is a finding, so its column stays.
            self.roles |= self._date_parts(name, zone, mismatch=0.02 if time is True else 0.0)
        return None

    def settle_counters(self, clock: Floats | None, *, keep: bool, in_time: bool) -> None:
        """A total that only grows is a sensor in a series, and at best a row number in a table."""
        counters = self._having("counter")
        self.roles |= {name: "number" for name in counters if in_time and name in self.declared}
        counters = [name for name in counters if name not in self.declared]
        # Running hours rise steadily only by machine and in time order.
        mixed = bool(self._by()) or (clock is not None and bool((np.diff(clock) < 0).any()))
        if not (mixed or (keep and counters)):
            return
        machines = largest(machine_rows(self.frame, self._by()))
        if clock is not None:
            with collect_notices(mute=True):  # The fit will raise them.
                machines = [
                    rows if np.isnan(clock[rows]).all() else rows[in_time_order(clock[rows])[0]]
                    for rows in machines
                ]
        counters += [
            name
            for name in self._having("number")
            if mixed and name not in self.chosen
            if all(role_of(self.frame[name].iloc[rows]) == "counter" for rows in machines)
        ]
        rows = machines[0]
        alone = len(counters) == 1 and not set(self._having("number")) - {*counters}
        for name in counters:
            column, times = self.frame[name].iloc[rows], None if clock is None else clock[rows]
            measures = keep and (alone or not counts_rows_or_time(column, times))
            self.roles[name] = "number" if measures else "counter"

    def settle_entities(self, *, in_time: bool) -> None:
        """An entity is context for the other columns of a record, which a series has no use for."""
        if not in_time:
            found = numbered_entities(self.frame, self.roles, self.chosen)
            self.roles |= dict.fromkeys(found, "entity")
        alone = not self._having("number", "category", "date")
        for name in self._having("entity"):
            if not (in_time or alone):
                continue
            if name in self.declared:
                self.roles[name] = "ID"
            elif alone or name in self.chosen:
                fits = role_of_levels(self.frame[name], wanted=True) in ("category", "entity")
                self.roles[name] = "category" if fits else "ID"
            else:  # Numbers named `user` are a load here, and no ID.
                measured = role_of(self.frame[name], wanted=True) == "number"
                self.roles[name] = (
                    "number" if measured and not named_like(name, "id", "serial") else "ID"
                )

    def schema(self, zone: str | None, *, in_time: bool, within: bool) -> Schema:
        frame, columns = self.frame, list[Column]()
        for name, role in self.roles.items():
            if role == "number" and in_time:
                columns.append(Number(name))
            elif role == "number":
                columns.append(Number.learn(frame[name], within=within))
            elif role == "category":
                columns.append(Category.learn(frame[name], untied=True))
            elif role == "entity":
                columns.append(Entity.learn(frame[name]))
        for name in self._having("date"):
            wanted = not in_time and (self.listed is None or name in self.listed)
            if wanted and (parts := DatePart.learn(frame[name], zone)):
                self.roles[name], columns = "calendar", columns + parts
        self._report()
        if all(isinstance(column, Entity) for column in columns):
            found = "; ".join(f"{name!r}: {role}" for name, role in list(self.roles.items())[:8])
            raise TocsinError(
                f"No column is left to learn from ({found}). `columns` insists on one."
            )
        dated = any(holds_times(frame[name]) for name in self._having("clock"))
        by = self._by()
        several = tuple(by) if isinstance(by, list) else ()
        return Schema(columns, self.roles, dated, machine_columns=several)

    def _first_role(self, name: str) -> str:
        column = self.frame[name]
        if self.listed is not None and name not in self.listed:
            return "date" if role_of(column) == "date" else "ignored"
        if name in self.declared:
            return _declared_role(column, self.declared[name])
        return role_of(column, wanted=name in self.chosen)

    def _settle_series(
        self, name: str, times: Floats, zone: str | None, *, certain: bool, wanted: bool = True
    ) -> bool:
        """Make `name` the clock, if that is `certain` or the rows are readings in its order."""
        frame, by = self.frame, self._by()
        roles = self.roles | self._date_parts(name, zone, mismatch=0.02)
        if by is None and (by := as_by(machine_columns(frame, roles, times, fixed=self.chosen))):
            roles |= dict.fromkeys(by_columns(by), "machine")
        elif not certain and (why := self._why_no_series(name, times, roles, wanted=wanted)):
            notice(why)
            return False
        if not certain:
            notice(
                f"{name!r} is the clock, so the rows are a series. `time=False` makes it a table."
            )
        if by != self._by():
            keys, count = by_columns(by), len(machine_rows(frame, by))
            notice(
                f"{listing(keys)} {'together name' if keys[1:] else 'names'} {count:,} series that "
                "run side by side, so each gets its own model, as with `by`. "
                f"`roles={ {keys[0]: 'category'} }` makes them one."
            )
        self.roles = roles | {name: "clock"}
        return True

    def _why_no_series(
        self, date: str, times: Floats, roles: dict[str, str], *, wanted: bool
    ) -> str | None:
        frame, by = self.frame, self._by()
        machines = machine_rows(frame, by).values()
        if sum(len(rows) for rows in machines if runs_in_order(times[rows])) <= len(frame) / 2:
            return f"{date!r} does not run in order, so it is not the clock. `time` makes it one."
        if not (wanted or are_readings(frame, roles, times, by)):
            return (
                f"The rows are in order of {date!r}, but do not follow from one another, so they "
                "are records in a table. `time` makes them a series."
            )
        return None

    def _date_parts(self, date: str, zone: str | None, mismatch: float) -> dict[str, str]:
        guessed = {name: role for name, role in self.roles.items() if name not in self.chosen}
        found = date_parts(self.frame, guessed, date, zone, mismatch)
        return dict.fromkeys(found, "date part")

    def _report(self) -> None:
        listed = [name for name in self.listed or () if name in self.chosen - set(self.declared)]
        if unusable := [name for name in listed if self.roles[name] not in (*FEATURES, "clock")]:
            raise TocsinError(
                f"{listing(unusable)} cannot be used: only numbers and categories can."
            )
        for role, why in _WHY_LEFT_OUT.items():
            left_out = [name for name in self._having(role) if name not in self.named]
            if left_out and self.listed is None:
                notice(f"Left out as {why}: {listing(left_out)}.")
        if entities := [name for name in self._having("entity") if name not in self.declared]:
            notice(
                f"Taken as repeated IDs, so a rare or new one is normal: {listing(entities)}. "
                f"`roles={ {entities[0]: 'category'} }` overrules that."
            )

    def _having(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def _by(self) -> By:
        named = [name for name, role in self.named.items() if role == "machine"]
        return as_by(named or self._having("machine"))


def _declared_role(column: pd.Series, role: str) -> str:
    if role == "id":
        return "entity" if role_of_levels(column) in ("category", "entity") else "ID"
    if role == "category":
        if role_of_levels(column, wanted=True) not in ("category", "entity"):
            raise TocsinError(
                f"{column.name!r} cannot be a category: that takes from 1 to {MAX_LEVELS:,} levels."
            )
    elif not np.isfinite(parse_numbers(column)[0]).any():
        raise TocsinError(f"{column.name!r} cannot be a {role}: none of its cells is a number.")
    return role
