"""Planned work: which of a monitor's rows lie in it."""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.watch.incidents._evidence import Deviation
from tocsin.watch.store import Feed, Machine, PlannedWork

# A new level must show within this many steps of the work's end.
_NEW_LEVEL_STEPS = 10
_DAY = 86_400
_MOST_REMEMBERED = 4_096
_LATEST = 2.2e11  # Within the years that `datetime` can hold.


class PlannedPeriod(NamedTuple):
    """On the clock of the data. A row at `end` is no longer part of it."""

    start: float
    end: float
    note: str


class _Series:
    """The periods of one piece of work. Repeats keep their time of day when the clocks change."""

    def __init__(self, work: PlannedWork, zoned: bool, zone: str | None) -> None:
        self.work, self._zoned = work, zoned
        self._data_zone = ZoneInfo(name) if (name := zone or work.timezone) else None
        self._start, self._end = self._moment(work.start), self._moment(work.end)
        self._until = self._seconds(self._moment(work.until)) if work.until else _LATEST
        self._period = lru_cache(_MOST_REMEMBERED)(self._worked_out)
        self._names = {name.casefold() for name in work.machines}
        self._patterns = [name for name in self._names if "*" in name or "?" in name]

    def concerns(self, machine: Machine | None) -> bool:
        """A machine goes by its name, and by each of its labels as `name=value`."""
        if machine is None or not self._names:
            return not self._names
        labels = (f"{name}={value}" for name, value in machine.labels.items())
        names = [name.casefold() for name in (machine.name, *labels)]
        return not self._names.isdisjoint(names) or any(
            fnmatchcase(name, pattern) for pattern in self._patterns for name in names
        )

    def periods(self, start: float, end: float) -> Iterator[PlannedPeriod]:
        """Those that touch the range."""
        first, repeat = self._period(0), self.work.repeat
        numbers = range(1)
        if repeat:
            start = max(start, first.start)
            earliest = max(math.floor((start - first.end) / repeat), 0)
            numbers = range(
                earliest, math.floor((min(end, self._until) - first.start) / repeat) + 2
            )
        for period in map(self._period, numbers):
            if period.end >= start and period.start <= min(end, self._until):
                yield period

    def _worked_out(self, number: int) -> PlannedPeriod:
        shift = number * (self.work.repeat or 0)
        ends = (self._seconds(moment, shift) for moment in (self._start, self._end))
        return PlannedPeriod(next(ends), next(ends), self.work.note)

    def _moment(self, text: str) -> datetime:
        """In the zone whose time of day it keeps. Without one, it is read as the data's times."""
        moment = datetime.fromisoformat(text)
        zone: tzinfo | None = ZoneInfo(self.work.timezone) if self.work.timezone else None
        if moment.tzinfo is None:
            return moment.replace(tzinfo=zone or (self._data_zone or UTC if self._zoned else None))
        return moment.astimezone(zone) if zone else moment

    def _seconds(self, moment: datetime, shift: float = 0.0) -> float:
        moment += timedelta(seconds=shift)
        if not self._zoned and moment.tzinfo is not None:
            moment = moment.astimezone(self._data_zone)  # With none, this host's.
        return (moment if self._zoned else moment.replace(tzinfo=UTC)).timestamp()


class WorkPlan:
    """The planned work of one monitor. `zone` is its `timezone`, for times that have none."""

    def __init__(self, planned: Iterable[PlannedWork], feed: Feed, zone: str | None = None) -> None:
        self._series = [
            _Series(work, feed.zoned, zone)
            for work in planned
            if not work.monitors or feed.monitor in work.monitors
        ]

    def __bool__(self) -> bool:
        return bool(self._series)

    def periods(self, machine: Machine | None, start: float, end: float) -> list[PlannedPeriod]:
        """Those that touch a range. With no `machine`, those of the whole monitor."""
        return sorted(period for _, period in self._periods(machine, start, end))

    def touches(self, start: float, end: float) -> bool:
        """Whether any machine has planned work in a range."""
        return any(next(series.periods(start, end), None) for series in self._series)

    def covers(self, machine: Machine, times: Floats) -> Bools:
        covered = np.zeros(len(times), dtype=bool)
        if self._series and len(times):
            # Stretch by stretch, so that a time in the wrong year does not list every repeat.
            runs = [ordered := np.sort(times)]
            if ordered[-1] - ordered[0] > _DAY:
                runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > _DAY) + 1)
            for run in runs:
                for _, period in self._periods(machine, run[0], run[-1]):
                    covered |= (times >= period.start) & (times < period.end)
        return covered

    def note(self, machine: Machine, time: float) -> str:
        return next((period.note for period in self.periods(machine, time, time)), "")

    def new_level(self, machine: Machine, time: float, found: list[Deviation]) -> str | None:
        """The note of the work that announced a departure at this time, if any did."""
        steps = _NEW_LEVEL_STEPS + max(deviation.span for deviation in found)
        recent = self._periods(machine, time - steps * (machine.step or 0), time)
        return next((period.note for work, period in recent if work.new_level), None)

    def _periods(
        self, machine: Machine | None, start: float, end: float
    ) -> Iterator[tuple[PlannedWork, PlannedPeriod]]:
        for series in self._series:
            if (periods := list(series.periods(start, end))) and series.concerns(machine):
                yield from ((series.work, period) for period in periods)
