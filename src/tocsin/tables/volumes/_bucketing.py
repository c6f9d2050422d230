"""Count and sum events by period and machine."""

import time as clock_time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.tables.io import TooLarge, read_table
from tocsin.tables.parsing import (
    as_levels,
    as_numbers,
    find_columns,
    read_clock,
    read_labels,
    runs_in_order,
    spread_sample,
)
from tocsin.tables.schema import Schema, by_columns, machine_of, role_of
from tocsin.tables.volumes._event_clock import EventClock, localised, stamps_of, time_column
from tocsin.tables.volumes._periods import DAY, HOUR, Periods

COUNT = "count"
_COUNT_SUM = "count_sum"
MAX_ROWS = 10_000_000
MAX_CELLS = 100_000_000
# Where this many events were due, chance leaves none about once in 8,000 times.
_TOO_MANY_MISSED = 9.0


def bucket(
    data: Any,
    period: str,
    by: str | Sequence[str] | None = None,
    time: str = "auto",
    *,
    timezone: str | None = None,
) -> pd.DataFrame:
    """From a row for each event to a row for each period and machine.

    The result has the period's start, the `by` columns, `count`, and the sum of each number. A
    period with no events has zeros. A first or last period that the log covers only in part is
    left out, with a notice.

    Parameters:
        data: A path, a frame or an Arrow table.
        period: A length such as "15min", "1h", "1d", "1w" or "1month".
        by: The column that names machines, or several that do.
        time: The column of the events' times. "auto" finds it.
        timezone: The zone whose wall clock the periods follow. None is that of the times.

    >>> orders = {"time": ["2025-03-01", "2025-03-01", "2025-03-03"], "amount": [5, 7, 20]}
    >>> bucket(pd.DataFrame(orders), "1d")
            time  count  amount
    0 2025-03-01      2    12.0
    1 2025-03-02      0     0.0
    2 2025-03-03      1    20.0
    """
    with collect_notices():
        return Bucketing.whole_log(read_table(data), period, by=by, time=time, timezone=timezone)


