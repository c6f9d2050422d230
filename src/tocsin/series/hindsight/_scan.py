"""Find the stretches, of any length, over which a series is off its centre.

A multiscale scan (Dümbgen and Spokoiny 2001) over windows of 1, 2, 4, ... rows. A window counts
only if it stands out more than every window inside it, so a spike does not mark its neighbours.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from tocsin._types import Floats
from tocsin.series.base import discounted, quantile, spread

_WIDEST = 512
_LEAST_WINDOWS = 8
# A chance excursion of a wide window marks many rows at once. This keeps those rare.
_COST_OF_DOUBLING = 0.25


def scan(series: Floats, floor: float, *, single_rows: bool = True) -> tuple[Floats, float]:
    """How far off the best window over each row is, in normal deviations, and one row's spread.

    NaN rows are passed over and get 0. No spread is taken to be under `floor`.
    """
    known, evidence = np.isfinite(series), np.zeros(len(series))
    if not known.any():
        return evidence, floor
    deviations, spreads = _at_each_width(series[known], floor)
    # The number of rows that carry as much information as one independent row.
    memory = max(2**level * (each / spreads[0]) ** 2 for level, each in enumerate(spreads))
    counted = _local_maxima(deviations)
    if not single_rows:
        counted[0] = np.zeros(len(counted[0]))
    wider = None
    for level in reversed(range(len(counted))):
        width, own = 2**level, counted[level]
        chosen = np.flatnonzero(own)
        own[chosen] = discounted(own[chosen], len(counted[0]) / max(width, memory))
        own = np.maximum(own - _COST_OF_DOUBLING * level, 0.0)
        if wider is not None:  # A window hands its evidence to its two halves.
            np.maximum(own[:-width], wider, out=own[:-width])
            np.maximum(own[width:], wider, out=own[width:])
        wider = own
    evidence[known] = wider
    return evidence, spreads[0]


def _at_each_width(series: Floats, floor: float) -> tuple[list[Floats], list[float]]:
    """The standardised size of every window's mean, and the spread of those means."""
    sizes = np.abs(series - quantile(series, 0.5))
    spreads = [max(spread(sizes), floor)]
    deviations = [sizes / spreads[0]]
    least = max(quantile(sizes, 0.7), 0.1 * spreads[0])
    means, width = series, 1
    while 2 * width <= min(_WIDEST, len(series) // _LEAST_WINDOWS):
        means, width = (means[:-width] + means[width:]) / 2, 2 * width
        sizes = np.abs(means - quantile(means[:: max(1, width // 4) | 1], 0.5))
        # Wide windows are few. Averaging narrows a spread by at most √2, and never widens it.
        least = min(max(spread(sizes, width), least / np.sqrt(2)), spreads[-1])
        spreads.append(least)
        deviations.append(sizes / least)
    return deviations, spreads


def _local_maxima(deviations: list[Floats]) -> list[Floats]:
    """Zero for each window that one inside it, or one just beside it, outdoes."""
    counted, best = [deviations[0].copy()], deviations[0]
    for level, own in enumerate(deviations[1:]):
        half = 2**level
        inside = np.maximum(np.maximum(best[:-half], best[half:]), best[half // 2 :][: len(own)])
        counts = (own > inside) & (own >= 0.9 * maximum_filter1d(own, 2 * half + 1))
        counted.append(own * counts)
        best = np.maximum(inside, own)
    return counted
