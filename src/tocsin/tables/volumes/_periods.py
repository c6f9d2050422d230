"""Hours, days, weeks and months, as a wall clock shows them."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.tables.parsing import Span

HOUR = 3_600.0
DAY = 24 * HOUR
_MONTH = 365.25 * DAY / 12
# 1970 began on a Thursday.
_FIRST_MONDAY = 4 * DAY


@dataclass(frozen=True)
class Periods:
    """A division of time. All times are seconds since 1970.

    `seconds` is the usual length. A day in `zone` has 23 or 25 hours when its clocks change, and
    an hour that the clocks repeat is two periods. Weeks start on Mondays.
    """

    seconds: float
    zone: str | None = None
    months: int = 0

    @classmethod
    def of(cls, length: object, zone: str | None = None) -> Self:
        """From a length such as "15min", "1h", "1d", "1w" or "1month"."""
        if found := re.fullmatch(r"([1-9]\d?) ?mo(?:nths?)?", str(length).strip()):
            return cls(int(found[1]) * _MONTH, zone, int(found[1]))
        seconds = Span.parse(length, "`bucket`", rows=False, zero=False).length
        if seconds % 1:
            raise TocsinError(f"`bucket` must be a whole number of seconds; got {length!r}.")
        return cls(seconds, zone)

    def start_of(self, times: Floats) -> Floats:
        """The start of the period that holds each time."""
        edges = self._edges_near(times)
        return edges[np.searchsorted(edges, times, "right") - 1]

    def end_of(self, times: Floats) -> Floats:
        """The start of the next period."""
        edges = self._edges_near(times)
        return edges[np.searchsorted(edges, times, "right")]

    def starts(self, first: float, last: float) -> Floats:
        """Those of all periods from the one that holds `first` to the one that holds `last`."""
        # A clock that goes back shows a later time as an earlier one.
        low, high = self._numbers(np.array([first - HOUR, last + HOUR]))
        edges = self._edges(np.arange(low - 1, high + 2))
        return edges[(edges >= self.start_of(np.array([first]))[0]) & (edges <= last)]

    def _edges_near(self, times: Floats) -> Floats:
        numbers = np.unique(self._numbers(np.append(times, np.add(times, self.seconds))))
        return self._edges(np.concatenate([numbers - 1, numbers, numbers + 1]))

    def _numbers(self, times: Floats) -> Ints:
        """Periods are numbered along the wall clock."""
        wall = wall_times(np.floor(times), self.zone)
        if self.months:
            return _stamps(wall).astype("datetime64[M]").astype(np.int64) // self.months
        return ((wall - self._origin) // self.seconds).astype(np.int64)

    def _edges(self, numbers: Ints) -> Floats:
        if self.months:
            wall = _seconds((numbers * self.months).astype("datetime64[M]"))
        else:
            wall = numbers * self.seconds + self._origin
        passes = (True, False) if self.seconds <= HOUR else (True,)
        return np.unique([true_times(wall, self.zone, first_pass=first) for first in passes])

    @property
    def _origin(self) -> float:
        return 0.0 if self.seconds % (7 * DAY) else _FIRST_MONDAY


def wall_times(times: Floats, zone: str | None) -> Floats:
    """What the clocks of `zone` show at each time, to the second."""
    if zone is None:
        return times
    local = pd.DatetimeIndex(_stamps(times), tz="UTC").tz_convert(zone).tz_localize(None)
    return _seconds(local.to_numpy())


def true_times(wall: Floats, zone: str | None, *, first_pass: bool) -> Floats:
    """The reverse. An hour that is repeated has two passes, and one that is skipped is its end."""
    if zone is None:
        return wall
    local = pd.DatetimeIndex(_stamps(wall))
    first, second = (
        _seconds(
            local.tz_localize(zone, np.full(len(wall), summer), "shift_forward")
            .tz_convert(None)
            .to_numpy()
        )
        for summer in (True, False)
    )
    return (np.minimum if first_pass else np.maximum)(first, second) + wall % 1


def _stamps(seconds: Floats) -> np.ndarray:
    return np.floor(seconds).astype("datetime64[s]")


def _seconds(stamps: np.ndarray) -> Floats:
    return (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
