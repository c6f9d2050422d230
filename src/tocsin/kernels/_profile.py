"""Each window's nearest z-normalised window, along the diagonals of the distance matrix.

Covariances follow the centred recurrence of SCAMP (Zimmerman et al. 2019), a band of diagonals at
a time, so the inner loop is contiguous and stays in the first-level cache. The recurrence only
picks the neighbour. Its distance is then worked out afresh, which keeps the digits of a small one.
"""

from typing import NamedTuple

import numpy as np

from tocsin._feedback import OnProgress
from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel
from tocsin.kernels._threads import parallel_map, thread_count

_BAND = 384
# The recurrence restarts where the spread falls this many times, or old rounding would swamp it.
_RESTART_RATIO = 32.0
_LEAST_CELLS_TO_SHARE = 2**22


class Windows(NamedTuple):
    """A series, and what the join needs to know of each window in it."""

    series: Floats
    mean: Floats  # Measured from the window's first value, so that an offset costs no digits.
    gain: Floats  # One over the spread, or over the floor.
    energy: Floats  # The squared length once normalised. Infinite for a window left out.
    df: Floats  # The two terms of SCAMP's step to the next window, under its names.
    dg: Floats
    next_restart: Ints


class _Nearest(NamedTuple):
    squared: Floats
    position: Ints


def windows_of(series: Floats, window: int, floor: float, wanted: np.ndarray) -> Windows:
    """`series` is finite. No window's spread counts as less than `floor`, which is positive."""
    series, count = np.array(series, dtype=np.float64), len(series) - window + 1
    if count < 1 or window < 2 or wanted.shape != (count,):
        raise ValueError(f"{len(series)} values do not hold {len(wanted)} windows of {window}")
    mean, spread = window_moments(series, window)
    unit = np.maximum(spread, floor)
    df, dg = np.zeros((2, count))
    df[:-1] = (series[window:] - series[:-window]) / 2
    dg[:-1] = (series[window:] - series[1:count]) - mean[1:] - mean[:-1]
    energy = np.where(wanted, window * (spread / unit) ** 2, np.inf)
    return Windows(series, mean, 1 / unit, energy, df, dg, _restarts(unit))


def self_join(windows: Windows, radius: int, advance: OnProgress) -> Floats:
    """The distance from each window to the nearest that is over `radius` away, or NaN."""
    count = len(windows.mean)
    bands = _bands(radius + 1, count)
    shares = thread_count() if count**2 > _LEAST_CELLS_TO_SHARE else 1

    def search(share: int) -> list[_Nearest]:
        by_row, by_column = _unmatched(count), _unmatched(count)
        for first, past in bands[share::shares]:
            _search_band(windows, windows, first, past, by_row, by_column)
            advance((past - first) * (2 * count - first - past + 1) / 2)
        return [by_row, by_column]

    # Each thread's winners are measured afresh, since near ties differ with the sharing.
    def measure(share: int) -> Floats:
        return np.fmin(*(_distances(windows, windows, each.position) for each in search(share)))

    return np.fmin.reduce(parallel_map(measure, range(shares)))


def join(queries: Windows, held: Windows, banned: range) -> tuple[Floats, Ints]:
    """For each query, the distance to the nearest held window and its position, or NaN and −1.

    Query i passes over held window j if j − i is in `banned`.
    """
    low, high = 1 - len(queries.mean), len(held.mean)
    if len(queries.series) + low != len(held.series) - high + 1:
        raise ValueError("windows of different lengths cannot be compared")
    by_row, by_column = _unmatched(len(queries.mean)), _unmatched(high)
    for first, past in _bands(low, min(high, banned.start)) + _bands(max(low, banned.stop), high):
        _search_band(queries, held, first, past, by_row, by_column)
    return _distances(queries, held, by_row.position), by_row.position


def _bands(first: int, past: int) -> list[tuple[int, int]]:
    return [(start, min(start + _BAND, past)) for start in range(first, past, _BAND)]


def _unmatched(count: int) -> _Nearest:
    return _Nearest(np.full(count, np.inf), np.full(count, -1))


