"""A stream's recent days, from which it learns the calendar effects that its history lacked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels import add_to_means
from tocsin.registry import part
from tocsin.series.base import DAY, Calendar, known_mean, known_median
from tocsin.series.monitor import _constants as tuned

# A daily pattern has moved once so many of the last seven days agree on another.
_MOVED_DAYS = 5
_MOST_ROWS = 255  # A slot's count stops here, so that it fits in one byte.


@part("recent_days")
@dataclass(frozen=True)
class RecentDays:
    """The mean level of each sensor in each slot of the last `days`, and the rows behind each.

    The `calendar` is fitted to them now and then, once they cover a week.
    """

    days: Ints
    means: Singles
    counts: NDArray[np.uint8]
    calendar: Calendar

    @classmethod
    def empty(cls, blank: Calendar) -> Self:
        shape = (0, *blank.table.shape[1:])
        return cls(np.empty(0, np.int64), np.empty(shape, "f4"), np.empty(shape, "u1"), blank)

    @cached_property
    def learned(self) -> Calendar | None:
        """The calendar, if it has any effect."""
        return self.calendar if self.calendar.table.any() else None

    def including(self, levels: Floats, times: Floats) -> Self:
        """With these rows as well, at their times on the wall clock."""
        if not (dated := np.abs(times) < 1e12).any():
            return self
        slots = self.calendar.slots
        day, slot = np.divmod(self.calendar.cells(times[dated]), slots)
        days = np.array(sorted({*self.days.tolist(), *day.tolist()}))
        means, counts = np.zeros((2, len(days), *self.means.shape[1:]), "f4")
        old = days.searchsorted(self.days)
        means[old], counts[old] = self.means, self.counts
        flat = (-1, levels.shape[1])
        cells = days.searchsorted(day) * slots + slot
        add_to_means(means.reshape(flat), counts.reshape(flat), cells, levels[dated])
        kept = slice(-min(7 * tuned.WEEKS * tuned.SLOTS // slots, 400), None)
        counted = np.minimum(counts[kept], _MOST_ROWS).astype(np.uint8)
        later = type(self)(days[kept], means[kept].copy(), counted, self.calendar)
        return later._following_a_move() if len(days) > len(self.days) else later

    def without(self, times: Floats) -> Self:
        """Without the slots from the first of these times to the last."""
        first, last = self.calendar.cells(np.array([np.nanmin(times), np.nanmax(times)]))
        cells = self.days[:, None] * self.calendar.slots + np.arange(self.calendar.slots)
        return replace(self, counts=self.counts * ((cells < first) | (cells > last))[:, :, None])

    def beyond(self, least: Floats) -> Self:
        """Without a sensor's effects if they range over less than `least`. They would add noise."""
        table = self.calendar.table
        small = np.ptp(table, axis=(0, 1)) < least
        if not table[:, :, small].any():
            return self
        return replace(self, calendar=replace(self.calendar, table=table * ~small))

    def refitted(self) -> Self:
        if len(self.days) < 7:
            return self
        means = self._known_means(slice(None))
        calendar = self.calendar.fitted(means, self.days, tuned.WEEKS)
        # An effect within the scatter of the days it came from is not worth its own errors.
        scatter = known_median(np.abs(np.diff(means, axis=0)).reshape(-1, means.shape[2]))
        worth = np.ptp(calendar.table, axis=(0, 1)) > 2 * scatter
        return replace(self, calendar=replace(calendar, table=calendar.table * worth))

    def _following_a_move(self) -> Self:
        """Forget the days before a sensor's pattern moved, or they would outvote it for weeks."""
        slots, week = self.calendar.slots, slice(-8, -1)  # The last day is not over.
        if slots == 1 or len(days := self.days[week]) < _MOVED_DAYS:
            return self
        means = self._known_means(week)
        times = days[:, None] * DAY + np.arange(slots) * (DAY / slots) + self.calendar.phase
        errors = means - self.calendar.at(times.ravel()).reshape(means.shape)
        errors -= known_median(errors, axis=1)[:, None]
        now, moved = (
            known_mean(np.abs(each).swapaxes(0, 1))
            for each in (errors, errors - known_median(errors))
        )
        agrees = (2 * moved < now) & (2 * np.isfinite(errors).sum(axis=1) > slots)
        agrees &= agrees.sum(axis=0) >= _MOVED_DAYS
        if not agrees.any():
            return self
        weekend = (self.days + 3) % 7 >= 5
        # Old weekends still hold, unless the move showed on a weekend too.
        outdated = ~weekend[:, None] | agrees[weekend[week]].any(axis=0)
        outdated &= agrees.any(axis=0) & (self.days[:, None] < days[agrees.argmax(axis=0)])
        if not (self.counts.any(axis=1) & outdated).any():
            return self
        return replace(self, counts=self.counts * ~outdated[:, None]).refitted()

    def _known_means(self, days: slice) -> Floats:
        return np.where(self.counts[days] > 0, self.means[days].astype(float), np.nan)
