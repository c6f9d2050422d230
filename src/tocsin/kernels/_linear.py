"""Matrix products whose every row is the same to the last bit, whatever the batch.

BLAS picks its order of summation by the shape of the batch, and a last bit can flip a tie.
"""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels._compile import kernel

_BLOCK = 64


def project(values: Floats, weights: Floats) -> Floats:
    """`values @ weights`."""
    if values.shape[1] != weights.shape[0]:
        raise ValueError(f"cannot multiply shapes {values.shape} and {weights.shape}")
    return _project(np.ascontiguousarray(values), np.ascontiguousarray(weights))


@kernel
def _project(values: Floats, weights: Floats) -> Floats:
    n, width = values.shape
    outputs = weights.shape[1]
    product = np.zeros((n, outputs))
    for start in range(0, n, _BLOCK):
        stop = min(start + _BLOCK, n)
        for j in range(width):
            for i in range(start, stop):
                x = values[i, j]
                for k in range(outputs):
                    product[i, k] += x * weights[j, k]
    return product


def squared_lengths(values: Floats, centres: Floats, factors: Floats) -> Floats:
    """`|factors[c] @ (row − centres[c])|²` for each row (down) and each centre c (across)."""
    if centres.shape != (len(factors), values.shape[1]) or factors.shape[2:] != values.shape[1:]:
        raise ValueError(f"factors of shape {factors.shape} do not fit rows of {values.shape}")
    arrays = (np.ascontiguousarray(array, dtype=np.float64) for array in (values, centres, factors))
    return _squared_lengths(*arrays)


@kernel
def _squared_lengths(values: Floats, centres: Floats, factors: Floats) -> Floats:
    n, width = values.shape
    lengths = np.empty((n, len(centres)))
    block = np.empty((width, _BLOCK))
    along, total = np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, n, _BLOCK):
        count = min(_BLOCK, n - start)
        for c in range(len(centres)):
            for i in range(count):
                total[i] = 0.0
                for j in range(width):
                    block[j, i] = values[start + i, j] - centres[c, j]
            for k in range(factors.shape[1]):
                for i in range(count):
                    along[i] = 0.0
                for j in range(width):
                    weight = factors[c, k, j]
                    if weight != 0:  # Half of a triangular factor.
                        for i in range(count):
                            along[i] += weight * block[j, i]
                for i in range(count):
                    total[i] += along[i] * along[i]
            for i in range(count):
                lengths[start + i, c] = total[i]
    return lengths
