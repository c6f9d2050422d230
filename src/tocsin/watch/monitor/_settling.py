"""A row that its source may still change waits, and is judged when it is complete."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from tocsin.watch.monitor._matching import Row
from tocsin.watch.store import Feed, Machine

# The newest row waits for the next one, or this many steps if none comes.
_LONGEST_WAIT_STEPS = 1.5
_UNKNOWN_STEP = 3_600.0


def time_now(now: float, zoned: bool, timezone: str | None) -> float:
    """The present on a feed's clock. Times with no zone are in `timezone`, or else local."""
    local = datetime.fromtimestamp(now).astimezone(ZoneInfo(timezone) if timezone else None)
    offset = local.utcoffset()
    return now if zoned or offset is None else now + offset.total_seconds()


@dataclass(frozen=True)
class Settling:
    """`now` is the watcher's time, and `present` the same moment on the feed's clock."""

    feed: Feed
    seconds: float
    now: float
    present: float

    def complete(self, machine: Machine, new: list[Row]) -> list[Row]:
        """Of the machine's waiting rows and the `new` ones, those to judge. The others wait."""
        if not (self.seconds or self.feed.revising or machine.waiting):
            return new
        waiting = [*machine.waiting, *([row.time, row.cells, self.now] for row in new)]
        count = 0
        while count < len(waiting) and self._is_complete(machine, waiting, count):
            count += 1
        machine.waiting = waiting[count:]
        return [Row(time, cells) for time, cells, _ in waiting[:count]]

    def _is_complete(self, machine: Machine, waiting: list[list[Any]], at: int) -> bool:
        (time, _, seen_at), last = waiting[at], waiting[-1][0]
        waited = self.now - seen_at
        if self.feed.revising and time == last:
            step = machine.step or _UNKNOWN_STEP
            return bool(waited > max(_LONGEST_WAIT_STEPS * step, self.seconds))
        # Any one of three clocks will do, so that a wrong one holds no row for ever.
        return bool(max(self.present - time, abs(last - time), waited) >= self.seconds)
