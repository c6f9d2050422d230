"""A stream's recent days, from which it learns the calendar effects that its history lacked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Bools, Floats, Ints
from tocsin.registry import part
from tocsin.series.base import DAY, Calendar, cell_means, known_mean, known_median, steady_shape
from tocsin.series.monitor import _constants as tuned


@part("recent_days")
@dataclass(frozen=True)
class RecentDays:
    """The mean level of each sensor in each slot of the last `days`, or NaN.

    The `calendar` is fitted to them now and then, once they cover a week.
    """

    days: Ints
    means: NDArray[np.float16]
    calendar: Calendar

    @classmethod
    def empty(cls, blank: Calendar) -> Self:
        shape = (0, *blank.table.shape[1:])
        return cls(np.empty(0, np.int64), np.empty(shape, "f2"), blank)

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
        means = np.full((len(days) * slots, levels.shape[1]), np.nan, "f2")
        by_day = means.reshape(len(days), slots, -1)
        by_day[days.searchsorted(self.days)] = _halved(self.means)
        cells, places = np.unique(days.searchsorted(day) * slots + slot, return_inverse=True)
        both = np.array([means[cells], cell_means(levels[dated], places, len(cells))])
        # A slot that two blocks share takes the mean of both.
        means[cells] = _halved(known_median(both))
        kept = slice(-min(7 * tuned.WEEKS * tuned.SLOTS // slots, 400), None)
        return type(self)(days[kept], by_day[kept].copy(), self.calendar)

    def without(self, times: Floats) -> Self:
        """Without the slots from the first of these times to the last."""
        first, last = self.calendar.cells(np.array([np.nanmin(times), np.nanmax(times)]))
        cells = self.days[:, None] * self.calendar.slots + np.arange(self.calendar.slots)
        within = (cells >= first) & (cells <= last)
        return replace(self, means=np.where(within[:, :, None], np.nan, self.means))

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
        means = self.means.astype(float)
        calendar = self.calendar.fitted(means, self.days, tuned.WEEKS)
        # An effect within the scatter of the days it came from is not worth its own errors.
        scatter = known_median(np.abs(np.diff(means, axis=0)).reshape(-1, means.shape[2]))
        worth = np.ptp(calendar.table, axis=(0, 1)) > 2 * scatter
        return replace(self, calendar=replace(calendar, table=calendar.table * worth))

    def following(self, fitted: Calendar | None) -> Self:
        """With each sensor's daily pattern as it now is, if it has moved from the `fitted` one.

        A shift in time counts after two days, since no fault looks like one. Any other shape must
        show on six of the last seven. Earlier days are moved too, or they would outvote it.
        """
        slots, end = self.calendar.slots, len(self.days) - bool(np.isnan(self.means[-1:, -1]).all())
        week = slice(max(0, end - 7), end)  # Without the last day, unless it is over.
        if slots == 1 or len(weekdays := (self.days[week] + 3) % 7) < 2:
            return self
        learned = self.calendar.by_line()[:7]
        errors = self.means[week].astype(float) - learned[weekdays]
        errors -= known_median(errors, axis=1)[:, None]
        # The fifth of January 1970 was a Monday.
        times = (4 + np.arange(7 * slots) / slots) * DAY + self.calendar.phase
        usual = learned + (fitted.at(times).reshape(learned.shape) if fitted else 0.0)
        moves, shifted = _best_shifts(usual, errors[-2:], weekdays[-2:])
        agreeing = 2 * _misfits(errors - known_median(errors)) < _misfits(errors)
        if (reshaped := (agreeing.sum(axis=0) >= 6) & ~shifted).any():
            moves[:, :, reshaped] = steady_shape(errors, np.zeros(usual.shape[1:]))[:, reshaped]
        elif not shifted.any():
            return self
        table, means = self.calendar.by_line(), self.means.astype(float)
        table[:7] += moves
        means[: week.start] += moves[(self.days[: week.start] + 3) % 7]
        # Within the last week, it is not known on which day a shift came.
        means[week.start : end - 2, :, shifted] = np.nan
        return type(self)(self.days, _halved(means), Calendar(table, self.calendar.phase))


def _halved(means: NDArray[np.floating]) -> NDArray[np.float16]:
    """Three digits are finer than a slot's noise, and these are most of what a stream holds."""
    return means.clip(-6e4, 6e4).astype(np.float16)


def _best_shifts(usual: Floats, errors: Floats, weekdays: Ints) -> tuple[Floats, Bools]:
    """What the shift that halves each of these days' errors adds to the `usual` week, or 0.

    Also which sensors have such a shift. It is of at most four hours.
    """
    (_, slots, width), now = usual.shape, _misfits(errors)
    # Errors that are hardly above the noise from slot to slot cannot be halved.
    if not ((now > _misfits(np.diff(errors, axis=1))).all(axis=0) & usual.any(axis=(0, 1))).any():
        return np.zeros(usual.shape), np.zeros(width, dtype=bool)
    lags, week = np.arange(-(slots // 6), slots // 6 + 1), usual.reshape(7 * slots, width)
    moves = np.array([np.roll(week, lag, axis=0) - week for lag in lags]).reshape(-1, *usual.shape)
    left = np.nan_to_num(_misfits(errors - moves[:, weekdays]) / now, nan=1.0).max(axis=1)
    best = np.take_along_axis(moves, left.argmin(axis=0).reshape(1, 1, 1, width), axis=0)[0]
    shifted = left.min(axis=0) < 0.5
    return best * shifted, shifted


def _misfits(errors: Floats) -> Floats:
    """By day and sensor, the mean distance from the day's mean. NaN unless most slots are known."""
    errors = np.moveaxis(errors, -2, 0)
    sizes = known_mean(np.abs(errors - known_mean(errors))) + 1e-9
    return np.where(2 * np.isfinite(errors).sum(axis=0) > len(errors), sizes, np.nan)
