"""Sparse regressions on lagged columns, which stop at the first term that is missing."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel


@kernel
def nested_products(
    targets: Floats, inputs: Floats, steps: Ints, columns: Ints, lags: Ints, lengths: Ints
) -> Floats:
    """Sums of products of (target, 1, terms...), by target and by how many terms were known."""
    width, most = columns.shape
    sums = np.zeros((width, most + 1, most + 2, most + 2))
    row = np.ones(most + 2)
    for j in range(width):
        for t in steps:
            row[0] = targets[t, j]
            if row[0] != row[0]:
                continue
            known = 0
            while known < lengths[j] and lags[j, known] <= t:
                term = inputs[t - lags[j, known], columns[j, known]]
                if term != term:
                    break
                row[known + 2] = term
                known += 1
            for a in range(known + 2):
                for b in range(known + 2):
                    sums[j, known, a, b] += row[a] * row[b]
    return sums


@kernel
def nested_predict(
    inputs: Floats,
    first: int,
    columns: Ints,
    lags: Ints,
    lengths: Ints,
    weights: Floats,
    spreads: Floats,
) -> tuple[Floats, Floats]:
    """Each target's expected value and spread, for the rows from `first` on."""
    width, most = columns.shape
    expected = np.empty((len(inputs) - first, width))
    spread = np.empty((len(inputs) - first, width))
    terms = np.empty(most)
    for t in range(first, len(inputs)):
        for j in range(width):
            known = 0
            while known < lengths[j] and lags[j, known] <= t:
                terms[known] = inputs[t - lags[j, known], columns[j, known]]
                if terms[known] != terms[known]:
                    break
                known += 1
            start = known * (known + 1) // 2
            total = weights[j, start]
            for k in range(known):
                total += weights[j, start + k + 1] * terms[k]
            expected[t - first, j] = total
            spread[t - first, j] = spreads[j, known]
    return expected, spread


@kernel
def forward_select(products: Floats, width: int, most: int, least_share: float) -> Ints:
    """For each of the first `width` columns, the others that explain it best, then −1.

    `products` is a covariance matrix. A term must explain `least_share` of what is left. Columns
    that are `width` apart belong to one sensor and never explain each other.
    """
    size = len(products)
    chosen = np.full((width, most), -1)
    basis = np.empty((most, size))
    shared, unused = np.empty(size), np.empty(size)
    for j in range(width):
        for c in range(size):
            shared[c] = products[j, c]
            unused[c] = 0.0 if c % width == j else products[c, c]
        for k in range(most):
            best, gain = -1, least_share * shared[j] + 1e-12 * products[j, j]
            for c in range(size):
                # The margin gives a tie to the first column, whatever the rounding.
                if unused[c] > 1e-9 * products[c, c] and shared[c] ** 2 / unused[c] > gain:
                    best, gain = c, (1 + 1e-6) * shared[c] ** 2 / unused[c]
            if best < 0:
                break
            chosen[j, k] = best
            length = np.sqrt(unused[best])
            along = shared[best] / length
            for c in range(size):
                basis[k, c] = products[best, c]
            for earlier in range(k):
                overlap = basis[earlier, best]
                for c in range(size):
                    basis[k, c] -= overlap * basis[earlier, c]
            for c in range(size):
                basis[k, c] /= length
                shared[c] -= along * basis[k, c]
                unused[c] -= basis[k, c] ** 2
    return chosen
