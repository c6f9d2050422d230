"""The Manhattan distance to the nearest point of each of many small samples."""

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels._compile import kernel
from tocsin.kernels._lanes import LANES, add_magnitude, load, minimum, select, splat, store

_BLOCK = 4 * LANES
_FAR = np.float32(np.inf)


def mean_nearest(
    rows: Floats, row_ids: Ints | None, points: Singles, point_ids: Ints, ends: Ints
) -> Floats:
    """Sample s is `points[ends[s - 1]:ends[s]]`. A point with the row's own id is passed over."""
    consistent = points.shape[1:] == rows.shape[1:] and point_ids.shape == points.shape[:1]
    if not consistent or ends.min() < 0 or ends.max() > len(points):
        raise ValueError("the samples do not fit the rows")
    own = np.full(len(rows), -1, np.int32) if row_ids is None else row_ids.astype(np.int32)
    return _mean_nearest(rows, own, points, point_ids.astype(np.int32), ends)


@kernel
def _mean_nearest(
    rows: Floats, own: NDArray[np.int32], points: Singles, ids: NDArray[np.int32], ends: Ints
) -> Floats:
    n, width = rows.shape
    means = np.zeros(n)
    block = np.empty((width, _BLOCK), np.float32)
    block_ids, nearest = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.float32)
    for start in range(0, n, _BLOCK):
        count = min(_BLOCK, n - start)
        for i in range(_BLOCK):
            row = start + min(i, count - 1)
            block_ids[i] = own[row]
            for j in range(width):
                block[j, i] = rows[row, j]
        first = 0
        for end in ends:
            nearest[:] = _FAR
            for point in range(first, end):
                a = b = c = d = splat(np.float32(0))
                for j in range(width):
                    x, at = splat(points[point, j]), j * _BLOCK
                    a = add_magnitude(a, load(block, at) - x)
                    b = add_magnitude(b, load(block, at + LANES) - x)
                    c = add_magnitude(c, load(block, at + 2 * LANES) - x)
                    d = add_magnitude(d, load(block, at + 3 * LANES) - x)
                for part, found in enumerate((a, b, c, d)):
                    at = part * LANES
                    found = select(load(block_ids, at) == splat(ids[point]), splat(_FAR), found)
                    store(nearest, at, minimum(found, load(nearest, at)))
            for i in range(count):
                means[start + i] += nearest[i] if nearest[i] < _FAR else 0.0
            first = end
    return means / len(ends)
