"""Weighted sums of Gaussian bumps."""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels._compile import kernel


@kernel
def radial_sums(
    points: Floats, centres_by_column: Floats, weights: Floats, gamma: float
) -> tuple[Floats, Floats]:
    """Σ weight · exp(−gamma · distance²) as `sums · exp(−shifts)`, which cannot underflow."""
    sums, shifts = np.empty(len(points)), np.empty(len(points))
    squares = np.empty(len(weights))
    for i in range(len(points)):
        for c in range(len(weights)):
            squares[c] = 0.0
        for j in range(points.shape[1]):
            x = points[i, j]
            for c in range(len(weights)):
                squares[c] += (x - centres_by_column[j, c]) ** 2
        nearest, total = np.inf, 0.0
        for c in range(len(weights)):
            nearest = min(nearest, squares[c])
        for c in range(len(weights)):
            total += weights[c] * np.exp(gamma * (nearest - squares[c]))
        sums[i], shifts[i] = total, gamma * nearest
    return sums, shifts
