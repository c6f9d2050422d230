"""All that an adapting stream knows beyond its model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Floats
from tocsin.calibration import ScoreCounts
from tocsin.registry import part
from tocsin.series.base import Calendar
from tocsin.series.forecasting import Excerpt, Levels
from tocsin.series.monitor._findings import Adjustments, Memory
from tocsin.series.monitor._packing import Packable
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Former, Phases
from tocsin.series.monitor._recent_days import RecentDays
from tocsin.series.monitor._tuning import Tuning


@part("monitor_state")
@dataclass(frozen=True)
class AdaptiveState(Packable):
    """A stream's last rows, and what it has learned from all of them.

    Attributes:
        values, clock: The last rows, and their times in UTC and on the wall clock.
        memory: What the checks made of the last rows. If None, they read the `values` again.
        scores: Those of the rows since the last block ended.
        excused: The lowest and highest level of each kind of stretch that a person called normal.
        blocks, last_misfit: How many blocks have ended, and the last that the calendar did not fit.
    """

    PACKED = ("memory", "tuning", "phases")

    values: Floats
    clock: Floats
    memory: Memory | None
    scores: Floats
    tuning: Tuning
    phases: Phases
    former: Former
    excused: Floats
    counts: ScoreCounts
    days: RecentDays | None
    blocks: int = 0
    last_misfit: int | None = None

    @classmethod
    def new(cls, panel: Panel, counts: ScoreCounts, blank: Calendar | None) -> Self:
        width = len(panel.drift)
        tuning = Tuning.new(len(panel.checks), width)
        return cls(
            values=np.empty((0, width)),
            clock=np.empty((2, 0)),
            memory=None,
            scores=np.empty(0),
            tuning=tuning,
            phases=Phases.new(width),
            former=Former.new(tuning),
            excused=np.empty((0, 2, width)),
            counts=counts,
            days=RecentDays.empty(blank) if blank else None,
        )

    @property
    def adjustments(self) -> Adjustments:
        return Adjustments(self.tuning.bias, self.tuning.gain, self.phases.changed, self.excused)

    def then(self, record: Excerpt) -> Self:
        """With these rows after the last ones."""
        clock = np.full((2, len(record.values)), np.nan) if record.times is None else record[1:]
        values = np.concatenate([self.values, record.values])
        return replace(self, values=values, clock=np.concatenate([self.clock, clock], axis=1))

    def levels(self, panel: Panel, count: int) -> Levels:
        """Those of the last `count` rows, and of the rows before that judging them reads."""
        rows = slice(-count - 2 - panel.baseline.reach, None)
        record = Excerpt(self.values[rows], self.clock[0, rows], self.clock[1, rows])
        return panel.baseline.levels(record, self.days.learned if self.days else None)

    def remembered(self, panel: Panel) -> Memory:
        if self.memory is not None:
            return self.memory
        blank, count = panel.blank_memory(), len(self.values)
        if not count:
            return blank
        found = panel.read(self.levels(panel, count), count, self.adjustments, blank)
        return found.memory_after(count)
