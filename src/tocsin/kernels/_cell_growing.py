"""Grow a regression tree on binned columns (Breiman et al. 1984).

A split has three children: up to its cut, above it, and unknown. So a row with a missing cell or
an unfamiliar level is compared with others like it, or failing those, with the whole parent node.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels._compile import kernel

BINS = 63  # With one more for unknown values, a 64-bit mask tells which are occupied.
UNKNOWN = BINS
DEEPEST = 12
LEAST_LEAF = 5
# A split must remove this many times the node's variance from its sum of squares.
_LEAST_GAIN = 2.0
_FEW_LEVELS = 12
_ROUNDING = 1e-4

Bytes = NDArray[np.uint8]
Shorts = NDArray[np.uint16]
Int32s = NDArray[np.int32]


class Tree(NamedTuple):
    """Nodes in breadth-first order.

    `splits` has each node's column, cut and first child. A leaf is its own first child. `spans`
    has where the node's rows start and stop in `order`, and `moments` their centre and spread.
    """

    splits: Int32s
    spans: Int32s
    moments: Singles
    order: Int32s
    ranks: Bytes
    gains: Floats


def grow_tree(
    codes: Shorts, starts: Ints, rows: Ints, inputs: Ints, guide: Floats, y: Floats, seed: int
) -> Tree:
    """Split `rows`, sorted by `y`, on the columns `inputs`, so that `guide` varies least in a leaf.

    `codes` has one row per column: a number's bin, or a level. Column j's levels have the places
    from `starts[j]` to `starts[j + 1]` in `ranks`, the last for an unknown level.
    """
    bins = np.empty((len(codes), len(rows)), np.uint8)
    ranks = np.full(starts[-1], UNKNOWN, np.uint8)
    hurdles, gains = np.full(len(codes), _LEAST_GAIN), np.zeros(len(codes))
    _bin_inputs(codes, starts, rows, inputs, guide, bins, ranks, hurdles)
    inputs = inputs[hurdles[inputs] < np.inf]
    room = 1 + 3 * (len(rows) // LEAST_LEAF + 1)
    splits, spans = np.zeros((room, 3), np.int32), np.zeros((room, 2), np.int32)
    moments, order = np.zeros((room, 2), np.float32), np.arange(len(rows), dtype=np.int32)
    count = _grow(bins, guide, y, inputs, hurdles, seed, splits, spans, moments, order, gains)
    return Tree(splits[:count], spans[:count], moments[:count], order, ranks, gains)


@kernel
def _bin_inputs(
    codes: Shorts,
    starts: Ints,
    rows: Ints,
    inputs: Ints,
    guide: Floats,
    bins: Bytes,
    ranks: Bytes,
    hurdles: Floats,
) -> None:
    """Bin each level by its mean of `guide`, so that a cut can part the levels in two groups."""
    n, total, squares = len(rows), 0.0, 0.0
    for i in range(n):
        total, squares = total + guide[i], squares + guide[i] ** 2
    mean = total / n
    for j in inputs:
        count = starts[j + 1] - starts[j]
        if not count:
            for i in range(n):
                bins[j, i] = codes[j, rows[i]]
            continue
        sums, sizes = np.zeros(count), np.zeros(count)
        for i in range(n):
            sums[codes[j, rows[i]]] += guide[i] - mean
            sizes[codes[j, rows[i]]] += 1
        seen, between, low, high = 0, 0.0, 0.0, 0.0
        for level in range(count):
            if sizes[level]:
                seen, between = seen + 1, between + sums[level] ** 2 / sizes[level]
                sums[level] /= sizes[level] + 1
                low, high = min(low, sums[level]), max(high, sums[level])
        for level in range(count - 1):
            if sizes[level]:
                ranks[starts[j] + level] = int((sums[level] - low) / (high - low + 1e-9) * 62.7)
        for i in range(n):
            bins[j, i] = ranks[starts[j] + codes[j, rows[i]]]
        # Many levels fit any target by chance. They must pass an F test, and then gain more.
        within = (squares - total * mean - between) / max(n - seen, 1)
        by_chance = between <= within * seen * (1 + 3 * np.sqrt(2 / seen)) or seen == n
        hurdles[j] += np.inf if seen > _FEW_LEVELS and by_chance else seen / 20


@kernel
def _grow(
    bins: Bytes,
    guide: Floats,
    y: Floats,
    inputs: Ints,
    hurdles: Floats,
    seed: int,
    splits: Int32s,
    spans: Int32s,
    moments: Singles,
    order: Int32s,
    gains: Floats,
) -> int:
    """Returns the number of nodes. Rows keep their order within a node, and so stay sorted."""
    tried = min(len(inputs), max(3, min(12, (len(inputs) + 1) // 2)))
    depths, spare = np.zeros(len(splits), np.int32), np.empty(len(order) + 1, np.int32)
    sums, sizes, offsets = np.zeros(BINS + 1), np.zeros(BINS + 1), np.empty(len(order))
    spans[0, 1], count, node = len(order), 1, -1
    while node + 1 < count:
        node += 1
        splits[node, 0], splits[node, 2] = len(bins), node
        if depths[node] < 0:
            continue
        rows = order[spans[node, 0] : spans[node, 1]]
        n = len(rows)
        moments[node, 0], moments[node, 1] = _winsorised_moments(y, rows)
        if n < 2 * LEAST_LEAF or depths[node] == DEEPEST:
            continue
        mean, variance = 0.0, 0.0
        for row in rows:
            mean += guide[row] / n
        for i in range(n):
            offsets[i] = guide[rows[i]] - mean
            variance += offsets[i] ** 2 / n

        best, column, cut = 0.0, -1, 0
        for attempt in range(tried if variance > 1e-10 else 0):
            seed = seed * 48271 % 2147483647  # Park and Miller's generator.
            drawn = attempt + seed % (len(inputs) - attempt)
            j = inputs[drawn]
            inputs[drawn], inputs[attempt] = inputs[attempt], j
            gain, at = _best_cut(bins[j], rows, offsets, sums, sizes)
            gain -= hurdles[j] * variance
            if gain > best * (1 + _ROUNDING):
                best, column, cut = gain, j, at
        if column < 0 or count + 3 > len(splits):
            continue

        gains[column] += best
        splits[node, 0], splits[node, 1], splits[node, 2] = column, cut, count
        filled = 0
        for side in range(3):
            start = filled
            for row in rows:
                spare[filled] = row
                value = bins[column, row]
                filled += int(value > cut) + int(value == UNKNOWN) == side
            if filled - start >= LEAST_LEAF:
                spans[count, 0], spans[count, 1] = spans[node, 0] + start, spans[node, 0] + filled
                depths[count] = depths[node] + 1
            else:
                spans[count, 0], spans[count, 1] = spans[node, 0], spans[node, 1]
                moments[count, 0], moments[count, 1] = moments[node, 0], moments[node, 1]
                depths[count] = -1
            count += 1
        for i in range(n):
            rows[i] = spare[i]
    return count


@kernel
def _best_cut(
    bins: Bytes, rows: Int32s, offsets: Floats, sums: Floats, sizes: Floats
) -> tuple[float, int]:
    """The largest fall in the sum of squares, and its cut. `sums` and `sizes` are left at zero."""
    occupied, one = np.uint64(0), np.uint64(1)
    for i in range(len(rows)):
        value = bins[np.uint32(rows[i])]
        sums[value] += offsets[i]
        sizes[value] += 1
        occupied |= one << np.uint64(value)
    known_sum, known = -sums[UNKNOWN], len(rows) - sizes[UNKNOWN]
    apart = known_sum**2 / sizes[UNKNOWN] if sizes[UNKNOWN] >= LEAST_LEAF else 0.0
    best, cut = apart + known_sum**2 / known if apart and known >= LEAST_LEAF else 0.0, BINS - 1
    left_sum, left, previous = 0.0, 0.0, 0
    while occupied:
        value = int(trailing_zeros(occupied))
        occupied &= occupied - one
        if LEAST_LEAF <= left <= known - LEAST_LEAF:
            gain = apart + left_sum**2 / left + (known_sum - left_sum) ** 2 / (known - left)
            if gain > best * (1 + _ROUNDING):
                best, cut = gain, (previous + value - 1) // 2
        left_sum, left, previous = left_sum + sums[value], left + sizes[value], value
        sums[value] = sizes[value] = 0.0
    return best, cut


@kernel
def _winsorised_moments(y: Floats, rows: Int32s) -> tuple[float, float]:
    """Mean and mean absolute deviation, with the outer eighths of the sorted rows drawn in."""
    trimmed = (len(rows) + 3) // 8
    low, high = y[rows[trimmed]], y[rows[len(rows) - 1 - trimmed]]
    centre, spread = 0.0, 0.0
    for row in rows:
        centre += min(max(y[row], low), high)
    centre /= len(rows)
    for row in rows:
        spread += abs(min(max(y[row], low), high) - centre)
    return centre, spread / len(rows)
