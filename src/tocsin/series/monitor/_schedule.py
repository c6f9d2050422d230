"""How often an adapting stream learns, in rows of its machine."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin.detectors.base import Rows
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.series.base import DAY, Calendar
from tocsin.series.monitor import _constants as tuned
from tocsin.tables.parsing import Span


@part("schedule")
@dataclass(frozen=True)
class Schedule:
    """When a stream learns, and what it need not learn again.

    Attributes:
        block_rows: The rows between updates of the charts and the threshold.
        relearn_rows: For how many rows an alarm lasts before it is carried as a change.
        day_rows: The rows in a day, or 0 with no clock of dates.
        history_days, history_end: How long the history was, and its last time.
        calendar: A blank one for the stream to fill, if it is to learn one.
    """

    block_rows: int
    relearn_rows: int
    day_rows: float
    history_days: float
    history_end: float
    calendar: Calendar | None

    def __post_init__(self) -> None:
        if min(self.block_rows, self.relearn_rows) < 1:
            raise ValueError("a schedule needs at least one row")

    @classmethod
    def of(cls, rows: Rows, step: float, relearn_after: int | str | None, cycles: bool) -> Self:
        """`step` is in seconds, or 0 with no clock of dates."""
        times = rows.local_times
        blank = (
            Calendar.blank(times, rows.width, tuned.SLOTS) if cycles and times is not None else None
        )
        day = DAY / step if step else 0.0
        block = int(np.clip(round(day) if step else tuned.BLOCK_ROWS, *tuned.STREAM_BLOCK_ROWS))
        end = -math.inf if rows.times is None else float(np.fmax.reduce(rows.times))
        return cls(
            block,
            _relearn_rows(relearn_after, step),
            day,
            len(rows.values) * step / DAY,
            end,
            blank,
        )

    @property
    def week_rows(self) -> int:
        """For how many rows a change must hold steady to become normal. An even number."""
        return 2 * max(math.ceil(3.5 * (self.day_rows or self.block_rows)), tuned.SPANS[1])


def _relearn_rows(after: int | str | None, step: float) -> int:
    if after is None:
        if not step:
            return tuned.RELEARN_ROWS
        least, most = tuned.RELEARN_SECONDS
        rows = min(max(tuned.RELEARN_ROWS, least / step), most / step)
        return max(math.ceil(rows), tuned.SPANS[1] + 1)
    span = Span.parse(after, "`relearn_after`", zero=False)
    if span.timed and not step:
        raise TocsinError(f"`relearn_after` of {after} needs a clock of dates. Give rows.")
    return max(2, math.ceil(span.length / step if span.timed else span.length))
