"""Centres, spreads and baselines of a series that the anomalies in it do not move."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from tocsin._types import Bools, Floats

_MOST_SORTED = 4096
_STRETCH = 48
_LEAST_STRETCHES = 8


def quantile(values: Floats, share: float) -> float:
    """The nearest value to a quantile, among at most a few thousand spread over the series."""
    if len(values) > _MOST_SORTED:
        # Steps of the golden ratio fall into step with no period.
        values = values[(_GOLDEN * len(values)).astype(np.int64)]
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


_GOLDEN = np.sort(np.arange(_MOST_SORTED) * (np.sqrt(5) - 1) / 2 % 1)


def spread(sizes: Floats, width: int = 1) -> float:
    """The standard deviation behind absolute deviations, each an average over `width` rows.

    What happens in most stretches of a series is normal for it. So where the peak of a typical
    stretch is higher than Gaussian noise would make it, the spread grows to match.
    """
    bulk = quantile(sizes[:: max(1, width // 4) | 1], 0.7) / float(ndtri(0.85))
    length = max(_STRETCH, 2 * width)
    count = len(sizes) // length
    if count < _LEAST_STRETCHES:
        return bulk
    peak = quantile(sizes[: count * length].reshape(count, length).max(axis=1), 0.5)
    independent = min(length, 2.5 * length / width + 1)
    return max(bulk, peak / float(ndtri(0.5 + 0.5 * 0.5 ** (1 / independent))))


def misfit(residuals: Floats) -> float:
    """A mean absolute deviation that the largest twentieth cannot sway. NaN is passed over."""
    residuals = residuals[np.isfinite(residuals)]
    if not len(residuals):
        return np.inf
    sizes = np.abs(residuals - quantile(residuals, 0.5))
    return float(np.minimum(sizes, quantile(sizes, 0.95)).mean())


def discounted(deviations: Floats, independent: float) -> Floats:
    """Student's t as normal deviations (Wallace 1959): a spread from few values proves less."""
    freedom = max(2.0, independent)
    return np.sqrt((freedom - 0.5) * np.log1p(deviations**2 / freedom))


def baseline(series: Floats, width: int) -> Floats:
    """Medians of overlapping stretches, joined by straight lines that run on to both ends."""
    n = len(series)
    width = min(width, n * 2 // 3)
    if width < 8:
        return np.full(n, np.median(series))
    starts = np.linspace(0, n - width, -(-(n - width) // (width // 4)) + 1).astype(np.int64)
    stretches = sliding_window_view(series, width)[:, :: max(1, width // 256) | 1][starts]
    knots, middles = np.median(stretches, axis=1), starts + (width - 1) / 2
    inner = min(4, len(knots) - 1)
    reach = middles[0] / (middles[inner] - middles[0])
    first = knots[0] + (knots[0] - knots[inner]) * reach
    last = knots[-1] + (knots[-1] - knots[-1 - inner]) * reach
    return np.interp(np.arange(n), np.r_[0, middles, n - 1], np.r_[first, knots, last])


def bridged(series: Floats, known: Bools) -> Floats:
    """The series with straight lines across the rows that are not known."""
    if known.all():
        return series
    return np.interp(np.arange(len(series)), np.flatnonzero(known), series[known])
