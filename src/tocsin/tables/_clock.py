"""Real clocks: finding one, ordering by it, and counting the steps that a gap swallowed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._feedback import counted, notice
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.tables._values import as_numbers, as_times, holds_dates

_MOSTLY = 0.9
_HOUR = 3600.0


def read_clock(column: pd.Series) -> Floats:
    """Seconds since 1970 for dates, the numbers themselves otherwise, and NaN for neither."""
    if not holds_dates(column):
        return as_numbers(column)
    stamps = as_times(column).to_numpy()
    return (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def runs_in_order(clock: Floats) -> bool:
    """Whether it mostly rises, or mostly falls, as in an export with the newest row first."""
    steps = np.diff(clock[~np.isnan(clock)])
    moves = steps[steps != 0]
    return len(moves) > 1 and bool(max((moves > 0).mean(), (moves < 0).mean()) >= _MOSTLY)


def in_time_order(clock: Floats) -> tuple[Ints, Floats]:
    """The rows' order, and their times in that order. A row with no time stays where it was."""
    if np.isnan(clock).all():
        raise TocsinError("The time column holds no readable time. Check it, or use --no-time.")
    if undated := int(np.isnan(clock).sum()):
        notice(f"{counted(undated, 'row')} with no readable time kept beside the row before.")
        clock = pd.Series(clock).ffill().bfill().to_numpy()
    clock = _without_clock_changes(clock)
    order = np.argsort(clock, kind="stable")
    if (np.diff(clock) < 0).any():
        notice(
            "The rows were not in time order. They are analysed in order, and reported as given."
        )
    if repeated := int((np.diff(clock[order]) == 0).sum()):
        hint = " If they are different machines, use --by." if repeated > len(clock) / 3 else ""
        notice(f"{counted(repeated, 'row')} with a repeated time kept in the given order.{hint}")
    return order, clock[order]


def _without_clock_changes(clock: Floats) -> Floats:
    """When summer time ends, local stamps live one night hour twice. Sorting would mix the two."""
    steps = np.diff(clock)
    if not (steps > 0).any():
        return clock
    step = np.median(steps[steps > 0])
    changes = (np.abs(steps + _HOUR - step) <= step / 2) & (clock[1:] % 86400 < 4 * _HOUR)
    if step > _HOUR / 2 or not changes.any() or changes.sum() > 1 + np.ptp(clock) / 3e7:
        return clock
    adjusted = clock + _HOUR * np.r_[0, np.cumsum(changes)]
    if len(np.unique(adjusted)) <= len(np.unique(clock)) and (np.diff(adjusted) < 0).any():
        return clock
    notice("The clock goes back an hour, as when summer time ends. Those rows keep their order.")
    return adjusted


@part("pace")
@dataclass(frozen=True)
class Pace:
    """A clock's usual step, and the longest wait that is still just the next row."""

    step: float
    longest: float

    @classmethod
    def learn(cls, ordered: Floats) -> Self | None:
        steps = np.diff(ordered)
        steps = steps[steps > 0]
        if not len(steps):
            return None
        step = float(np.median(steps))
        if (np.abs(steps - step) <= step / 4).mean() >= 0.98:
            return cls(step, 1.5 * step)
        longest = max(3.5 * step, 1.5 * float(np.quantile(steps, 0.95)))
        notice("The time steps are uneven. Each row counts as one step, except after a long wait.")
        return cls(step, longest)

    def missed(self, waits: Floats, most: int) -> Ints:
        """How many rows are absent before each, counting up to `most`."""
        absent = np.where(waits > self.longest, np.round(waits / self.step) - 1, 0)
        return np.minimum(absent, most).astype(np.int64)
