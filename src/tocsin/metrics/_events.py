"""What an operator would count: events caught, how late, and needless call-outs."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tocsin._types import Bools, Floats, Ints
from tocsin.metrics.base import NO_ANOMALY, labels_and_alarms, runs, undefined


@dataclass(frozen=True, eq=False)
class EventMetrics:
    """`delays` holds, for each event, the rows before its first alarm, or NaN if it was missed.

    `false_alarm_runs` counts the runs of alarms that touch no event.
    """

    events: int
    detected: int
    recall: float
    mean_delay: float
    false_alarm_runs: int
    delays: Floats


def event_metrics(labels: ArrayLike, alarms: ArrayLike) -> EventMetrics:
    """An event is detected by any alarm inside it.

    >>> found = event_metrics([0, 1, 1, 1, 0, 0, 1], [0, 0, 0, 1, 0, 1, 0])
    >>> found.recall, found.mean_delay, found.false_alarm_runs
    (0.5, 2.0, 1)
    """
    labels, alarms = labels_and_alarms(labels, alarms)
    delays = Overlaps.of(labels, alarms).delays()
    in_time = delays[~np.isnan(delays)]
    return EventMetrics(
        events=len(delays),
        detected=len(in_time),
        recall=len(in_time) / len(delays) if len(delays) else undefined("Event recall", NO_ANOMALY),
        mean_delay=float(in_time.mean()) if len(in_time) else math.nan,
        false_alarm_runs=int((Overlaps.of(alarms, labels).pieces() == 0).sum()),
        delays=delays,
    )


@dataclass(frozen=True)
class Overlaps:
    """The pieces of one series' runs that another series covers.

    Piece j lies in run `run[j]`, from `begin[j]` rows into it up to `end[j]`.
    """

    lengths: Ints
    run: Ints
    begin: Ints
    end: Ints

    @classmethod
    def of(cls, flags: Bools, cover: Bools) -> Self:
        starts, stops = runs(flags)
        begin, end = runs(flags & cover)
        run = np.searchsorted(starts, begin, "right") - 1
        return cls(stops - starts, run, begin - starts[run], end - starts[run])

    def pieces(self) -> Ints:
        return np.bincount(self.run, minlength=len(self.lengths))

    def total(self, of_pieces: Floats | Ints) -> np.ndarray:
        return np.bincount(self.run, of_pieces, minlength=len(self.lengths))

    def covered(self) -> Floats:
        return self.total(self.end - self.begin)

    def delays(self) -> Floats:
        """How far into each run its first piece begins, or NaN."""
        delays = np.full(len(self.lengths), np.nan)
        first = np.diff(self.run, prepend=-1) > 0
        delays[self.run[first]] = self.begin[first]
        return delays
