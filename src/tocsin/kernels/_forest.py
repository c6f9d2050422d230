"""Isolation trees: growing them, and the mean depth at which they isolate a row.

A tree lists its splits in preorder and numbers its leaves from left to right. Split i divides the
leaves from `firsts[i]` on, and sends a row with `x[features[i]] >= cuts[i]` to `middles[i]` and up.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels._compile import kernel
from tocsin.kernels._lanes import LANES, load, select, splat, store
from tocsin.registry import part

_BLOCK = 4 * LANES
# Testing every split, sixteen rows at a time, beats a walk until trees have about this many.
_MOST_SWEPT = 400
_Int32s = NDArray[np.int32]
_Splits = tuple[_Int32s, Singles, _Int32s, _Int32s]


@part("forest")
@dataclass(frozen=True)
class Forest:
    """One row of each array per tree. Tree t has `sizes[t]` splits and one leaf more."""

    features: _Int32s
    cuts: Singles
    firsts: _Int32s
    middles: _Int32s
    depths: Floats
    sizes: Ints
    width: int

    def __post_init__(self) -> None:
        trees, room = self.depths.shape
        tables = (self.features, self.cuts, self.firsts, self.middles)
        bounded = ((self.features, self.width), (self.middles, room), (self.sizes, room))
        if (
            [table.dtype for table in tables] != [np.int32, np.float32, np.int32, np.int32]
            or any(table.shape != (trees, room) for table in tables)
            or self.sizes.shape != (trees,)
            or any(indices.min() < 0 or indices.max() >= past for indices, past in bounded)
        ):
            raise ValueError("the trees of a forest are inconsistent")

    @classmethod
    def grow(cls, points: Floats, samples: Ints, rng: np.random.Generator) -> Self:
        """One tree for each row of `samples`, which holds positions in `points`."""
        shape = samples.shape
        features, firsts, middles = (np.zeros(shape, dtype=np.int32) for _ in range(3))
        splits = (features, np.zeros(shape, dtype=np.float32), firsts, middles)
        depths, sizes = np.zeros(shape), np.zeros(len(samples), dtype=np.int64)
        seeds = rng.integers(1, 2**63, len(samples), dtype=np.uint64)
        _grow(points.astype(np.float32), samples.copy(), seeds, splits, depths, sizes)
        room = sizes.max() + 1
        used: list[np.ndarray] = [table[:, :room].copy() for table in (*splits, depths)]
        features, cuts, firsts, middles, depths = used
        return cls(features, cuts, firsts, middles, depths, sizes, points.shape[1])

    def mean_depths(self, rows: Floats) -> Floats:
        if rows.shape[1] != self.width:
            raise ValueError(f"expected {self.width} columns, got {rows.shape[1]}")
        swept = len(rows) >= LANES // 2 and self.depths.shape[1] <= _MOST_SWEPT
        splits = (self.features, self.cuts, self.firsts, self.middles)
        totals = np.zeros(len(rows))
        (_sweep if swept else _walk)(rows, splits, self.depths, self.sizes, totals)
        return totals / len(self.sizes)


@kernel
def expected_depth(count: int) -> float:
    """The mean depth of a failed search in a random binary tree of `count` items."""
    if count <= 2:
        return 1.0 if count == 2 else 0.0
    return 2 * (np.log(count - 1.0) + np.euler_gamma) - 2 * (count - 1.0) / count


@kernel
def _uniform(seeds: NDArray[np.uint64], tree: int) -> float:
    """The next draw of a tree's own linear congruential generator (Knuth's constants)."""
    seeds[tree] = seeds[tree] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (seeds[tree] >> np.uint64(11)) / 2.0**53


@kernel
def _grow(
    points: Singles,
    samples: Ints,
    seeds: NDArray[np.uint64],
    splits: _Splits,
    depths: Floats,
    sizes: Ints,
) -> None:
    features, cuts, firsts, middles = splits
    count, width = samples.shape[1], points.shape[1]
    deepest = int(np.ceil(np.log2(max(count, 2))))
    columns = np.empty(width, np.int64)
    pending = np.empty((deepest + 2, 4), np.int64)
    for tree in range(len(samples)):
        sample = samples[tree]
        for j in range(width):
            columns[j] = j
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, count, 0, -1
        waiting, leaves = 1, 0
        while waiting:
            waiting -= 1
            start, stop = pending[waiting, 0], pending[waiting, 1]
            depth, parent = pending[waiting, 2], pending[waiting, 3]
            if parent >= 0:
                middles[tree, parent] = leaves

            # Shuffle the columns only as far as the first that varies here.
            low, high, tried, column = np.float32(0), np.float32(0), 0, 0
            while low == high and tried < width and depth < deepest and stop - start > 1:
                drawn = tried + int(_uniform(seeds, tree) * (width - tried))
                column = columns[drawn]
                columns[drawn], columns[tried] = columns[tried], column
                tried += 1
                low = high = points[sample[start], column]
                for i in range(start + 1, stop):
                    x = points[sample[i], column]
                    low, high = min(low, x), max(high, x)
            if low == high:
                depths[tree, leaves] = depth + expected_depth(stop - start)
                leaves += 1
                continue

            cut = np.float32(low + _uniform(seeds, tree) * (high - low))
            cut = cut if low < cut <= high else high
            middle = start
            for i in range(start, stop):
                moved = sample[i]
                sample[i], sample[middle] = sample[middle], moved
                middle += points[moved, column] < cut
            split = sizes[tree]
            features[tree, split], cuts[tree, split], firsts[tree, split] = column, cut, leaves
            sizes[tree] += 1
            for side in range(2):  # The right child waits beneath the left.
                pending[waiting, 0] = start if side else middle
                pending[waiting, 1] = middle if side else stop
                pending[waiting, 2], pending[waiting, 3] = depth + 1, -1 if side else split
                waiting += 1


@kernel
def _sweep(rows: Floats, splits: _Splits, depths: Floats, sizes: Ints, totals: Floats) -> None:
    """Each row keeps the first leaf it can still reach, and every split may move that on."""
    features, cuts, firsts, middles = splits
    block = np.empty((rows.shape[1], _BLOCK), np.float32)
    reached = np.empty(_BLOCK, np.int32)
    for start in range(0, len(rows), _BLOCK):
        sums = totals[start : start + _BLOCK]
        for i in range(_BLOCK):
            for j in range(rows.shape[1]):
                block[j, i] = rows[start + min(i, len(sums) - 1), j]
        for tree in range(len(sizes)):
            a = b = c = d = splat(np.int32(0))
            for split in range(sizes[tree]):
                at, cut = features[tree, split] * _BLOCK, splat(cuts[tree, split])
                first, middle = splat(firsts[tree, split]), splat(middles[tree, split])
                a = select((a == first) & (load(block, at) >= cut), middle, a)
                b = select((b == first) & (load(block, at + LANES) >= cut), middle, b)
                c = select((c == first) & (load(block, at + 2 * LANES) >= cut), middle, c)
                d = select((d == first) & (load(block, at + 3 * LANES) >= cut), middle, d)
            store(reached, 0, a)
            store(reached, LANES, b)
            store(reached, 2 * LANES, c)
            store(reached, 3 * LANES, d)
            for i in range(len(sums)):
                sums[i] += depths[tree, np.uint32(reached[i])]


@kernel
def _walk(rows: Floats, splits: _Splits, depths: Floats, sizes: Ints, totals: Floats) -> None:
    features, cuts, _, middles = splits
    for tree in range(len(sizes)):
        for i in range(len(rows)):
            split, first, last = 0, 0, sizes[tree]
            while first < last:
                middle = min(max(middles[tree, split], first + 1), last)  # A file can be damaged.
                if np.float32(rows[i, features[tree, split]]) >= cuts[tree, split]:
                    split, first = split + middle - first, middle
                else:
                    split, last = split + 1, middle - 1
            totals[i] += depths[tree, first]
