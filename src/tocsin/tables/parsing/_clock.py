"""Real clocks: finding one, ordering by it, and counting the steps that a gap swallowed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin._feedback import counted, notice
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.tables.parsing._dates import as_times
from tocsin.tables.parsing._epoch import could_be_epoch, epoch_seconds
from tocsin.tables.parsing._spellings import DATE
from tocsin.tables.parsing._values import (
    as_numbers,
    as_text,
    holds_dates,
    matches,
    parse_numbers,
    spread_sample,
)

_MOSTLY = 0.9
_HOUR = 3600.0
_DAY = 24 * _HOUR


def read_clock(column: pd.Series, epoch: bool | None = None) -> Floats:
    """Seconds since 1970 for dates and epoch times, other numbers as they are, and NaN for neither.

    `epoch` says whether numbers are epoch times. None judges by their size.
    """
    if column.dtype.kind in "OUT" and (seconds := iso_seconds(as_text(column))) is not None:
        return seconds
    if not _has_a_date(column):
        numbers = as_numbers(column)
        epoch = could_be_epoch(numbers) if epoch is None else epoch
        return epoch_seconds(numbers) if epoch else numbers
    stamps = as_times(column).to_numpy()
    clock = (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if _passes_midnight(clock[~np.isnan(clock)]):
        raise TocsinError(
            f"Column {str(column.name)!r} has times of day that pass midnight, and no dates. "
            "Put the dates in the column before it, or use `time=True`."
        )
    return clock


def holds_times(column: pd.Series) -> bool:
    """Whether a clock tells real time, as dates or as epoch times."""
    return holds_dates(column) or could_be_epoch(parse_numbers(spread_sample(column))[0])


def _has_a_date(column: pd.Series) -> bool:
    """A stretch of a file may hold mostly damaged stamps. The sound ones still count."""
    if column.dtype.kind in "OUT":
        return bool(matches(as_text(column), DATE).any())
    return column.dtype.kind == "M"


def _passes_midnight(clock: Floats) -> bool:
    if not len(clock) or clock.min() < 0 or clock.max() >= _DAY or not runs_in_order(clock):
        return False
    steps = np.diff(clock)
    return bool((steps * np.sign(np.median(steps[steps != 0])) < -_DAY / 2).any())


def iso_seconds(text: pa.Array) -> Floats | None:
    """The quick way for the usual case, where every cell is an ISO 8601 time. Otherwise None."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(kind)  # Arrow would read all of a long column before it gave up.
            return text.cast(kind).cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return None


def runs_in_order(clock: Floats) -> bool:
    """Whether it mostly rises, or mostly falls, as in an export with the newest row first."""
    steps = np.diff(clock[~np.isnan(clock)])
    moves = steps[steps != 0]
    return len(moves) > 1 and bool(max((moves > 0).mean(), (moves < 0).mean()) >= _MOSTLY)


def filled_times(clock: Floats) -> Floats:
    """A row with no time takes that of the row before it or, at the start, after it."""
    return pd.Series(clock).ffill().bfill().to_numpy()


def in_time_order(clock: Floats) -> tuple[Ints, Floats]:
    """The rows' order, and their times in that order. A row with no time stays where it was."""
    if np.isnan(clock).all():
        raise TocsinError(
            "The time column holds no readable time. Use `time_format` or `time=False`."
        )
    if undated := int(np.isnan(clock).sum()):
        notice(f"{counted(undated, 'row')} with no readable time kept beside the row before.")
        clock = filled_times(clock)
    clock = _without_clock_changes(clock)
    order = np.argsort(clock, kind="stable")
    if (np.diff(clock) < 0).any():
        notice(
            "The rows were not in time order. They are analysed in order, and reported as given."
        )
    if repeated := int((np.diff(clock[order]) == 0).sum()):
        hint = " If they are different machines, use `by`." if repeated > len(clock) / 3 else ""
        notice(f"{counted(repeated, 'row')} with a repeated time kept in the given order.{hint}")
    return order, clock[order]


def _without_clock_changes(clock: Floats) -> Floats:
    """When summer time ends, local time repeats an hour. Sorting would mix the two."""
    steps = np.diff(clock)
    if not (steps > 0).any():
        return clock
    step = np.median(steps[steps > 0])
    changes = (np.abs(steps + _HOUR - step) <= step / 2) & (clock[1:] % _DAY < 4 * _HOUR)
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
