"""What the time of day, the day of the week and the turn of the month add to each sensor.

The record is laid out as days by slots of the day, and split by medians into each day's level and
the effects of each kind of day (Tukey's median polish, 1977). An effect is shrunk towards nothing
by how much two halves of the days disagree about it (James and Stein 1961).
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import calendar_effects
from tocsin.registry import part
from tocsin.series.base._steadiness import cell_means, known_mean, known_median, shrunk
from tocsin.series.base._stretches import MOST_CELLS
from tocsin.series.base._transform import usual_step

DAY = 86_400.0
_MOST_SLOTS = 1_440
_FEWEST_DAYS = 3
# A day's shape is judged in bands: what is slower than each of these shares of a day, and the rest.
_BANDS = (1 / 12, 1 / 72)
# An effect is kept if it exceeds this many standard errors: for a whole band, or for one number.
_BAND_ERRORS, _LONE_ERRORS = 1.5, 4.0
# A table has a line for each day of the week from Monday, then these two, which add to them.
_LAST_OF_MONTH, _FIRST_OF_MONTH = 7, 8


@part("calendar")
@dataclass(frozen=True)
class Calendar:
    """`table[lines[k], slot, sensor]` is line k's effect at `phase` seconds into a slot of the day.

    Times are seconds since 1970 on the wall clock, so the effects follow daylight saving. Equal
    lines are kept once, or they would be half of a fleet's models.
    """

    table: Floats
    phase: float
    lines: tuple[int, ...] = tuple(range(_FIRST_OF_MONTH + 1))

    def __post_init__(self) -> None:
        if self.table.ndim != 3 or len(self.lines) != _FIRST_OF_MONTH + 1 or not self.table.size:
            raise ValueError("a calendar's table has the wrong shape")
        if not set(self.lines) <= set(range(len(self.table))):
            raise ValueError("a calendar lacks a line")
        # Single precision halves it again, but would round a large effect by more than the noise.
        precision = np.float32 if np.abs(self.table).max() < 100 else float
        table = self.table.astype(precision) + 0.0  # Without negative zeros.
        contents = [table[line].tobytes() for line in self.lines]
        distinct = list(dict.fromkeys(contents))
        table = table[[self.lines[contents.index(each)] for each in distinct]]
        object.__setattr__(
            self, "table", table if table.any() else _shared_zeros(table.shape, "f4")
        )
        object.__setattr__(self, "lines", tuple(map(distinct.index, contents)))

    @classmethod
    def blank(cls, times: Floats, width: int, most_slots: int) -> Self | None:
        """A calendar of no effects, in slots that suit these times. None for steps over a day."""
        step = usual_step(times)
        if not 0 < step < 1.5 * DAY:
            return None
        rows = max(1, round(DAY / step))
        slots = next(count for count in range(min(rows, most_slots), 0, -1) if _fits(count, rows))
        angles = 2 * np.pi * (times[np.isfinite(times)][-1_000:] % step) / step
        offset = (np.angle(np.exp(1j * angles).sum()) / (2 * np.pi) + 0.05) % 1 - 0.05
        phase = DAY / 2 if slots == 1 else round(offset * step + (DAY / slots - step) / 2, 3)
        return cls(np.zeros((_FIRST_OF_MONTH + 1, slots, width)), float(phase))

    @classmethod
    def learn(cls, levels: Floats, times: Floats) -> Self | None:
        """Learn from levels that may hold faults and NaN. None if the calendar has no effect."""
        width, known = levels.shape[1], np.isfinite(times)
        levels, times = levels[known], times[known]
        count = len(np.unique(times // DAY))
        most_slots = min(_MOST_SLOTS, max(24, 4 * MOST_CELLS // (width * max(count, 1))))
        blank = cls.blank(times, width, most_slots)
        if blank is None or len(times) * usual_step(times) < _FEWEST_DAYS * DAY:
            return None
        day, slot = np.divmod(blank.cells(times), blank.slots)
        days, day = np.unique(day, return_inverse=True)
        means = cell_means(levels, day * blank.slots + slot, len(days) * blank.slots)
        calendar = blank.fitted(means.reshape(len(days), blank.slots, width), days)
        return calendar if calendar.table.any() else None

    def fitted(self, means: Floats, days: Ints, weeks: int | None = None) -> Self:
        """This calendar, fitted to `means[day, slot, sensor]` of `days` since 1970.

        With `weeks`, only the turn of the month is learned from days before the last so many.
        """
        table, (level, shapes) = 0 * self.by_line(), _level_and_shape(means)
        level -= _weekly_median(level)
        weekday, lines = (days + 3) % 7, np.arange(len(table))
        recent = days > (days[-1] - 7 * weeks if weeks else -np.inf)
        kinds = [(recent, lines < 7), (recent & (weekday >= 5), (lines == 5) | (lines == 6))]
        kinds += [(recent & (weekday == line), lines == line) for line in range(7)]
        kinds += zip(
            _turn_of_month(days), (lines == _LAST_OF_MONTH, lines == _FIRST_OF_MONTH), strict=True
        )
        if recent.sum() < _FEWEST_DAYS:
            return self
        # Two days can agree by chance, so no kind of day is taken to be less noisy than all are.
        daily = np.nan_to_num(_disagreement(shapes[recent])) * np.sqrt(recent.sum())
        for chosen, line in kinds:
            if chosen.sum() < 2:
                continue
            lift = _lift(level, chosen) if line.sum() < 7 else 0.0
            error = daily / np.sqrt(chosen.sum())
            shape = steady_shape(shapes[chosen], error) if self.slots > 1 else 0.0
            level[chosen] -= lift
            shapes[chosen] -= shape
            table[line] += lift + shape
        return type(self)(table, self.phase)

    @property
    def slots(self) -> int:
        return self.table.shape[1]

    def by_line(self) -> Floats:
        """A new table with every line written out."""
        return self.table[list(self.lines)].astype(float)

    def cells(self, times: Floats) -> Ints:
        """The nearest slot to each time, counted from 1970."""
        return np.floor((times - self.phase) * (self.slots / DAY) + 0.5).astype(np.int64)

    def at(self, times: Floats) -> Floats:
        """Each sensor's effect at each time, on straight lines between slots. 0 for no time."""
        return calendar_effects(self.table, self.lines, (times - self.phase) * (self.slots / DAY))