@dataclass(frozen=True)
class Bucketing:
    """Which columns of a log are its clock, name its machines, and are summed.

    `zoned` says whether the periods' starts are shown with their zone, and `local` that the
    events' times name no zone, yet follow the clock changes of that one.
    """

    periods: Periods
    time: str
    by: Sequence[str] = ()
    sums: Sequence[str] = ()
    zoned: bool = False
    local: bool = False

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        period: str,
        *,
        by: str | Sequence[str] | None = None,
        time: str | bool = "auto",
        timezone: str | None = None,
        ignore: Sequence[str] = (),
        sums: Sequence[str] | None = None,
    ) -> Self:
        """The keywords are those of `bucket`. `sums` names results, in place of all numbers."""
        if frame.empty:
            raise TocsinError("The data has no rows, so there are no events to count.")
        name, keys = time_column(frame, time), find_columns(frame, dict.fromkeys(by_columns(by)))
        if name in keys or COUNT in (name, *keys):
            raise TocsinError(f"`by` can name neither the clock nor a column called {COUNT!r}.")
        clock, taken = EventClock.read(frame[name], timezone), {name, *keys}
        if sums is None:
            sums = _amounts(frame.drop(columns=[*taken, *find_columns(frame, ignore)]))
        else:
            sums = find_columns(frame, [COUNT if one == _COUNT_SUM else one for one in sums])
        return cls(Periods.of(period, clock.zone), name, keys, sums, clock.zoned, clock.local)

    @classmethod
    def whole_log(
        cls,
        frame: pd.DataFrame,
        period: str,
        *,
        label: str | None = None,
        anomaly_label: object = None,
        ignore: Sequence[str] = (),
        **keywords: Any,
    ) -> pd.DataFrame:
        """`bucket`. With a `label`, a period is anomalous if any of its events is."""
        labels = find_columns(frame, [label] if label else [])
        plan = cls.learn(frame, period, ignore=[*ignore, *labels], **keywords)
        return plan.finished(frame, None, label, anomaly_label)

    def times(self, frame: pd.DataFrame) -> Floats:
        """Each event's seconds since 1970, or NaN."""
        column = frame[find_columns(frame, [self.time])[0]]
        times = read_clock(column, epoch=True)
        return localised(times, self.periods.zone) if self.local else times

    def finished(
        self,
        frame: pd.DataFrame,
        machines: pd.DataFrame | None = None,
        label: str | None = None,
        anomaly_label: object = None,
    ) -> pd.DataFrame:
        """`count` over all the periods covered whole by the log that it has learned from."""
        times = self.times(frame)
        if undated := int(np.isnan(times).sum()):
            notice(f"{counted(undated, 'row')} with no readable time left out.")
        dated = np.sort(times)[: len(times) - undated]
        self._check_size(np.ptp(dated) / self.periods.seconds, 1, dated[[0, -1]])
        labels = None
        if label is not None:
            column = frame[find_columns(frame, [label])[0]]
            labels = pd.Series(read_labels(column, anomaly_label), name=column.name)
        return self._count(frame, times, self._whole_periods(dated), machines, labels)

    def count(
        self, frame: pd.DataFrame, starts: Floats, machines: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """A row for each of `starts` and each machine. Events of other periods are left out.

        `machines` has the `by` columns of those that get rows even if they have no event.
        """
        return self._count(frame, self.times(frame), np.asarray(starts, float), machines, None)

    def _count(
        self,
        frame: pd.DataFrame,
        times: Floats,
        starts: Floats,
        machines: pd.DataFrame | None,
        labels: pd.Series | None,
    ) -> pd.DataFrame:
        names = [*self.by, *self.sums]
        frame = frame[find_columns(frame, names)].set_axis(names, axis=1)
        codes, keys = self._machines(frame, machines)
        self._check_size(len(starts), len(keys), starts[[0, -1]] if len(starts) else starts)
        period = np.searchsorted(starts, times, "right") - 1
        inside = (period >= 0) & (times < np.append(self.periods.end_of(starts), 0)[period])
        cells, size = (period * len(keys) + codes)[inside], len(starts) * len(keys)

        def total(values: Floats) -> Floats:
            return np.bincount(cells, np.nan_to_num(values[inside]), size).astype(np.float64)

        stamps = stamps_of(starts, self.periods.zone, zoned=self.zoned)
        columns = {self.time: stamps.repeat(len(keys))}
        each = np.tile(np.arange(len(keys)), len(starts))
        columns |= {name: keys[name].array.take(each) for name in self.by}
        columns[COUNT] = np.bincount(cells, minlength=size)
        for name in self.sums:
            amounts = as_numbers(frame[name])
            if missing := int(np.isnan(amounts[inside]).sum()):
                notice(f"{counted(missing, 'event')} with no {name!r} added nothing to its sum.")
            columns[_COUNT_SUM if name == COUNT else name] = total(amounts)
        if labels is not None:
            columns[labels.name] = (total(labels.to_numpy()) > 0).astype(np.int64)
        return pd.DataFrame(columns)

    def _machines(
        self, frame: pd.DataFrame, known: pd.DataFrame | None
    ) -> tuple[Ints, pd.DataFrame]:
        """Each event's machine, and the machines in order of name, each as it is first spelled."""
        if not (by := list(self.by)):
            return np.zeros(len(frame), np.int64), pd.DataFrame(index=[0])
        tables = [frame[by]] if known is None else [frame[by], known[by]]
        keys = pd.concat([as_levels(machine_of(rows, by)).to_pandas() for rows in tables])
        codes = pd.factorize(keys, sort=True)[0]
        firsts = pd.Series(codes).drop_duplicates().sort_values().index
        rows = pd.concat(tables) if firsts.size and firsts.max() >= len(frame) else tables[0]
        return codes[: len(frame)], rows.iloc[firsts]

    def _check_size(self, periods: float, machines: int, ends: Floats) -> None:
        most = min(MAX_ROWS, MAX_CELLS // (2 + len(self.by) + len(self.sums)))
        if periods * machines > most:
            first, last = (self._shown(time) for time in ends)
            each = f" for each of {machines:,} machines" if machines > 1 else ""
            raise TooLarge(
                f"{periods:,.0f} periods from {first} to {last}{each} are past the limit of "
                f"{most:,} rows. Take a longer period or fewer `by` columns, or mend those dates."
            )

    def _whole_periods(self, ordered: Floats) -> Floats:
        starts = self.periods.starts(ordered[0], ordered[-1])
        ends = self.periods.end_of(starts)
        period = np.searchsorted(starts, ordered, "right") - 1
        since_start, until_end = ordered - starts[period], ends[period] - ordered
        whole = np.ones(len(starts), dtype=bool)
        whole[0] = not _begins_late(since_start, period)
        whole[-1] &= not _begins_late(until_end[::-1], period[-1] - period[::-1])
        whole[-1] &= not starts[-1] <= clock_time.time() < ends[-1]
        for at in np.flatnonzero(~whole):
            notice(
                f"The log covers only part of the period from {self._shown(starts[at])}, so that "
                f"is left out, with its {counted(int((period == at).sum()), 'event')}."
            )
        if not whole.any():
            raise TocsinError("The log covers no whole period. Take a shorter one.")
        if len(starts) > 10 and 2 * np.diff(period).max() > len(starts):
            at = np.diff(period).argmax()
            notice(
                f"There is no event between {self._shown(ordered[at])} and "
                f"{self._shown(ordered[at + 1])}, which is most of the log. Is a date wrong?"
            )
        return starts[whole]

    def _shown(self, time: float) -> str:
        return str(stamps_of(np.array([time]), self.periods.zone, zoned=False)[0])


def _amounts(frame: pd.DataFrame) -> list[str]:
    amounts = [name for name in frame if role_of(frame[name]) == "number"]
    if left_out := [name for name in frame if name not in amounts]:
        notice(f"Not summed, as they hold no amounts: {listing(left_out)}.")
    if COUNT in amounts:
        notice(f"{COUNT!r} is the number of events. The column of that name is {_COUNT_SUM!r}.")
    return amounts


def _begins_late(waits: Floats, period: Ints) -> bool:
    """Whether the first period lacks many events that the others have before its first.

    `waits` are the events' times from their period's edge. A shop that opens at nine has no events
    before then on any day, so its first day is whole.
    """
    if not len(others := waits[period > 0]):
        return False
    share, seen = float((others < waits[0]).mean()), int((period == 0).sum())
    usual = max(float((period == 1).sum()), (seen - 1) / max(1 - share, 0.01))
    # A loss within the count's own noise does no harm.
    return bool(share * usual > max(_TOO_MANY_MISSED, np.sqrt(usual)))


def notice_if_log(frame: pd.DataFrame, schema: Schema) -> None:
    """For rows that were judged one by one: say so if they could also be counted over time."""
    for name, role in schema.roles.items():
        if role not in ("date", "calendar") or len(frame) < 200:
            continue
        try:
            with collect_notices(mute=True):
                times = read_clock(spread_sample(frame[name], 500), epoch=True)
        except TocsinError:
            continue
        if not runs_in_order(times):
            continue
        span, dates_only = np.nanmax(times) - np.nanmin(times), np.nanmax(times % DAY) == 0
        for period, seconds in (("1min", 60), ("1h", HOUR), ("1d", DAY), ("1w", 7 * DAY)):
            if 10 <= span / seconds <= len(frame) / 5 and (seconds >= DAY or not dates_only):
                notice(
                    "Each row is judged on its own. If the rows are a log of events, `bucket` "
                    f"with a period such as {period} finds volumes that surge or stop."
                )
                return
