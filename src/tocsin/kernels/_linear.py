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
    product = np.empty((n, outputs))
    for start in range(0, n, _BLOCK):
        stop = min(start + _BLOCK, n)
        for i in range(start, stop):
            for k in range(outputs):
                product[i, k] = 0.0
        for j in range(width):
            for i in range(start, stop):
                x = values[i, j]
                for k in range(outputs):
                    product[i, k] += x * weights[j, k]
    return product
