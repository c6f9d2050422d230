"""What a series remembers between batches, and how new rows continue its record."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.registry import part
from tocsin.tables.parsing import Clock, Pace


class Arrivals(NamedTuple):
    """For each row, how many steps were missed before it, and whether it came late."""

    missed: Ints
    late: Bools


@part("track")
@dataclass(frozen=True)
class Track:
    """One machine's part of a stream: its last rows with their `clock`, and its latest time.

    `stalled` counts the rows since that time, whose own were missing, repeated or earlier.
    """

    tail: Floats = field(default_factory=lambda: np.empty((0, 0)))
    latest: float = -np.inf
    stalled: int = 0
    clock: Clock | None = None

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
