"""Column moments and standardisation that neither overflow nor mistake rounding for spread."""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels._compile import kernel

# Squares of this, summed over the widest table, still fit single precision.
FARTHEST = 1e15
_ROUNDING = 4 * np.finfo(np.float64).eps


@kernel
def column_moments(values: Floats) -> tuple[Floats, Floats]:
    """Mean and population deviation of each column, skipping NaN. A constant's deviation is 0."""
    n, width = values.shape
    low, high, unit = np.full(width, np.inf), np.full(width, -np.inf), np.empty(width)
    centre, spread, count = np.zeros(width), np.zeros(width), np.zeros(width)
    for i in range(n):
        for j in range(width):
            x = values[i, j]
            low[j] = x if x < low[j] else low[j]
            high[j] = x if x > high[j] else high[j]
            count[j] += x == x
    # Sums run in units of the largest value, where 1e300 and 1e-300 can both be squared.
    for j in range(width):
        unit[j] = 1.0 / max(abs(low[j]), abs(high[j]), 1e-300)
    for i in range(n):
        for j in range(width):
            x = values[i, j] * unit[j] - low[j] * unit[j]
            centre[j] += x if x == x else 0.0
    for j in range(width):
        centre[j] = centre[j] / count[j] + low[j] * unit[j]
    for i in range(n):
        for j in range(width):
            x = values[i, j] * unit[j] - centre[j]
            spread[j] += x * x if x == x else 0.0
    for j in range(width):
        if count[j] == 0:
            centre[j], spread[j] = 0.0, 0.0
        elif high[j] * unit[j] - low[j] * unit[j] <= _ROUNDING:
            centre[j], spread[j] = low[j], 0.0
        else:
            centre[j], spread[j] = centre[j] / unit[j], np.sqrt(spread[j] / count[j]) / unit[j]
    return centre, spread


@kernel
def standardise(
    values: Floats, centre: Floats, spread: Floats, jump: float, missing: float
) -> Floats:
    n, width = values.shape
    deviations = np.empty((n, width))
    for i in range(n):
        for j in range(width):
            change = values[i, j] - centre[j]
            if change != change:
                deviations[i, j] = missing
            elif spread[j] > 0:
                deviations[i, j] = min(max(change / spread[j], -FARTHEST), FARTHEST)
            elif abs(change) > 2 * _ROUNDING * abs(centre[j]):
                deviations[i, j] = jump if change > 0 else -jump
            else:
                deviations[i, j] = 0.0
    return deviations
