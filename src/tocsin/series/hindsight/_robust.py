"""Centres and spreads of a series that the anomalies in it do not move."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from tocsin._types import Floats, Ints, Singles

_STRETCH = 48
MOST_SORTED = 2048
_LEAST_STRETCHES = 8
# A sensor is intermittent if it rests at one value in this share of its rows, and often leaves it.
_RESTING, _LEAST_ONSETS = 0.7, 12


def quantile(values: Floats | Singles, share: float) -> float:
    """The nearest value to a quantile, among at most a few thousand spread over the series."""
    if len(values) > MOST_SORTED:
        values = values[scattered(len(values), MOST_SORTED)]
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


@lru_cache(maxsize=128)
def scattered(length: int, count: int) -> Ints:
    """At most `count` positions, in steps of the golden ratio, which keep step with no period."""
    if length <= count:
        return np.arange(length)
    return (np.sort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1) * length).astype(np.int64)


class Norm(NamedTuple):
    """How to measure one sensor's spreads.

    What happens in most stretches of a series is normal for it. So where the peak of a typical
    stretch is higher than Gaussian noise would make it, a spread grows to match.

    Attributes:
        floor: The least spread of a single row.
        stretch: The rows in a stretch.
        typical: The quantile of the stretches' peaks that is taken as typical.
    """

    floor: float
    stretch: int = _STRETCH
    typical: float = 0.5

    @classmethod
    def of(cls, series: Floats, floor: float, *, categorical: bool) -> Self:
        readings = series[np.isfinite(series)]
        # Without noise, errors of a hundredth of a typical step would pass for anomalies.
        steps = np.abs(np.diff(readings, prepend=readings[0]))
        floor = max(floor, 0.01 * float(np.minimum(steps, quantile(steps, 0.99)).mean()), 1e-6)
        resting = readings == quantile(readings, 0.5)
        onsets = (resting[:-1] & ~resting[1:]).sum()
        if not categorical and (resting.mean() < _RESTING or onsets < _LEAST_ONSETS):
            return cls(floor)
        # Rain or a sparse count has no noise between its bursts, so the larger bursts set the norm.
        return cls(floor, len(readings) // 16, 0.85)

    @property
    def intermittent(self) -> bool:
        return self.typical > 0.5

    def over(self, rows: float) -> Self:
        """This norm, with stretches of at least so many rows."""
        return self._replace(stretch=max(self.stretch, round(rows)))

    def spread(self, sizes: Floats, width: int = 1, stride: int = 1) -> float:
        """The standard deviation behind absolute deviations, before any floor.

        There is one for every `stride` rows, and each overlaps the next `width` − 1.
        """
        bulk = quantile(sizes[:: max(1, width // 4) | 1], 0.7) / float(ndtri(0.85))
        length = min(self.stretch // stride, len(sizes) // _LEAST_STRETCHES)
        length = max(length, _STRETCH, 2 * width)
        count = len(sizes) // length
        if count < _LEAST_STRETCHES and not self.intermittent:
            return bulk
        peaks = np.maximum.reduceat(sizes, np.arange(max(count, 1)) * length)
        independent = min(length, 2.5 * length / width + 1)
        gaussian = float(ndtri(0.5 + 0.5 * self.typical ** (1 / independent)))
        return max(bulk, quantile(peaks, self.typical) / gaussian)


def misfit(residuals: Floats) -> float:
    """A mean absolute deviation that the largest twentieth cannot sway. NaN is passed over."""
    residuals = residuals[scattered(len(residuals), 4 * MOST_SORTED)]
    residuals = residuals[np.isfinite(residuals)]
    if not len(residuals):
        return np.inf
    sizes = np.abs(residuals - quantile(residuals, 0.5))
    return float(np.minimum(sizes, quantile(sizes, 0.95)).mean())


def discounted(deviations: Floats, independent: float) -> Floats:
    """Student's t as normal deviations (Wallace 1959): a spread from few values proves less."""
    freedom = max(2.0, independent)
    return np.sqrt((freedom - 0.5) * np.log1p(deviations**2 / freedom))
