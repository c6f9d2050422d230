"""All that an adapting stream knows beyond its model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.registry import part
from tocsin.series.base import Calendar
from tocsin.series.forecasting import Record
from tocsin.series.monitor._chart_memory import ChartMemory
from tocsin.series.monitor._panel import Adjustments, Findings, Panel
from tocsin.series.monitor._recent_days import RecentDays
from tocsin.series.monitor._score_counts import ScoreCounts


@part("monitor_state")
@dataclass(frozen=True)
class State:
    """A stream's last rows, and what it has learned from all of them.

    Attributes:
        values, clock: The last rows, and their times in UTC and on the wall clock.
        scores: Those of the rows since the last block ended.
        pressure: For each sensor, a count that alarms raise and quiet rows slowly lower.
        held: The sensors in a stretch that the user called a fault, which is never learned.
        excused: The lowest and highest level of each kind of stretch that the user called normal.
        former, near: By check and sensor, the signal before a recent change, and how near to that
            it must come to have returned.
        changed: The sensors that have had a recent change.
        age, refit_at: The rows since the last change, and the age for the next calendar.
    """

    values: Floats
    clock: Floats
    scores: Floats
    pressure: Ints
    held: Bools
    excused: Floats
    former: Floats
    near: Floats
    changed: Bools
    charts: ChartMemory
    counts: ScoreCounts
    days: RecentDays | None
    age: int = 0
    refit_at: int = 0

    @classmethod
    def new(cls, panel: Panel, counts: ScoreCounts, blank: Calendar | None) -> Self:
        checks, width = len(panel.checks), len(panel.drift)
        return cls(
            values=np.empty((0, width)),
            clock=np.empty((2, 0)),
            scores=np.empty(0),
            pressure=np.zeros(width, dtype=np.int64),
            held=np.zeros(width, dtype=bool),
            excused=np.empty((0, 2, width)),
            former=np.zeros((checks, width)),
            near=np.zeros((checks, width)),
            changed=np.zeros(width, dtype=bool),
            charts=ChartMemory.new(checks, width),
            counts=counts,
            days=RecentDays.empty(blank) if blank else None,
        )

    def adjustments(self, panel: Panel) -> Adjustments:
        calendar, gains = self.days.learned if self.days else None, self.charts.gains
        return Adjustments(self.charts.applied_to(panel), gains[-1, 0], calendar, self.excused)

    def then(self, record: Record) -> Self:
        """With these rows after the last ones."""
        clock = np.full((2, len(record.values)), np.nan) if record.times is None else record[1:]
        values = np.concatenate([self.values, record.values])
        return replace(self, values=values, clock=np.concatenate([self.clock, clock], axis=1))

    def read(self, panel: Panel, count: int) -> Findings:
        """The panel's findings on the last `count` rows."""
        rows = slice(-count - panel.history, None)
        return panel.read(
            Record(self.values[rows], *self.clock[:, rows]), count, self.adjustments(panel)
        )
