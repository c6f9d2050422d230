"""The times of a log, and the zone whose wall clock they follow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from tocsin._feedback import listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing import (
    Clock,
    as_text,
    find_column,
    holds_dates,
    holds_times,
    is_zone,
    matches,
    read_clock,
    runs_in_order,
    spread_sample,
)
from tocsin.tables.schema import role_of
from tocsin.tables.volumes._periods import HOUR, true_times, wall_times

# Between them, these change their clocks at nearly all the times that any zone does.
_ZONES_WITH_SUMMER_TIME = (
    "Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "Australia/Sydney",
    "Pacific/Auckland", "America/Chicago", "America/Denver", "America/Los_Angeles",
)  # fmt: skip
# The log-likelihood ratio at which a log is taken to follow a zone's clock changes.
_CONVINCING = 7.0
_HOURS_SEARCHED = 100_000


def time_column(frame: pd.DataFrame, time: object = "auto") -> str:
    """The column that is named or else, of the dates, the finest of those that run in order."""
    if isinstance(time, bool):
        raise TocsinError("This needs a clock. Name its column with `time`.")
    if time != "auto":
        return find_column(frame, time)
    head = frame.head(2_000)
    dates = [name for name in frame if role_of(head[name]) == "date"]
    if not dates:
        raise TocsinError(
            f"None of the columns {listing(frame.columns)} holds dates. Name the clock with `time`."
        )
    if len(dates) > 1:
        dates.sort(
            key=lambda name: (not runs_in_order(read_clock(head[name])), -head[name].nunique())
        )
        notice(f"{dates[0]!r} is the clock, and not {listing(dates[1:])}. `time` names another.")
    return dates[0]


@dataclass(frozen=True)
class EventClock:
    """The zone that a log's periods follow. See `Bucketing` for `zoned` and `local`."""

    zone: str | None
    zoned: bool
    local: bool = False

    @classmethod
    def read(cls, column: pd.Series, timezone: str | None = None) -> Self:
        if timezone is not None and not is_zone(timezone):
            raise TocsinError(f"`timezone` takes a zone such as Europe/Berlin; got {timezone!r}.")
        if not holds_times(column):
            raise TocsinError(f"Column {str(column.name)!r} holds no dates to count events by.")
        clock = Clock.read(column, epoch=True)
        if np.isnan(clock.times).all():
            raise TocsinError(f"Column {str(column.name)!r} holds no readable time.")
        if (written := written_zone(column, clock)) is not None:
            return cls(timezone or written, zoned=True)
        zones = [timezone] if timezone else _ZONES_WITH_SUMMER_TIME
        if (zone := _followed_zone(clock.times, zones)) is not None:
            notice("The times skip or repeat an hour for summer time, so they are taken as local.")
            return cls(zone, zoned=timezone is not None, local=True)
        if timezone not in (None, "UTC"):
            notice(
                f"The times name no zone, so they are taken as UTC and converted to {timezone}. If "
                "they are local already, leave out `timezone`."
            )
        return cls(timezone, zoned=timezone is not None)


def stamps_of(times: Floats, zone: str | None, *, zoned: bool) -> pd.DatetimeIndex:
    stamps = pd.DatetimeIndex(times.astype("datetime64[s]"), tz="UTC").as_unit("us")
    stamps = stamps.tz_convert(zone or "UTC")
    return stamps if zoned else stamps.tz_localize(None)


def written_zone(column: pd.Series, clock: Clock) -> str | None:
    """The zone in the column's type, or one that has the offsets written in its cells."""
    if zone := getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None):
        if is_zone(str(zone)):
            return str(zone)
    elif not holds_dates(column):
        return "UTC"  # Epoch times.
    elif not clock.offsets.any():
        return (
            "UTC" if matches(as_text(spread_sample(column)), r"(Z|UTC|\+00:?00)$").any() else None
        )
    dated = np.flatnonzero(~np.isnan(clock.times))
    sample = dated[:: max(1, len(dated) // 2_000)]
    times, offsets = np.floor(clock.times[sample]), clock.offsets[sample]
    if np.ptp(offsets) == 0:
        hours, minutes = divmod(round(abs(offsets[0]) / 60), 60)
        return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"
    for zone in (*_ZONES_WITH_SUMMER_TIME, *sorted(available_timezones())):
        if (wall_times(times, zone) == times + offsets).all():
            return zone
    notice("The times are of several zones, so periods follow UTC. `timezone` names another.")
    return "UTC"


def _followed_zone(wall: Floats, zones: Iterable[str]) -> str | None:
    """A log in local time has no event in the hour that is skipped, and double in the other."""
    wall = wall[~np.isnan(wall)]
    first = wall.min() // HOUR
    if not 2 <= wall.max() // HOUR - first <= _HOURS_SEARCHED:
        return None
    counts = np.bincount((wall // HOUR - first).astype(np.int64))
    middles = (first + np.arange(1, len(counts) - 1) + 0.5) * HOUR
    before, seen, after = counts[:-2], counts[1:-1], counts[2:]

    def evidence(zone: str) -> float:
        early, late = (true_times(middles, zone, first_pass=first) for first in (True, False))
        skipped, repeated = wall_times(early, zone) != middles, early != late
        if seen[skipped].any():
            return 0.0
        doubled = seen[repeated] * np.log(2) - (before + after)[repeated] / 2
        return float(np.minimum(before, after)[skipped].sum() + doubled.sum())

    found = {zone: evidence(zone) for zone in zones}
    best = max(found, key=found.__getitem__)
    return best if found[best] > _CONVINCING else None


def localised(wall: Floats, zone: str | None) -> Floats:
    """The order of the rows tells the passes of a repeated hour apart. Failing that, they share."""
    times, dated = wall.copy(), ~np.isnan(wall)
    early, late = (true_times(wall[dated], zone, first_pass=first) for first in (True, False))
    repeated = np.flatnonzero(early != late)
    night = early[repeated] // (24 * HOUR)
    for rows in (repeated[night == one] for one in np.unique(night)):
        back = np.flatnonzero(np.diff(early[rows]) < -HOUR / 2)
        second = rows[back[0] + 1 :] if len(back) == 1 else rows[1::2]
        early[second] = late[second]
    times[dated] = early
    return times
