"""What a series remembers between batches, and how new rows continue its record."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.registry import part
from tocsin.tables.parsing import Clock, Pace

# A time over this many steps ahead may be mistyped. A nearer one may simply have arrived early.
_LEAP = 16


class Arrivals(NamedTuple):
    """For each row, how many steps were missed before it, and whether it came late."""

    missed: Ints
    late: Bools


@part("track")
@dataclass(frozen=True)
class Track:
    """One machine's part of a stream: its last rows with their `clock`, and its latest time.

    Attributes:
        stalled: How many rows have come since `latest` with a missing, repeated or earlier time.
        learned: The state of an adapting detector. `learner` is the fingerprint of its model.
        before_leap: If the last row leapt far ahead in time, the track without that row.
    """

    tail: Floats = field(default_factory=lambda: np.empty((0, 0)))
    latest: float = -np.inf
    stalled: int = 0
    clock: Clock | None = None
    learned: Any = None
    learner: str = ""
    before_leap: "Track | None" = None

    def through(
        self, times: Floats, pace: Pace | None, advance: Callable[[slice, "Track"], "Track"]
    ) -> "Track":
        """`advance` over the rows, but forget any whose time the next row shows to be mistyped.

        Otherwise one wrong year would make every later row late.
        """
        far = np.inf if pace is None else max(pace.longest, _LEAP * pace.step)
        track, start = self, 0
        if self.before_leap and len(times):
            mistyped = _returns(self.before_leap.latest, self.latest, times[0], far)
            track = self.before_leap if mistyped else replace(self, before_leap=None)
        for leap in _leaps(times, track.latest, far):
            if leap > start:
                track = advance(slice(start, leap), track)
            after, start = advance(slice(leap, leap + 1), track), leap + 1
            if start == len(times):
                return replace(after, before_leap=track)
        return advance(slice(start, len(times)), track) if start < len(times) else track

    def after_times(self, times: Floats, pace: Pace | None, most: int) -> tuple[Arrivals, Self]:
        """Move the clock on. No gap counts as more than `most` steps."""
        latest = np.fmax.accumulate(np.append(self.latest, times))
        waits = np.where(np.isfinite(latest[:-1]), times - latest[:-1], np.nan)
        places = np.arange(-1, len(times))
        moved = np.where(latest[1:] > latest[:-1], places[1:], -1 - self.stalled)
        stalled = places - np.maximum.accumulate(np.append(-1 - self.stalled, moved))
        missed = np.zeros(len(times), dtype=np.int64)
        if pace is not None:  # A row that did not move the clock has filled one step of the wait.
            missed = pace.missed(waits - stalled[:-1] * pace.step, most)
        after = replace(self, latest=float(latest[-1]), stalled=int(stalled[-1]))
        return Arrivals(missed, waits < 0), after

    def after_rows(self, new: Rows, history: int) -> tuple[Rows, Self]:
        """`new` with the tail before it, and the track that keeps its last `history` rows."""
        assert new.steps is not None
        tail = self.tail.reshape(-1, new.width)
        values = np.concatenate([tail, new.values])
        clock = new.clock and (self.clock or Clock.unknown(len(tail))).then(new.clock)
        kept = np.arange(max(0, len(values) - history), len(values))
        after = replace(self, tail=values[kept], clock=clock and clock.take(kept))
        return replace(new, values=values, steps=new.steps + len(tail), clock=clock), after


def _leaps(times: Floats, latest: float, far: float) -> Iterator[int]:
    """The rows that leap `far` ahead while the next row does not follow, or has yet to come."""
    if not len(times) or far == np.inf:
        return
    if (np.diff(times) < -far / 2).any():
        for at, (time, following) in enumerate(pairwise(times.tolist())):
            if time > latest + far and _returns(latest, time, following, far):
                yield at
            elif time > latest:
                latest = time
    else:
        latest = np.fmax.reduce(times[:-1], initial=latest)
    if times[-1] > latest + far:
        yield len(times) - 1


def _returns(before: float, leap: float, following: float, far: float) -> bool:
    """Whether the row after a leap goes on from the time before it."""
    return bool(before < following < (leap - far if before == -np.inf else (before + leap) / 2))


def with_gaps(values: Floats, clock: Clock | None, missed: Ints, pace: Pace | None) -> Rows:
    """The unbroken record, with `missed` rows of NaN before each row, timed back from that row."""
    steps = np.arange(len(values)) + np.cumsum(missed)
    if pace is None or steps[-1] + 1 == len(values):
        return Rows(values, steps=steps, clock=clock)
    record = np.full((steps[-1] + 1, values.shape[1]), np.nan)
    record[steps] = values
    if clock is not None:
        following = np.repeat(np.arange(len(values)), missed + 1)
        earlier = (steps[following] - np.arange(len(record))) * pace.step
        clock = Clock(clock.times[following] - earlier, clock.offsets[following])
    return Rows(record, steps=steps, clock=clock)
