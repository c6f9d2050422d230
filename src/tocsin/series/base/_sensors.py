"""What each sensor is: a counter or a gauge, on which scale its noise is even, and how precise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.kernels import column_moments, written_precision
from tocsin.registry import part

_MOST_ROWS = 20_000
_FEWEST_STEPS = 20
# A counter may fall in this share of its rows, each time to under half of what it had reached.
_MOST_RESETS = 0.02
# Where the scale may turn from linear to logarithmic, in medians of the sensor.
_KNEES = (0.01, 0.3, 1.0, 3.0)
# A logarithm must raise the likelihood of the changes by this much per row.
_LEAST_GAIN = 0.03
# Nobody rounds a sensor to more than this share of its size, unless it varies by more.
_COARSEST = 0.005
_MOST_DIGITS = 7
# Room for an idle sensor to start at any size, and still fit single precision.
_FARTHEST = 1e30
# One value in ten ends in a zero by chance, so rounding must show in this many running.
ROUNDING_ROWS = 4


@part("sensors")
@dataclass(frozen=True)
class Sensors:
    """Turns readings into levels: standardised numbers whose noise is about even.

    A `counter` gives its rise per `step` of the clock. A sensor with a `knee` above 0 is read as
    asinh(x / knee), which is linear below the knee and logarithmic above it. `resolution` is the
    step between the history's values, and `coarsest` the most that a later export may round to.
    """

    counter: Bools
    knee: Floats
    centre: Floats
    unit: Floats
    resolution: Floats
    coarsest: Floats
    step: float

    @classmethod
    def learn(
        cls,
        values: Floats,
        times: Floats | None = None,
        *,
        counter: Bools | None = None,
        linear: bool = False,
    ) -> Self:
        """Learn from a record in time order, which may hold faults.

        `counter` marks columns known to be counters. With `linear`, no logarithm is taken.
        """
        values, width = values[-_MOST_ROWS:], values.shape[1]
        times = None if times is None else times[-_MOST_ROWS:]
        with np.errstate(over="ignore", invalid="ignore"):
            counters = np.array([_counts_up(column) for column in values.T])
            counters |= False if counter is None else counter
            zeros = np.zeros(width)
            plain = cls(counters, zeros, zeros, zeros + 1, zeros, zeros, usual_step(times))
            amounts = plain.amounts(values, times)
            knees = zeros if linear else np.array([_knee(column) for column in amounts.T])
            size, spread = column_moments(amounts)
            coarsest = np.maximum(_COARSEST * np.abs(size), spread / 2)
            resolution = np.array(list(map(_resolution, amounts.T, coarsest)))
        centre, unit = column_moments(_bent(amounts, knees))
        # A sensor that never moved has no spread to serve as its unit.
        flat = np.where(resolution > 0, resolution, 1e-9 * np.where(size, np.abs(size), 1.0))
        unit = np.where(unit > 0, unit, flat)
        return replace(
            plain, knee=knees, centre=centre, unit=unit, resolution=resolution, coarsest=coarsest
        )

    def amounts(self, values: Floats, times: Floats | None = None) -> Floats:
        """The readings, with each counter's replaced by its rate. That is NaN at a reset."""
        if not self.counter.any():
            return values
        totals, amounts = values[:, self.counter].clip(-1e300, 1e300), values.copy()
        rises = np.diff(totals, axis=0, prepend=np.nan)
        rises[(rises < 0) & (totals < -rises)] = np.nan
        if times is not None and self.step:
            waits = np.diff(times, prepend=np.nan)[:, None] / self.step
            rises /= np.where((waits > 0.1) & (waits < 10), waits, 1.0)
        amounts[:, self.counter] = rises
        return amounts

    def levels(self, values: Floats, times: Floats | None = None) -> Floats:
        with np.errstate(over="ignore"):
            levels = (_bent(self.amounts(values, times), self.knee) - self.centre) / self.unit
        return np.minimum(np.maximum(levels, -_FARTHEST), _FARTHEST)

    def undo(self, levels: Floats) -> Floats:
        """The amounts that have these levels."""
        with np.errstate(over="ignore"):
            bent = self.centre + self.unit * levels
            if not self.knee.any():
                return bent
            return np.where(self.knee > 0, self.knee * np.sinh(bent.clip(-700, 700)), bent)

    def slope(self, amounts: Floats) -> Floats:
        """By how much a level rises for each unit that these amounts rise."""
        return 1 / (self.unit * np.where(self.knee > 0, np.hypot(self.knee, amounts), 1.0))

    def rounding(self, values: Floats) -> Floats | None:
        """In levels, the step that each reading was rounded to, or 0 if it is as fine as ever.

        None if all are.
        """
        steps = written_precision(np.array(values, order="C"), *self._roundings, ROUNDING_ROWS)
        return np.where(steps > 0, steps * self.slope(values), 0.0) if steps.any() else None

    @cached_property
    def _roundings(self) -> tuple[Floats, Floats]:
        """The finest power of ten that is coarser than the history, and the coarsest step."""
        least = np.maximum(1.5 * self.resolution, self.coarsest / 10**_MOST_DIGITS) + 1e-300
        return 10 ** np.ceil(np.log10(least)), self.coarsest * ~self.counter


