"""A k-d tree (Bentley 1975) kept in arrays: node i has the children 2i and 2i + 1, from root 1."""

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Ints, Singles
from tocsin.kernels._compile import kernel


@kernel
def partition(
    points: Singles, order: Ints, edges: Ints, boxes: Singles, axes: Ints, cuts: Singles
) -> None:
    """Arrange `order` so that leaf j holds `order[edges[j]:edges[j + 1]]`, and fill in each node.

    A node gets its bounding box, and is cut across the column that varies most within it.
    """
    leaves, width = len(edges) - 1, points.shape[1]
    sums, squares = np.empty(width), np.empty(width)
    keys = np.empty(len(order), np.float32)
    first, span = 1, leaves
    while span >= 1:
        for node in range(first, 2 * first):
            leaf = (node - first) * span
            start, stop = edges[leaf], min(edges[leaf + span], len(order))
            for j in range(width):
                boxes[node, 0, j], boxes[node, 1, j] = np.inf, -np.inf
                sums[j], squares[j] = 0.0, 0.0
            for i in range(start, stop):
                for j in range(width):
                    x = points[order[i], j]
                    boxes[node, 0, j] = x if x < boxes[node, 0, j] else boxes[node, 0, j]
                    boxes[node, 1, j] = x if x > boxes[node, 1, j] else boxes[node, 1, j]
                    sums[j] += x
                    squares[j] += np.float64(x) * x
            if span > 1:
                axis = 0
                for j in range(width):
                    squares[j] -= sums[j] * sums[j] / (stop - start)
                    axis = j if squares[j] > squares[axis] else axis
                for i in range(start, stop):
                    keys[i] = points[order[i], axis]
                middle = edges[leaf + span // 2]
                _quickselect(keys, order, start, stop - 1, middle)
                axes[node], cuts[node] = axis, keys[middle]
        first, span = 2 * first, span // 2


@kernel
def _quickselect(keys: Singles, order: Ints, low: int, high: int, rank: int) -> None:
    """Put the key of a given rank in its place, with lesser keys before it (Hoare 1961)."""
    draw = 1
    while low < high:
        draw = draw * 48271 % 2147483647  # A scattered pivot keeps patterned input linear.
        pivot, i, j = keys[low + draw % (high - low + 1)], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j] = keys[j], keys[i]
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        low = i if j < rank else low
        high = j if rank < i else high


@kernel
def home_leaves(queries: Singles, axes: Ints, cuts: Singles) -> NDArray[np.int32]:
    """The leaf that each query falls in."""
    homes = np.empty(len(queries), np.int32)
    for i in range(len(queries)):
        node = 1
        while node < len(axes):
            node = 2 * node + (queries[i, axes[node]] >= cuts[node])
        homes[i] = node
    return homes
