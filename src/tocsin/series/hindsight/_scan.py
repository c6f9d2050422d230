"""Find the stretches, of any length, over which a series is off its centre.

A multiscale scan (Dümbgen and Spokoiny 2001) over windows of 1, 2, 4, ... rows. A window counts
only if it stands out more than every window inside it, so a spike does not mark its neighbours.
"""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels import dyadic_means, strongest_windows
from tocsin.series.hindsight._robust import Norm, quantile

_WIDEST = 512
_LEAST_WINDOWS = 8
# A chance excursion of a wide window marks many rows at once. This keeps those rare.
_COST_OF_DOUBLING = 0.25


def scan(
    series: Floats, norm: Norm, *, direction: int = 0, single_rows: bool = True
) -> tuple[Floats, float]:
    """How far off the best window over each row is, in normal deviations, and one row's spread.

    NaN rows are passed over and get 0. A `direction` of 1 or −1 tests only that side.
    """
    known, evidence = np.isfinite(series), np.zeros(len(series))
    if not (count := int(known.sum())):
        return evidence, norm.floor
    levels = np.arange(max(1, min(_WIDEST, count // _LEAST_WINDOWS)).bit_length())
    widths, means = 2**levels, dyadic_means(series[known], len(levels))
    centres, spreads, least = np.zeros(len(levels)), np.zeros(len(levels)), 0.0
    for level, width in enumerate(widths.tolist()):
        stride = max(1, width // 4) | 1
        own = means[level, : count - width + 1]
        centres[level] = centre = quantile(own[::stride], 0.5)
        sizes = np.abs(own - centre)
        if level == 0:
            spreads[0] = max(norm.spread(sizes), norm.floor)
            least = max(quantile(sizes, 0.7), 0.1 * spreads[0], norm.floor)
        else:
            # Wide windows are few. Averaging narrows a spread by at most √2, and never widens it.
            least = min(max(norm.spread(sizes, width), least / np.sqrt(2)), spreads[level - 1])
            spreads[level] = least
    # The number of rows that carry as much information as one independent row.
    memory = (widths * (spreads / spreads[0]) ** 2).max()
    freedom = np.maximum(count / np.maximum(widths, memory), 2)
    costs = _COST_OF_DOUBLING * levels.astype(float)
    costs[0] = 0.0 if single_rows else np.inf
    evidence[known] = strongest_windows(means, centres, spreads, freedom, costs, direction)
    return evidence, float(spreads[0])
