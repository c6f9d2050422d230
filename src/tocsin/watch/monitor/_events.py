"""`bucket`: events wait in the store until their period is over, and then become its row."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from tocsin._feedback import counted, notice
from tocsin._types import Floats
from tocsin.tables.parsing import as_levels, find_column
from tocsin.tables.schema import machine_of
from tocsin.tables.volumes import Bucketing, Periods
from tocsin.watch.monitor._cells import cells_of, table_of
from tocsin.watch.monitor._intake import count_undated
from tocsin.watch.monitor._roster import Roster
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._settling import time_now
from tocsin.watch.sources import Fetched, KeyColumns
from tocsin.watch.store import Buckets

_ROWS_AT_ONCE = 200_000
# A few events this many periods from all others have a wrong date. A log this far behind is old.
_FAR_PERIODS, _FEW_EVENTS = 100, 10
# Counted events are kept for this many periods, to tell a late one from one that is read again.
_KEPT_PERIODS = 2
_LONGEST_SETTLE = 60.0


@dataclass(frozen=True)
class EventCounter:
    period: str
    keys: KeyColumns
    settle: float | None
    timezone: str | None
    ignore: list[str]

    def add(self, work: Round, fetched: Fetched) -> None:
        """Keep the events that are new."""
        feed, table = work.feed, fetched.rows
        feed.counts.add_read(len(table), fetched.rejected)
        if table.empty:
            return
        state = feed.buckets = feed.buckets or Buckets(asdict(self._learned(table, sums=[])))
        plan = _plan(state)
        times, cells = plan.times(table), cells_of(table, state.columns)
        undated = count_undated(table[find_column(table, plan.time)], times)
        events = list(zip(times.tolist(), cells, strict=True))
        again, added = (
            [event for event in some if event[0] == event[0]]
            for some in (events[: fetched.snapshot], events[fetched.snapshot :])
        )
        new = _unseen(work, [event for event in again if event[0] >= state.kept]) + added
        late = sum(time < state.next for time, _ in new) if state.started else 0
        if late:
            notice(f"{counted(late, 'event')} came after their period was judged. Raise `settle`.")
        feed.counts.reject("no readable time", undated)
        feed.counts.reject("came after its period", late)
        feed.counts.waiting += len(new) - late
        feed.counts.repeats += len(events) - undated - len(new)
        work.writes.events += new
        if new:
            feed.heard_at = work.now
            self._follow(state, plan, np.sort([time for time, _ in new]), work.now)

    def finished(self, work: Round, roster: Roster) -> Fetched:
        """The rows of the periods that are over. Call it once the source is read to its end."""
        feed, state = work.feed, work.feed.buckets
        if state is None or state.newest is None:
            return Fetched(pd.DataFrame(), feed.cursor)
        periods = _plan(state).periods
        settle = min(periods.seconds / 10, _LONGEST_SETTLE) if self.settle is None else self.settle
        until = _start(periods, self._reached(state, work.now) - settle)
        most = state.next + periods.seconds * (1.5 + _ROWS_AT_ONCE // max(len(roster), 100))
        crowded = work.store.nth_event(feed.monitor, state.next, _ROWS_AT_ONCE)
        end = min(until, _start(periods, most), periods.end_of(np.array([crowded or most]))[0])
        if end <= state.next:
            return Fetched(pd.DataFrame(), feed.cursor)
        held = work.store.events(feed.monitor, state.next, np.nextafter(end, -np.inf))
        table = table_of((cells for _, _, cells in held), state.columns)
        if not state.started:
            if not held:
                state.next = end
                return Fetched(pd.DataFrame(), feed.cursor, end < until)
            state.plan, state.started = asdict(self._learned(table, sums=None)), True
            early = work.store.events(feed.monitor, -np.inf, np.nextafter(state.next, -np.inf))
            feed.counts.waiting -= len(early)
            feed.counts.reject("before the first whole period", len(early))
        plan = _plan(state)
        rows = plan.count(table, periods.starts(state.next, end)[:-1], self._known(plan, roster))
        feed.counts.waiting -= len(held)
        feed.counts.scored += len(held)
        state.next, state.kept = end, end - _KEPT_PERIODS * periods.seconds
        work.writes.events_before = state.kept
        return Fetched(self._since_first_event(rows, plan, roster), feed.cursor, end < until)

    def _learned(self, table: pd.DataFrame, sums: list[str] | None) -> Bucketing:
        keys = self.keys
        return Bucketing.learn(
            table, self.period, by=[*keys.by, *filter(None, [keys.group])],
            time=keys.clock or "auto", timezone=self.timezone, ignore=self.ignore, sums=sums,
        )  # fmt: skip

    def _follow(self, state: Buckets, plan: Bucketing, times: Floats, now: float) -> None:
        """Note where the log starts and how far it has come, whatever a few wrong dates say."""
        far = _FAR_PERIODS * plan.periods.seconds
        runs = np.split(times, np.flatnonzero(np.diff(times) > far) + 1)
        near = max(runs, key=len)[0] if state.newest is None else max(state.newest, state.next)
        runs = [run for run in runs if len(run) >= _FEW_EVENTS or np.abs(run - near).min() <= far]
        if not runs:
            return
        if not state.started:
            # A period whose first tenth has no event may have begun before the log did.
            first = float(plan.periods.end_of(runs[0][:1] - plan.periods.seconds / 10)[0])
            state.next = first if state.newest is None else min(state.next, first)
        if state.newest is None or runs[-1][-1] > state.newest:
            state.newest, state.newest_at = float(runs[-1][-1]), now
        if np.median(times) > self._present(plan, now) + plan.periods.seconds:
            notice("Events are dated in the future, and wait until then. `timezone` names a zone.")

    def _reached(self, state: Buckets, now: float) -> float:
        """The present. In a log that is old, or has no zone, time runs on from its end."""
        assert state.newest is not None
        plan = _plan(state)
        present, since = self._present(plan, now), state.newest + now - state.newest_at
        live = (plan.zoned or plan.local) and present - since < _FAR_PERIODS * plan.periods.seconds
        return present if live else min(present, since)

    def _present(self, plan: Bucketing, now: float) -> float:
        return time_now(now, plan.zoned or plan.local, self.timezone)

    def _known(self, plan: Bucketing, roster: Roster) -> pd.DataFrame:
        """The machines that get zeros for a period with no events."""
        first = plan.by[:1] if len(self.keys.by) == 1 else []
        machines = [machine for machine in roster if not machine.is_group]
        values = [dict.fromkeys(first, machine.name) | machine.labels for machine in machines]
        return pd.DataFrame(values, columns=list(plan.by), dtype=object).fillna("").astype("string")

    def _since_first_event(
        self, rows: pd.DataFrame, plan: Bucketing, roster: Roster
    ) -> pd.DataFrame:
        """A machine that is new has no zeros from before it began."""
        if not self.keys.by:
            return rows
        keys = as_levels(machine_of(rows, list(plan.by[: len(self.keys.by)]))).to_pandas()
        known = keys.isin({machine.key for machine in roster})
        return rows[known | (rows["count"].groupby(keys).cumsum() > 0)].reset_index(drop=True)


def _plan(state: Buckets) -> Bucketing:
    return replace(Bucketing(**state.plan), periods=Periods(**state.plan["periods"]))


def _start(periods: Periods, time: float) -> float:
    return float(periods.start_of(np.array([time]))[0])


def _unseen(work: Round, events: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """Of all the events that the source now holds for some times, those that are not kept yet.

    One that has changed replaces itself.
    """
    if not events:
        return []
    unmatched, spare = Counter(events), defaultdict(list)
    for number, time, cells in work.store.events(work.feed.monitor, min(events)[0], max(events)[0]):
        if unmatched[time, cells] > 0:
            unmatched[time, cells] -= 1
        else:
            spare[time].append(number)
    new = []
    for time, cells in unmatched.elements():
        if spare[time]:
            work.writes.changed_events[spare[time].pop()] = cells
        else:
            new.append((time, cells))
    return new
