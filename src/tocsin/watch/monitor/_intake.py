"""From a source's rows to each machine's new readings. Every row is counted."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing import as_levels, as_text, find_column, find_columns, matches, read_clock
from tocsin.tables.schema import machine_of
from tocsin.watch.monitor._cells import cells_of
from tocsin.watch.monitor._matching import Row, match
from tocsin.watch.monitor._roster import Roster
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._settling import Settling, time_now
from tocsin.watch.sources import Fetched, KeyColumns, find_clock
from tocsin.watch.store import Machine, Reading

# More rows than this, of which none has a time, are no accident: the monitor waits to be mended.
_MOST_UNDATED = 50
# Newest rows wait until this many rounds have brought new rows and no change.
_REVISING_ROUNDS = 100
_ZONED = r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$|^[\d.]+$"


@dataclass(frozen=True)
class Intake:
    """Rows wait until they are `settle` seconds old."""

    keys: KeyColumns
    settle: float = 0.0
    timezone: str | None = None

    def take(self, work: Round, fetched: Fetched, roster: Roster) -> dict[int, list[Reading]]:
        """Each machine's new readings, by its id. New machines join the `roster`."""
        feed, counts = work.feed, work.feed.reading_counts
        counts.add_read(len(fetched.rows), fetched.rejected)
        new: dict[int, list[Row]] = {}
        for machine, rows in self._by_machine(work, fetched, roster):
            stored = partial(work.store.readings, machine.id)
            matched = match(machine, rows, stored, settles=bool(self.settle))
            work.changed(machine)
            work.writes.readings += matched.corrected
            counts.reject("older than the readings kept", matched.too_old)
            counts.waiting += len(matched.new)
            counts.repeats += len(rows) - len(matched.new) - matched.too_old
            if matched.revised:
                notice("The source changes its newest rows, so each now waits for the next.")
                feed.revising = _REVISING_ROUNDS + 1
            if matched.new:
                new[machine.id], feed.heard_at = matched.new, work.now
        feed.revising = max(0, feed.revising - bool(new))
        present = time_now(work.now, feed.zoned, self.timezone)
        settling, arrivals = Settling(feed, self.settle, work.now, present), {}
        for machine in roster:
            if not (machine.waiting or machine.id in new):
                continue
            if rows := settling.complete(machine, new.get(machine.id, [])):
                arrivals[machine.id] = [
                    Reading(machine.id, row.time, number, row.cells)
                    for number, row in enumerate(rows, machine.rows + 1)
                ]
                work.changed(machine).rows += len(rows)
                feed.rows += len(rows)
        return arrivals

    def _by_machine(
        self, work: Round, fetched: Fetched, roster: Roster
    ) -> list[tuple[Machine, list[Row]]]:
        table, counts = fetched.rows, work.feed.reading_counts
        if table.empty:
            return []
        times = self._times(table, work)
        by = find_columns(table, self.keys.by)
        parts = [as_text(table[name]).to_pylist() for name in by]
        names = as_text(machine_of(table, by)).to_pylist() if by else [""] * len(table)
        # In a table, "North" and "north" are one machine. Label sets that differ in case are two.
        keys = names if fetched.labels or not by else as_levels(pd.Series(names)).to_pylist()
        group = self.keys.group and as_text(table[find_column(table, self.keys.group)]).to_pylist()
        snapshots = (at < fetched.snapshot for at in range(len(table)))
        rows = list(map(Row, times.tolist(), cells_of(table, work.feed.columns), snapshots))
        places = defaultdict(list)
        for at in np.flatnonzero(~np.isnan(times)).tolist():
            places[keys[at]].append(at)
        if len(by) == 1 and (unnamed := places.pop("", None)):
            notice(f"{counted(len(unnamed), 'row')} with no {listing(by)} left out.", "unnamed")
            counts.reject("no machine", len(unnamed))
        latest = {key: rows[chosen[-1]].time for key, chosen in places.items()}
        admitted = roster.admitted(work, latest)
        found = []
        for key, chosen in places.items():
            machine = roster.machines.get(key)
            if key in admitted:
                values = tuple(part[chosen[0]] for part in parts)
                labels = dict(zip(by, values, strict=True)) if len(by) > 1 else {}
                labels |= fetched.labels.get(values, {})
                labels.pop("__name__", None)
                machine = roster.add(work, key, names[chosen[0]], labels)
            if machine is None:
                counts.reject("too many machines", len(chosen))
                continue
            if group and self.keys.group and group[chosen[-1]]:
                roster.join(work, machine, self.keys.group, group[chosen[-1]])
            found.append((machine, [rows[at] for at in chosen]))
        return found

    def _times(self, table: pd.DataFrame, work: Round) -> Floats:
        """With no clock, rows are dated by their arrival."""
        feed, named = work.feed, self.keys.clock
        if feed.clock is None and not feed.rows:
            feed.clock = find_column(table, named) if named else find_clock(table)
            feed.zoned = not feed.clock or bool(matches(as_text(table[feed.clock]), _ZONED).any())
            work.ledger.begin(feed, work.now)  # Its incidents must know whether times have a zone.
        if feed.clock is None:
            notice("No column holds times, so rows are dated by their arrival. `time` names one.")
            start = max(work.now, feed.dated_until)
            feed.dated_until = start + 1e-3 * (len(table) + 3)
            return start + 1e-3 * np.arange(3, 3 + len(table))
        column = table[find_column(table, feed.clock)]
        times = read_clock(column, epoch=True)
        feed.reading_counts.reject("no readable time", count_undated(column, times))
        return times


def count_undated(column: pd.Series, times: Floats) -> int:
    """Tells of the rows whose time cannot be read."""
    if count := int((undated := np.isnan(times)).sum()):
        example = str(column.iloc[undated.argmax()])[:60]
        if count == len(times) > _MOST_UNDATED:
            raise TocsinError(
                f"Column {column.name!r} holds no readable time, such as {example!r}."
            )
        notice(f"{counted(count, 'row')} with no readable time, such as {example!r}, left out.")
    return count