_shared_zeros = lru_cache(16)(np.zeros)


def _turn_of_month(days: Ints) -> tuple[Bools, Bools]:
    """Which of these days since 1970 are the last of a month, and which the first."""
    before, month, after = (
        (days + shift).astype("datetime64[D]").astype("datetime64[M]") for shift in (-1, 0, 1)
    )
    return month != after, month != before


def _fits(slots: int, rows: int) -> bool:
    """Slots should hold equally many rows, unless each holds many."""
    return rows % slots == 0 or rows >= 8 * slots


def _level_and_shape(means: Floats) -> tuple[Floats, Floats]:
    """Each day's level, and what is left of its slots without that and without any steady rise."""
    slots = means.shape[1]
    level, filled = known_median(means, axis=1), np.isfinite(means).sum(axis=1)
    whole = np.where(2 * filled > filled.max(axis=0), level, np.nan)
    rise = np.nan_to_num(_weekly_median(np.diff(whole, axis=0, prepend=np.nan)))
    means = means - rise[:, None] * ((np.arange(slots) + 0.5) / slots - 0.5)[:, None]
    usual = np.nan_to_num(known_median(means - whole[:, None]))
    level = known_median(means - usual, axis=1)
    return np.where(np.isnan(whole), np.nan, level), means - level[:, None]


def _weekly_median(daily: Floats) -> Floats:
    """The median of the seven days around each. Near an end, of the nearest seven."""
    medians = known_median(sliding_window_view(daily, min(7, len(daily)), axis=0), axis=2)
    return medians[(np.arange(len(daily)) - 3).clip(0, len(medians) - 1)]


def _lift(level: Floats, chosen: Bools) -> Floats:
    """By how much the chosen days lie above the others."""
    lift, count = known_median(level[chosen]), np.isfinite(level[chosen]).sum(axis=0)
    scatter = known_median(np.abs(level[chosen] - lift))
    sizes = np.abs(level - chosen[:, None] * lift)
    # A day is often its own week's median, so small sizes say little about the noise.
    pooled = known_mean(np.minimum(sizes, 5 * known_median(np.where(sizes > 0, sizes, np.nan))))
    variance = np.fmax(1.5 * scatter, 1.25 * pooled) ** 2 / count.clip(1)
    return np.where(count >= 2, shrunk(lift, lift**2, _LONE_ERRORS**2 * variance), 0.0)


def _disagreement(shapes: Floats) -> Floats:
    """Half the gap between the medians of two halves of the days: a draw of the median's error."""
    # Each half takes two days running, so that a cycle of two days is not taken for noise.
    half = (np.arange(len(shapes)) + 1) // 2 % 2 == 0
    return (known_median(shapes[half]) - known_median(shapes[~half])) / 2


def steady_shape(shapes: Floats, usual_error: Floats) -> Floats:
    """The part of the median shape of these days, or years, that stands out from its error."""
    error = _disagreement(shapes)
    whole = np.where(np.isnan(error), 0.0, [known_median(shapes), error, usual_error])
    # Slots that too few days have shown, as when a plant is seldom on, follow those beside them.
    for sensor in np.flatnonzero(np.ptp(np.isnan(error).astype(int), axis=0)):
        seen = np.flatnonzero(~np.isnan(error[:, sensor]))
        shape = whole[0, seen, sensor]
        whole[0, :, sensor] = np.interp(np.arange(len(error)), seen, shape, period=len(error))
    left, kept = whole.copy(), np.zeros_like(error)
    widths = [round(share * len(error)) | 1 for share in _BANDS]
    for width in [*(width for width in widths if width > 1), 1]:
        band = uniform_filter1d(left, width, axis=1, mode="wrap")
        power = np.mean(band**2, axis=1)
        kept += shrunk(band[0], power[0], _BAND_ERRORS**2 * power[1:].max(axis=0))
        left -= band
    # A job that runs at one time of day is too narrow to count in any band.
    rest, squares = whole[0] - kept, whole[1:] ** 2
    variance = np.maximum(squares[0], squares.mean(axis=1).max(axis=0))
    return kept + shrunk(rest, rest**2, _LONE_ERRORS**2 * variance)
