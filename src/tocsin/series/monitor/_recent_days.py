"""A stream's recent days, from which it learns the calendar effects that its history lacked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.registry import part
from tocsin.series.base import Calendar, known_median
from tocsin.series.monitor import _constants as tuned


@part("recent_days")
@dataclass(frozen=True)
class RecentDays:
    """The mean level of each sensor in each slot of the last `days`, and the rows behind each.

    The `calendar` is fitted to them now and then, once they cover a week.
    """

    days: Ints
    means: Floats
    counts: Floats
    calendar: Calendar

    @classmethod
    def empty(cls, blank: Calendar) -> Self:
        shape = (0, *blank.table.shape[1:])
        return cls(np.empty(0, np.int64), np.empty(shape, "f4"), np.empty(shape, "f2"), blank)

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
        days = np.union1d(self.days, day)
        sums, counts = np.zeros((2, len(days), *self.means.shape[1:]))
        old, known = np.searchsorted(days, self.days), np.isfinite(levels[dated])
        counts[old] = self.counts
        sums[old] = self.means * counts[old]
        cells = np.searchsorted(days, day), slot
        np.add.at(sums, cells, np.where(known, levels[dated], 0.0))
        np.add.at(counts, cells, known)
        kept = slice(-min(7 * tuned.WEEKS * tuned.SLOTS // slots, 400), None)
        means = (sums[kept] / np.maximum(counts[kept], 1)).astype("f4")
        return replace(
            self, days=days[kept], means=means, counts=counts[kept].clip(0, 2e3).astype("f2")
        )

    def without(self, times: Floats) -> Self:
        """Without the slots from the first of these times to the last."""
        first, last = self.calendar.cells(np.array([np.nanmin(times), np.nanmax(times)]))
        cells = self.days[:, None] * self.calendar.slots + np.arange(self.calendar.slots)
        return replace(self, counts=self.counts * ((cells < first) | (cells > last))[:, :, None])

    def refitted(self) -> Self:
        if self.counts.any(axis=(1, 2)).sum() < 7:
            return self
        means = np.where(self.counts > 0, self.means.astype(float), np.nan)
        calendar = self.calendar.fitted(means, self.days, tuned.WEEKS)
        # An effect within the scatter of the days it came from is not worth its own errors.
        cells = means.reshape(-1, means.shape[2])
        scatter = known_median(np.abs(cells - known_median(cells)))
        worth = np.ptp(calendar.table, axis=(0, 1)) > 2 * scatter
        return replace(self, calendar=replace(calendar, table=calendar.table * worth))