@kernel
def window_moments(series: Floats, window: int) -> tuple[Floats, Floats]:
    """Each window's mean, less its first value, and its standard deviation."""
    count = len(series) - window + 1
    mean, spread = np.zeros(count), np.zeros(count)
    for start in range(0, count, _BAND):
        firsts = series[start : min(start + _BAND, count)]
        means, squares = mean[start:], spread[start:]
        for lag in range(window):
            later = series[start + lag :]
            for k in range(len(firsts)):
                means[k] += later[k] - firsts[k]
        for k in range(len(firsts)):
            means[k] /= window
        for lag in range(window):
            later = series[start + lag :]
            for k in range(len(firsts)):
                squares[k] += (later[k] - firsts[k] - means[k]) ** 2
        for k in range(len(firsts)):
            squares[k] = np.sqrt(squares[k] / window)
    return mean, spread


@kernel
def _restarts(unit: Floats) -> Ints:
    """For each window, and one past the last, the next at which the recurrence restarts."""
    following = np.empty(len(unit) + 1, np.int64)
    widest, filled = 0.0, 0
    for i in range(len(unit) + 1):
        if i == len(unit) or unit[i] * _RESTART_RATIO < widest:
            while filled <= i:
                following[filled] = i
                filled += 1
            widest = 0.0
        if i < len(unit):
            widest = max(widest, unit[i])
    return following


@kernel
def _search_band(
    a: Windows, b: Windows, first: int, past: int, by_row: _Nearest, by_column: _Nearest
) -> None:
    """Compare window i of `a` with window i + d of `b`, for every d from `first` up to `past`."""
    rows, columns = len(a.mean), len(b.mean)
    covariances, squares = np.zeros(past - first), np.empty(past - first)
    top = max(0, 1 - past)
    for i in range(top, min(rows, columns - first)):
        left, right = max(0, i + first), min(columns, i + past)
        sums = covariances[left - i - first :]
        if i == top or a.next_restart[i] == i:
            _restart(a, b, i, left, right, sums)
        else:
            if left == 0:  # A diagonal enters at the edge.
                _restart(a, b, i, 0, 1, sums)
            j = b.next_restart[left]
            while j < right:
                _restart(a, b, i, j, j + 1, sums[j - left :])
                j = b.next_restart[j + 1]
        df, dg, gain, energy = a.df[i], a.dg[i], 2 * a.gain[i], a.energy[i]
        best, base, count = by_row.squared[i], np.uint64(left), np.uint64(right - left)
        in_row = in_columns = 0
        # Unsigned positions need no check for a negative index, which lets these loops vectorise.
        for k in range(count):
            at, covariance = base + k, sums[k]
            square = energy + b.energy[at] - covariance * gain * b.gain[at]
            in_row += square < best
            in_columns += square < by_column.squared[at]
            squares[k], sums[k] = square, covariance + (df * b.dg[at] + dg * b.df[at])
        # Nearer windows are rare, and a conditional store in that loop is slow without AVX-512.
        if in_columns:
            for k in range(count):
                if squares[k] < by_column.squared[base + k]:
                    by_column.squared[base + k], by_column.position[base + k] = squares[k], i
        if in_row:
            for j in range(left, right):
                if squares[j - left] < best:
                    best, by_row.position[i] = squares[j - left], j
            by_row.squared[i] = best


@kernel
def _restart(a: Windows, b: Windows, i: int, left: int, right: int, sums: Floats) -> None:
    """The covariances of window i of `a` with windows `left` up to `right` of `b`, in full."""
    firsts, means = b.series[left:right], b.mean[left:right]
    for k in range(len(firsts)):
        sums[k] = 0.0
    for lag in range(len(a.series) - len(a.mean) + 1):
        own, later = a.series[i + lag] - a.series[i] - a.mean[i], b.series[left + lag :]
        for k in range(len(firsts)):
            sums[k] += own * (later[k] - firsts[k] - means[k])


@kernel
def _distances(a: Windows, b: Windows, nearest: Ints) -> Floats:
    distances = np.empty(len(nearest))
    for i, j in enumerate(nearest):
        total = 0.0 if j >= 0 else np.nan
        for lag in range(len(a.series) - len(a.mean) + 1 if j >= 0 else 0):
            own = (a.series[i + lag] - a.series[i] - a.mean[i]) * a.gain[i]
            total += (own - (b.series[j + lag] - b.series[j] - b.mean[j]) * b.gain[j]) ** 2
        distances[i] = np.sqrt(total)
    return distances