def usual_step(times: Floats | None) -> float:
    """The median wait between rows, or 0 with no clock."""
    waits = np.diff(times[-_MOST_ROWS:]) if times is not None else np.empty(0)
    return float(np.median(waits[waits > 0])) if (waits > 0).any() else 0.0


def _bent(amounts: Floats, knees: Floats) -> Floats:
    bends = knees > 0
    if not bends.any():
        return np.array(amounts, order="C")
    bent = amounts.copy()
    bent[:, bends] = np.arcsinh(amounts[:, bends] / knees[bends])
    return bent


def _counts_up(column: Floats) -> bool:
    """Whether a column is a running total: it often rises, and falls only to start again."""
    rises, reached = np.diff(column), column[1:]
    known = np.isfinite(rises)
    rises, reached = rises[known], reached[known]
    falls, climbs = rises < 0, rises > 0
    if climbs.sum() < _FEWEST_STEPS or falls.sum() > min(
        _MOST_RESETS * len(rises), climbs.sum() / 10
    ):
        return False
    if falls.any():
        return bool(reached.min() >= 0 and (reached[falls] < -rises[falls]).mean() > 0.5)
    # Noise about a rising line makes each rise undo half the last one. A total's rises do not.
    excess = rises / rises.max() - np.mean(rises / rises.max())
    return bool(excess[1:] @ excess[:-1] >= -0.25 * (excess @ excess) - 1e-12)


def _knee(column: Floats) -> float:
    """The knee that makes a sensor's changes likeliest (Box and Cox 1964), or 0 for none."""
    pairs = np.column_stack([column[:-1], column[1:]])
    pairs = pairs[(pairs > 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    if len(pairs) < _FEWEST_STEPS or (column < 0).mean() > 0.001:
        return 0.0
    pairs = pairs[:: 1 + len(pairs) // 2_000]
    median = float(np.median(pairs))
    pairs = pairs / median

    def misfit(bent: Floats, slopes: Floats) -> float:
        changes = np.sort(np.abs(bent[:, 1] - bent[:, 0]))
        typical = np.minimum(changes, changes[int(0.98 * len(changes))]).mean()
        return float(np.log(typical + 1e-300) - np.log(slopes).mean())

    # Where zeros are common, they must not lie far from the smallest other values.
    least = np.quantile(pairs, 0.05) if (column == 0).mean() > 0.01 else 0.0
    knees = np.maximum(_KNEES, least)
    misfits = [misfit(np.arcsinh(pairs / knee), 1 / np.hypot(pairs, knee)) for knee in knees]
    gain = misfit(pairs, np.ones(1)) - min(misfits)
    return median * float(knees[np.argmin(misfits)]) if gain > _LEAST_GAIN + 3 / len(pairs) else 0.0


def _resolution(column: Floats, coarsest: float) -> float:
    """The smallest step between a sensor's values. With only two, the digits must show it."""
    distinct = np.unique(column[np.isfinite(column)])
    if len(distinct) > 3:
        return float(np.diff(distinct).min())
    if not distinct.any():
        return 0.0
    finest = 10 ** np.ceil(np.log10([coarsest + 1e-300]) - _MOST_DIGITS)
    return float(written_precision(distinct[:, None], finest, np.array([coarsest]), 3)[-1, 0])
