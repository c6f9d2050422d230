"""From a source's rows to each machine's readings, and from readings back to a table."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin._feedback import counted, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.io import check_width
from tocsin.tables.parsing import (
    as_levels,
    as_text,
    find_column,
    match_columns,
    matches,
    read_clock,
)
from tocsin.tables.schema import MAX_MACHINES
from tocsin.watch.monitor._round import Round
from tocsin.watch.sources import Fetched, find_clock
from tocsin.watch.store import Feed, Machine, Reading, stable_id

# More rows than this, of which none has a time, are no accident: the monitor waits to be mended.
_MOST_UNDATED = 50
_ZONED = r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$|^[\d.]+$"
_encoded = json.JSONEncoder(separators=(",", ":")).encode


def take_in(
    work: Round, fetched: Fetched, fleet: dict[str, Machine], time: str | None, by: str | None
) -> dict[int, list[Reading]]:
    """Each machine's new readings in time order, by its id. New machines are added to `fleet`."""
    rows, feed = fetched.rows, work.feed
    if rows.empty:
        return {}
    times = _times(rows, work, time)
    names = as_text(rows[find_column(rows, by)]).to_pylist() if by else [""] * len(rows)
    # In a table, "North" and "north" are one machine. Label sets that differ in case are two.
    keys = names if fetched.labels or not by else as_levels(pd.Series(names)).to_pylist()
    cells = _cells(rows, feed)
    places: dict[str, list[int]] = {}
    for at in np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))].tolist():
        places.setdefault(keys[at], []).append(at)
    if by and (unnamed := places.pop("", None)):
        notice(f"{counted(len(unnamed), 'row')} with no {by!r} left out.", "unnamed")
    arrivals, stamps = {}, times.tolist()
    for key, own in places.items():
        if key not in fleet and len(fleet) >= MAX_MACHINES:
            notice(f"Machines past the limit of {MAX_MACHINES:,} are left out.")
            continue
        if key not in fleet:
            labels = {**fetched.labels.get(key, {})}
            labels.pop("__name__", None)
            id = int(stable_id(feed.monitor, key), 16)
            fleet[key] = Machine(id, feed.monitor, key, names[own[0]], labels)
        if readings := _new_readings(work, fleet[key], [(stamps[at], cells[at]) for at in own]):
            arrivals[fleet[key].id] = readings
    return arrivals


def table_of(readings: Sequence[Reading], columns: list[str]) -> pd.DataFrame:
    """Cells stay text, so rows score the same when they arrive and when they are replayed."""
    rows = json.loads(f"[{','.join(reading.cells for reading in readings)}]")
    padded = (row + [""] * (len(columns) - len(row)) for row in rows)
    cells = (pa.array(column, pa.large_string()) for column in zip(*padded, strict=True))
    return pd.DataFrame(dict(zip(columns, map(pd.arrays.ArrowStringArray, cells), strict=True)))


def _times(rows: pd.DataFrame, work: Round, time: str | None) -> Floats:
    """With no clock, rows are dated by their arrival."""
    feed = work.feed
    if not feed.rows:
        feed.clock = find_column(rows, time) if time else find_clock(rows)
        feed.zoned = not feed.clock or bool(matches(as_text(rows[feed.clock]), _ZONED).any())
    if feed.clock is None:
        notice("No column holds times, so rows are dated by their arrival. `time` names a clock.")
        return max(work.now, feed.reached or 0) + 1e-3 * np.arange(3, 3 + len(rows))
    column = rows[find_column(rows, feed.clock)]
    times = read_clock(column, epoch=True)
    if (undated := np.isnan(times)).any():
        example = str(column.iloc[undated.argmax()])[:60]
        if undated.all() and len(rows) > _MOST_UNDATED:
            raise TocsinError(f"Column {feed.clock!r} holds no readable time, such as {example!r}.")
        count = counted(int(undated.sum()), "row")
        notice(f"{count} with no readable time, such as {example!r}, left out.", "undated")
    return times


def _cells(rows: pd.DataFrame, feed: Feed) -> list[str]:
    """In the order of the feed's columns. Blanks at the end go, so a new column changes no row."""
    rows = rows.rename(columns=_known_names(rows, feed))
    if absent := [name for name in feed.columns if name not in rows]:
        notice(f"The source no longer gives the column {listing(absent)}, so it counts as missing.")
    names = list(dict.fromkeys([*feed.columns, *rows.columns]))
    check_width(len(names))
    feed.columns, blank = names, [""] * len(rows)
    columns = (as_text(rows[name]).to_pylist() if name in rows else blank for name in names)
    return [_encoded(_without_blank_end(row)) for row in zip(*columns, strict=True)]


def _known_names(rows: pd.DataFrame, feed: Feed) -> dict[str, str]:
    found = match_columns(list(rows.columns), feed.columns)
    return {own: name for name, own in zip(feed.columns, found, strict=True) if own}


def _without_blank_end(row: tuple[str, ...]) -> tuple[str, ...]:
    while row and not row[-1]:
        row = row[:-1]
    return row


def _new_readings(work: Round, machine: Machine, rows: list[tuple[float, str]]) -> list[Reading]:
    """A row that equals an earlier one, time and all, is that row sent again."""
    if machine.expired is not None and rows[0][0] < machine.expired:
        notice("Rows that are older than the readings kept are left out.")
        rows = [row for row in rows if row[0] >= machine.expired]
    fresh = dict.fromkeys(rows)
    if rows and machine.newest is not None and rows[0][0] <= machine.newest:
        for held in work.store.readings(machine.id, rows[0][0], rows[-1][0]):
            fresh.pop((held.time, held.cells), None)
    readings = [
        Reading(machine.id, time, number, cells)
        for number, (time, cells) in enumerate(fresh, machine.rows + 1)
    ]
    if readings:
        work.changed(machine).rows += len(readings)
        work.feed.rows += len(readings)
        machine.newest = max(readings[-1].time, machine.newest or readings[-1].time)
    return readings
