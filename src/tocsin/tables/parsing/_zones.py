"""Times with their zone, so that a calendar can follow the wall clock."""

from dataclasses import dataclass
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import notice
from tocsin._types import Floats, Ints
from tocsin.registry import part
from tocsin.tables.parsing._clock import in_time_order, read_clock
from tocsin.tables.parsing._values import as_text, holds_dates, matches

_OFFSET = r":\d\d(?:[.,]\d+)? ?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?$"
_ZONED = rf"Z$|UTC$|{_OFFSET}"
# pandas converts zones only between the years 1677 and 2262.
_FARTHEST = 9e9


@part("clock")
@dataclass(frozen=True)
class Clock:
    """Each row's seconds since 1970, or NaN, and the seconds by which its zone is ahead of UTC.

    A time that was written without a zone is taken as it stands, with an offset of zero.
    """

    times: Floats
    offsets: Floats

    @classmethod
    def read(cls, column: pd.Series, *, epoch: bool) -> Self:
        """Each time keeps the zone or the offset that it was written with. See `read_clock`."""
        times = read_clock(column, epoch)
        if zone := _zone_of(column):
            return cls(times, _offsets_in(zone, times))
        if column.dtype.kind in "OUT":
            return cls(times, written_offsets(as_text(column)))
        return cls(times, np.zeros(len(times)))

    @classmethod
    def unknown(cls, count: int) -> Self:
        return cls(np.full(count, np.nan), np.zeros(count))

    def in_zone(self, zone: str | None) -> Self:
        return self if zone is None else type(self)(self.times, _offsets_in(zone, self.times))

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.times[rows], self.offsets[rows])

    def then(self, later: Self) -> Self:
        return type(self)(
            np.append(self.times, later.times), np.append(self.offsets, later.offsets)
        )


def ordered_clock(clock: Clock) -> tuple[Ints, Clock]:
    """The rows' order in time, and their clock in that order."""
    order, times = in_time_order(clock.times)
    # Where ordering has moved a time, as when summer time ends, its wall clock stays.
    return order, Clock(times, clock.offsets[order] + np.nan_to_num(clock.times[order] - times))


def calendar_zone(column: pd.Series, asked: str | None) -> str | None:
    """The zone to convert a clock to: the one `asked` for, or else the one that its type names."""
    own = _zone_of(column)
    if asked is None:
        return str(own) if own is not None and is_zone(str(own)) else None
    naive = own is None and holds_dates(column)
    if naive and asked != "UTC" and not matches(as_text(column[:100]), _ZONED).any():
        if _follows_clock_changes(read_clock(column), asked):
            notice(
                f"The times already follow the clock changes of {asked}, so they stay as written."
            )
            return None
        notice(
            f"The times name no zone, so they are taken as UTC and converted to {asked}. If they "
            "are local already, leave out `timezone`."
        )
    return asked


def is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        return False
    return True


def _follows_clock_changes(times: Floats, zone: str) -> bool:
    """Whether the steps of a clock become more even when it is read as local time."""
    stamps = pd.to_datetime(times.clip(-_FARTHEST, _FARTHEST), unit="s")
    converted = stamps.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    steps, others = (own.to_series().diff().dt.total_seconds() for own in (stamps, converted))
    return bool(
        ((others - steps.median()).abs() > 1).sum() < ((steps - steps.median()).abs() > 1).sum()
    )


def _zone_of(column: pd.Series) -> object:
    """The zone in a column's type, whether pandas' own or Arrow's."""
    return getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)


def written_offsets(text: pa.Array) -> Floats:
    """The offset that ends each time, as in "08:00+02:00". Zero where there is none."""
    found = pc.extract_regex(text, _OFFSET)
    if found.null_count == len(found):
        return np.zeros(len(found))
    sign, *parts = found.flatten()
    hours, minutes = (pc.utf8_lpad(own.fill_null(""), 1, "0").cast("float64") for own in parts)
    seconds = 3600 * hours.to_numpy() + 60 * minutes.to_numpy()
    return np.where(pc.equal(sign, "-").fill_null(False), -seconds, seconds)


def _offsets_in(zone: object, times: Floats) -> Floats:
    seconds = np.nan_to_num(times).clip(-_FARTHEST, _FARTHEST).astype("datetime64[s]")
    local = pd.DatetimeIndex(seconds, tz="UTC").tz_convert(zone).tz_localize(None)
    return (local.to_numpy() - seconds) / np.timedelta64(1, "s")
