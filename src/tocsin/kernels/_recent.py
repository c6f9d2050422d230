"""Summaries of the rows that lead up to each step. NaN is a missing value throughout."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel

TICKS = 2.0**40
_BLOCK = 256


@kernel
def seasonal_medians(values: Floats, first: int, period: int, cycles: int) -> tuple[Floats, Ints]:
    """From row `first` on, the median of the same phase in earlier cycles, and how many had it."""
    n, width = values.shape
    medians = np.empty((n - first, width))
    counts = np.empty((n - first, width), dtype=np.int64)
    ordered = np.empty(cycles)
    for t in range(first, n):
        for j in range(width):
            count = 0
            for cycle in range(1, min(cycles, t // period) + 1):
                x = values[t - cycle * period, j]
                if x == x:
                    place = count
                    while place and ordered[place - 1] > x:
                        ordered[place] = ordered[place - 1]
                        place -= 1
                    ordered[place] = x
                    count += 1
            counts[t - first, j] = count
            medians[t - first, j] = (
                (ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else np.nan
            )
    return medians, counts


@kernel
def running_totals(values: Floats, centre: Floats, limit: Floats) -> tuple[Ints, Ints]:
    """Totals and counts of the known values before each row, less `centre`, clipped at `limit`.

    Totals are whole numbers of `limit / TICKS`, so the difference of two is exact and does not
    depend on where the batch began.
    """
    n, width = values.shape
    totals = np.zeros((n + 1, width), dtype=np.int64)
    counts = np.zeros((n + 1, width), dtype=np.int64)
    for t in range(n):
        for j in range(width):
            share = (values[t, j] - centre[j]) / limit[j]
            known = share == share
            ticks = int(min(max(share, -1.0), 1.0) * TICKS) if known else 0
            totals[t + 1, j] = totals[t, j] + ticks
            counts[t + 1, j] = counts[t, j] + known
    return totals, counts


@kernel
def trailing_medians(values: Floats, first: int, stride: int, count: int, drift: Floats) -> Floats:
    """From row `first` on, the median of `count` earlier readings that lie `stride` rows apart.

    Each is first carried forward by its column's `drift` per row. NaN unless most are known.
    """
    n, width = values.shape
    medians = np.full((n - first, width), np.nan)
    column, known = np.empty(n), np.empty(_BLOCK, dtype=np.int64)
    ordered = np.empty((count, _BLOCK))
    for j in range(width):
        for t in range(max(0, first - count * stride), n):
            column[t] = values[t, j]
        # A block of rows is sorted at once, by steps that have no branch and so vectorise.
        for start in range(first, n, _BLOCK):
            size = min(_BLOCK, n - start)
            known[:] = 0
            for k in range(count):
                lag, new = (k + 1) * stride, ordered[k]
                for i in range(size):
                    x = column[start + i - lag] + lag * drift[j] if start + i >= lag else np.nan
                    new[i] = x if x == x else np.inf
                    known[i] += x == x
                for place in range(k):
                    old = ordered[place]
                    for i in range(size):
                        a, b = old[i], new[i]
                        old[i], new[i] = (a if a < b else b), (b if a < b else a)
            for i in range(size):
                if 2 * known[i] > count:
                    middle = ordered[(known[i] - 1) // 2, i] + ordered[known[i] // 2, i]
                    medians[start + i - first, j] = middle / 2
    return medians


@kernel
def written_precision(values: Floats, finest: Floats, coarsest: Floats, memory: int) -> Floats:
    """The largest power of ten that divides each reading and the `memory` − 1 before it.

    It is from `finest` to `coarsest`, or else 0. A zero shows no precision.
    """
    n, width = values.shape
    shared, own = np.zeros((n, width)), np.empty(n)
    for j in range(width):
        for t in range(n):
            x, own[t] = values[t, j], np.inf
            if x == x and x != 0:
                own[t], unit = 0.0, finest[j]
                while unit <= coarsest[j] and abs(x - unit * np.rint(x / unit)) <= 1e-14 * abs(x):
                    own[t], unit = unit, 10 * unit
            least = np.inf
            for earlier in range(max(0, t + 1 - memory), t + 1):
                least = min(least, own[earlier])
            shared[t, j] = least if least < np.inf else 0.0
    return shared


@kernel
def held_for(values: Floats, first: int, memory: int) -> Ints:
    """From row `first` on, how many readings in a row had this value, within `memory` rows."""
    n, width = values.shape
    held = np.zeros((n - first, width), dtype=np.int64)
    counts = np.zeros(n + 1, dtype=np.int64)
    for j in range(width):
        last, since = np.nan, 0
        for t in range(n):
            x = values[t, j]
            counts[t + 1] = counts[t] + (x == x)
            if x == x:
                last, since = x, since if x == last else t
                if t >= first:
                    held[t - first, j] = counts[t + 1] - counts[max(since, t + 1 - memory)]
    return held
