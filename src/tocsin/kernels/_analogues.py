"""For each window of a series, the nearest window in each of several samples of its windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels._compile import kernel
from tocsin.kernels._lanes import LANES, load, multiply_add, select, splat, store

_SEGMENTS = 16
_GROUP = 4
_FAR = np.float32(np.inf)
_Int32s = NDArray[np.int32]


def nearest_windows(
    series: Floats, window: int, starts: Ints, samples: Ints
) -> tuple[Floats, Ints]:
    """Compare the windows at `starts` (across) with those in each row of `samples` (down).

    A window is reduced to the means of 16 segments, less its own mean. Returns the root mean square
    distance to the nearest that does not overlap it, or infinity, and where that one starts.
    `starts` are in order.
    """
    if min(starts.min(), samples.min()) < 0 or max(starts.max(), samples.max()) + window > len(
        series
    ):
        raise ValueError(f"a window of {window} does not fit the series")
    held = np.pad(samples, ((0, 0), (0, -samples.shape[1] % _GROUP)), mode="edge")
    asked = np.pad(starts, (0, -len(starts) % LANES), mode="edge")
    squares = np.empty((len(held), len(asked)), np.float32)
    nearest = np.empty(squares.shape, np.int32)
    _search(
        _shapes(series, asked, window), asked.astype(np.int32),
        _shapes(series, held.ravel(), window), held.astype(np.int32).ravel(),
        window, (squares, nearest),
    )  # fmt: skip
    distances = np.sqrt(np.maximum(squares, 0.0).astype(np.float64) / _SEGMENTS)
    return distances[:, : len(starts)], nearest[:, : len(starts)].astype(np.int64)


@kernel
def _shapes(series: Floats, starts: Ints, window: int) -> Singles:
    shapes, means = np.empty((len(starts), _SEGMENTS), np.float32), np.empty(_SEGMENTS)
    for i, start in enumerate(starts):
        level = 0.0
        for part in range(_SEGMENTS):
            first = start + part * window // _SEGMENTS
            past, total = max(start + (part + 1) * window // _SEGMENTS, first + 1), 0.0
            for at in range(np.uint64(first), np.uint64(past)):
                total += series[at]
            means[part] = total / (past - first)
            level += means[part] / _SEGMENTS
        for part in range(_SEGMENTS):
            shapes[i, part] = means[part] - level
    return shapes


@kernel
def _search(
    queries: Singles,
    starts: _Int32s,
    held: Singles,
    held_starts: _Int32s,
    window: int,
    answer: tuple[Singles, _Int32s],
) -> None:
    """|q − h|² is |q|² + |h|² − 2 q·h, with a query in each lane and four held windows at once."""
    squares, nearest = answer
    size, points = len(held) // len(squares), held.ravel()
    lengths, packet = np.zeros(len(held), np.float32), np.empty((_SEGMENTS, LANES), np.float32)
    for i in range(len(held)):
        for j in range(_SEGMENTS):
            lengths[i] += held[i, j] ** 2
    for first in range(0, len(queries), LANES):
        for lane in range(LANES):
            for j in range(_SEGMENTS):
                packet[j, lane] = -2 * queries[first + lane, j]
        own = splat(np.float32(0))
        for j in range(_SEGMENTS):
            own = multiply_add(load(packet, j * LANES), load(packet, j * LANES), own)
        low, high = starts[first] - window, starts[first + LANES - 1] + window
        for sample in range(len(squares)):
            best = splat(_FAR), splat(np.int32(0))
            for i in range(sample * size, (sample + 1) * size, _GROUP):
                a, b = splat(lengths[i]), splat(lengths[i + 1])
                c, d = splat(lengths[i + 2]), splat(lengths[i + 3])
                group = points[i * _SEGMENTS :]
                for j in range(_SEGMENTS):
                    x = load(packet, j * LANES)
                    a = multiply_add(x, splat(group[j]), a)
                    b = multiply_add(x, splat(group[j + _SEGMENTS]), b)
                    c = multiply_add(x, splat(group[j + 2 * _SEGMENTS]), c)
                    d = multiply_add(x, splat(group[j + 3 * _SEGMENTS]), d)
                for k, found in enumerate((a, b, c, d)):
                    start = held_starts[np.uint64(i + k)]
                    if low < start < high:
                        found = _unless_overlapping(found, load(starts, first), start, window)
                    nearer = found < best[0]
                    best = select(nearer, found, best[0]), select(nearer, splat(start), best[1])
            at = sample * len(queries) + first
            store(squares, at, multiply_add(own, splat(np.float32(0.25)), best[0]))
            store(nearest, at, best[1])


@kernel
def _unless_overlapping(squares: Any, starts: Any, start: int, window: int) -> Any:
    low, high = splat(np.int32(start - window)), splat(np.int32(start + window))
    return select((low < starts) & (starts < high), splat(_FAR), squares)
