"""From readings to levels, and back: counters, angles, logarithms and resolution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import column_moments, written_precision
from tocsin.registry import part
from tocsin.series.base._kinds import (
    best_knee,
    counts_up,
    full_turn,
    logger_codes,
    possible_range,
)
from tocsin.series.base._stretches import MOST_STEPS

# Nobody rounds a sensor to more than this share of its size, unless it varies by more.
_COARSEST = 0.005
_MOST_DIGITS = 7
# An idle sensor may start at any size, and its level must still fit single precision.
_FARTHEST = 1e30
# One value in ten ends in a zero by chance, so rounding must show in this many running.
_ROUNDING_ROWS = 4
# A counter that is back at its total within so many rows had a dropout, and was not reset.
_DROPOUT_ROWS = 15


@part("transform")
@dataclass(frozen=True)
class Transform:
    """Turns readings into amounts, and those into levels: standardised, with about even noise.

    Attributes:
        counter: The amount is the reading's rise per `step` of the clock.
        turn: For an angle, a full turn. The amount is then within half a turn of the `centre`.
        knee: If above 0, an amount x is read as asinh(x / knee), which is linear below the knee
            and logarithmic above it.
        low, high: The readings that a column can have.
        resolution: The step between the history's values.
        coarsest: The most that a later export may round to.
    """

    counter: Bools
    turn: Floats
    knee: Floats
    centre: Floats
    unit: Floats
    low: Floats
    high: Floats
    resolution: Floats
    coarsest: Floats
    step: float

    @classmethod
    def learn(
        cls,
        values: Floats,
        times: Floats | None = None,
        *,
        names: Sequence[str] | None = None,
        counter: Bools | None = None,
        linear: Bools | bool = False,
    ) -> Self:
        """Learn from a record in time order, which may hold faults and logger codes.

        `counter` marks columns known to be counters. No logarithm is taken of `linear` ones.
        """
        values, width = values[-MOST_STEPS:], values.shape[1]
        times, names = None if times is None else times[-MOST_STEPS:], names or [""] * width
        values, zeros = np.where(logger_codes(values), np.nan, values), np.zeros(width)
        with np.errstate(over="ignore", invalid="ignore"):
            turn = np.array(list(map(full_turn, values.T, names)))
            counters = np.array(list(map(counts_up, values.T))) & (turn == 0)
            counters |= False if counter is None else counter
            turn[counters] = 0.0
            low, high = np.array(list(map(possible_range, values.T, names))).T
            low = np.where(turn > 0, np.maximum(low, -turn / 2), low)
            high = np.where(turn > 0, low + turn, np.where(counters, np.inf, high))
            middle = np.array(list(map(_mean_direction, values.T, turn)))
            plain = cls(
                counters, turn, zeros, middle, zeros + 1, low, high, zeros, zeros, usual_step(times)
            )
            amounts = plain.amounts(values, times)
            knees = np.where(linear | (turn > 0), 0.0, list(map(best_knee, amounts.T)))
            size, spread = column_moments(amounts)
            coarsest = np.maximum(_COARSEST * np.abs(size), spread / 2)
            steps = np.where(counters, amounts, values)
            resolution = np.array(list(map(_resolution, steps.T, coarsest)))
        centre, unit = column_moments(_bent(amounts, knees))
        # A sensor that never moved has no spread to serve as its unit.
        flat = np.where(resolution > 0, resolution, 1e-9 * np.where(size, np.abs(size), 1.0))
        unit = np.maximum(np.where(unit > 0, unit, flat), 1e-305)
        return replace(
            plain, knee=knees, centre=centre, unit=unit, resolution=resolution, coarsest=coarsest
        )

    @property
    def reach(self) -> int:
        """How many earlier rows a level or its rounding reads."""
        return _DROPOUT_ROWS + 1 if self.counter.any() else _ROUNDING_ROWS

    def amounts(self, values: Floats, times: Floats | None = None) -> Floats:
        """The readings, with a counter's rate in place of its total and angles turned to suit."""
        counter, angle = self._special
        if not (len(counter) or len(angle)):
            return values
        amounts = values.copy()
        if len(counter):
            amounts[:, counter] = self._rates(values[:, counter].clip(-1e300, 1e300), times)
        if len(angle):
            degrees, turn = values[:, angle], self.turn[angle]
            # A logger code is no direction, and must stay far off.
            turned = self.centre[angle] + wrapped(degrees - self.centre[angle], turn)
            amounts[:, angle] = np.where(np.abs(degrees) < 1.5 * turn, turned, degrees)
        return amounts

    def levels(self, values: Floats, times: Floats | None = None) -> Floats:
        return self.standardised(self.amounts(values, times))

    def standardised(self, amounts: Floats) -> Floats:
        """The levels that these amounts have."""
        with np.errstate(over="ignore"):
            levels = (_bent(amounts, self.knee) - self.centre) / self.unit
        return np.minimum(np.maximum(levels, -_FARTHEST), _FARTHEST)

    def undo(self, levels: Floats) -> Floats:
        """The amounts that have these levels."""
        with np.errstate(over="ignore"):
            bent = self.centre + self.unit * levels
            if not self.knee.any():
                return bent
            return np.where(self.knee > 0, self.knee * np.sinh(bent.clip(-700, 700)), bent)

    def origin(self, values: Floats, amounts: Floats) -> Floats:
        """What must be added to each amount to give its reading."""
        if amounts is values:
            return np.zeros(values.shape)
        return np.where(self.counter | (values == values), values - amounts, 0.0)

    def slope(self, amounts: Floats) -> Floats:
        """By how much a level rises for each unit that these amounts rise."""
        return 1 / (self.unit * np.where(self.knee > 0, np.hypot(self.knee, amounts), 1.0))

    def rounding(self, values: Floats) -> Floats | None:
        """In levels, the step that each reading was rounded to, or 0 if it is as fine as ever.

        None if all are.
        """
        steps = written_precision(np.array(values, order="C"), *self._roundings, _ROUNDING_ROWS)
        return np.where(steps > 0, steps * self.slope(values), 0.0) if steps.any() else None

    def possible(
        self, readings: Floats, expected: Floats, low: Floats, high: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """An expected reading and its range, kept to the values that each column can have.

        A reading just outside those shows that they were a wrong guess, as on the first day of
        frost, so the range then reaches as far as it does.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            width = high - low
            near = np.where(np.abs(readings - expected) <= 2 * width, readings, np.nan)
        least, most = np.fmin(self.low, near), np.fmax(self.high, near)
        if self.turn.any():
            # One range cannot show an arc across north, so it shows the whole circle or, if that
            # would hide an alarm, the side that the expected angle is on.
            inside = (self.turn > 0) & (low <= readings) & (readings <= high)
            across = inside & ((low < least) | (high > most))
            shift = self.low.clip(-self.turn, 0) + self.turn / 2 - expected
            shift = np.nan_to_num(shift - wrapped(shift, self.turn))
            low, high = np.where(across, least, low + shift), np.where(across, most, high + shift)
            expected = expected + shift
        return expected.clip(least, most), low.clip(least, most), high.clip(least, most)

    def _rates(self, totals: Floats, times: Floats | None) -> Floats:
        """NaN at a reset, and where a total is back from a false reading."""
        rises = np.diff(totals, axis=0, prepend=np.nan)
        if (rises < 0).any():
            before = np.concatenate([np.full((2, totals.shape[1]), np.nan), totals])
            last, earlier = before[1:-1], np.fmax(before[:-2], -np.inf)
            highest = maximum_filter1d(
                earlier, _DROPOUT_ROWS, 0, mode="nearest", origin=_DROPOUT_ROWS // 2
            )
            back = ((last < highest) & (highest <= totals)) | ((earlier <= totals) & (rises < 0))
            rises[back | ((totals >= 0) & (totals < -rises))] = np.nan
        if times is not None and self.step:
            waits = np.diff(times, prepend=np.nan)[:, None] / self.step
            rises /= np.where((waits > 0.1) & (waits < 10), waits, 1.0)
        return rises

    @cached_property
    def _special(self) -> list[Ints]:
        return [np.flatnonzero(self.counter), np.flatnonzero(self.turn)]

    @cached_property
    def _roundings(self) -> tuple[Floats, Floats]:
        """The finest power of ten that is coarser than the history, and the coarsest step."""
        least = np.maximum(1.5 * self.resolution, self.coarsest / 10**_MOST_DIGITS) + 1e-300
        return 10 ** np.ceil(np.log10(least)), self.coarsest * ~self.counter


def wrapped(differences: Floats, turn: Floats) -> Floats:
    """Differences between angles, the short way round. A `turn` of 0 leaves them as they are."""
    return differences - turn * np.rint(differences / np.where(turn > 0, turn, np.inf))


def usual_step(times: Floats | None) -> float:
    """The median wait between rows, or 0 with no clock."""
    waits = np.diff(times[-MOST_STEPS:]) if times is not None else np.empty(0)
    return float(np.median(waits[waits > 0])) if (waits > 0).any() else 0.0


def _mean_direction(column: Floats, turn: float) -> float:
    if not turn:
        return 0.0
    return float(np.angle(np.nansum(np.exp(2j * np.pi * column / turn)))) * turn / (2 * np.pi)


def _bent(amounts: Floats, knees: Floats) -> Floats:
    bends = knees > 0
    if not bends.any():
        return np.array(amounts, order="C")
    bent = amounts.copy()
    bent[..., bends] = np.arcsinh(amounts[..., bends] / knees[bends])
    return bent


def _resolution(column: Floats, coarsest: float) -> float:
    """The smallest step between a sensor's values. With only two, the digits must show it."""
    distinct = np.unique(column[np.isfinite(column)])
    if len(distinct) > 3:
        return float(np.diff(distinct).min())
    if not distinct.any():
        return 0.0
    finest = 10 ** np.ceil(np.log10([coarsest + 1e-300]) - _MOST_DIGITS)
    return float(written_precision(distinct[:, None], finest, np.array([coarsest]), 3)[-1, 0])
