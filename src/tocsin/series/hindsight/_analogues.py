"""Compare each stretch of a series with the stretches most like it (Lorenz 1969).

This follows cycles that wander in length, such as heartbeats. The search is over a sample of fixed
size, so it is linear in the rows, and an anomaly that recurs finds too few of its twins there.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from tocsin._types import Bools, Floats
from tocsin.kernels import NeighbourIndex
from tocsin.series.base import discounted, quantile, spread

_REFERENCES = 2048
_NEIGHBOURS = 8
_DETAIL = 32
_QUERIES_PER_WINDOW = 16
_LEAST_WINDOWS = 5


class Analogues(NamedTuple):
    """For each row: how unusual the shape around it is, and what its analogues did there."""

    evidence: Floats
    swing: Floats  # About the mean of a window. NaN where gaps left nothing to compare.
    level: Floats


def find_analogues(series: Floats, usable: Bools, window: int, floor: float) -> Analogues | None:
    """None if the series holds too few windows whose every row is `usable`."""
    n, group = len(series), -(-window // _DETAIL)
    if n < _LEAST_WINDOWS * window:
        return None
    gaps = np.r_[0, np.cumsum(~usable)]
    starts = np.flatnonzero(gaps[window:] == gaps[:-window])
    if len(starts) < (_LEAST_WINDOWS - 1) * window:
        return None
    smooth = uniform_filter1d(series, group)[group // 2 :]
    windows = sliding_window_view(smooth, (window // group - 1) * group + 1)[:, ::group]
    stride = max(1, window // _QUERIES_PER_WINDOW)
    asked = starts[::stride]
    held = np.random.default_rng(0).choice(starts, min(len(starts), _REFERENCES), replace=False)
    queries, references = windows[asked], windows[held]
    levels, held_levels = queries.mean(axis=1), references.mean(axis=1)
    index = NeighbourIndex.of(references - held_levels[:, None], held)
    distances, nearest = index.neighbours(queries - levels[:, None], _NEIGHBOURS, asked, window)
    if not np.isfinite(distances).all():
        return None

    # A row is unusual only if the windows over it all are, which keeps the mark from spreading.
    gap = minimum_filter1d(distances.mean(axis=1), int(0.75 * window / stride) | 1)
    gap /= np.sqrt(windows.shape[1])
    usual = quantile(gap, 0.5)
    unit = max(spread(np.abs(gap - usual), window // stride), 0.05 * usual, floor)
    evidence = discounted(np.maximum(gap - usual, 0.0) / unit, 2 * len(starts) / window)

    steps, middles = np.arange(n), asked + window / 2
    query = np.rint(np.interp(steps, middles, np.arange(len(asked)))).astype(np.int64)
    offset = steps - asked[query]
    covered = (offset >= 0) & (offset < window + stride)
    twins = series[(held[nearest][query] + offset[:, None]).clip(0, n - 1)]
    twins -= held_levels[nearest][query]
    twins.sort(axis=1)
    swing = np.where(covered, twins[:, 2:-2].mean(axis=1), np.nan)
    return Analogues(np.interp(steps, middles, evidence) * covered, swing, levels[query])
