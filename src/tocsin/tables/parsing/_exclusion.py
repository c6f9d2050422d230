"""Periods of a clock that the user has ruled out."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from numbers import Real
from typing import Any, Self

import numpy as np

from tocsin._types import Bools
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.tables.parsing._epoch import could_be_epoch, epoch_seconds
from tocsin.tables.parsing._zones import Clock


@part("exclusion")
@dataclass(frozen=True)
class Exclusion:
    """A period with both its ends. If not `zoned`, it goes by the times as they are written."""

    start: float
    end: float
    zoned: bool
    dated: bool

    @classmethod
    def each(cls, given: Any) -> tuple[Self, ...]:
        """From the keyword `exclude`. An end that is only a date includes that whole day."""
        periods = []
        for pair in given if isinstance(given, list | tuple) else [given] * (given is not None):
            try:
                if isinstance(pair, str):
                    raise ValueError
                first, last = pair
                (start, *kind), (end, *end_kind) = _moment(first, time.min), _moment(last, time.max)
                if kind != end_kind or not start <= end:
                    raise ValueError
            except (TypeError, ValueError):
                raise TocsinError(
                    "`exclude` is a list of periods, each a start and an end of the same kind, "
                    f'such as ("2025-03-01 06:00", "2025-03-02"); got {pair!r}.'
                ) from None
            periods.append(cls(start, end, *kind))
        return tuple(periods)

    def covers(self, clock: Clock) -> Bools:
        times = clock.times if self.zoned else clock.times + clock.offsets
        return (times >= self.start) & (times <= self.end)


def excluded_rows(periods: tuple[Exclusion, ...], clock: Clock | None) -> Bools | None:
    if not periods or clock is None:
        return None
    return np.any([period.covers(clock) for period in periods], axis=0)


def _moment(value: Any, of_day: time) -> tuple[float, bool, bool]:
    """Its place on a clock, whether that is in UTC, and whether it is a date."""
    if isinstance(value, np.datetime64):
        value = np.datetime_as_string(value)
    if isinstance(value, str) and (value := value.strip())[4:5] != "-":
        value = float(value)
    if isinstance(value, Real):
        number = np.array([float(value)])
        epoch = could_be_epoch(number)
        return float((epoch_seconds(number) if epoch else number)[0]), epoch, epoch
    if isinstance(value, str):
        value = (datetime if len(value) > len("2025-03-01") else date).fromisoformat(value)
    if not isinstance(value, datetime):
        value = datetime.combine(value, of_day)
    zoned = value.tzinfo is not None
    return (value if zoned else value.replace(tzinfo=UTC)).timestamp(), zoned, True
