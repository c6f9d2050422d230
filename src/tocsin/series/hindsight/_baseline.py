"""The slowly moving level of a series, and the lasting steps in it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tocsin._types import Floats

_BASELINE_ROWS = 2048
# A new level is lasting if it holds for this many blocks, of at most this many rows each.
_BLOCKS, _LONGEST_BLOCK = 8, 64
_SHORTEST_BLOCK = 4
# For this many rows after a step the old level is still expected, so that the step alarms.
_ONSET_ROWS = 16
# A sensor with more steps than this switches between levels as part of its work.
_MOST_ALARMING_STEPS = 4


def lasting_steps(series: Floats) -> tuple[Floats, Floats]:
    """What the lasting steps add to each row, and what is expected of them: the same, but late."""
    steps = _find_steps(series)
    late = _ONSET_ROWS if len(steps) <= _MOST_ALARMING_STEPS else 0
    actual, expected = np.zeros((2, len(series)))
    for row, height in steps:
        actual[row:] += height
        expected[row + late :] += height
    return actual, expected


def expected_level(series: Floats) -> Floats:
    """The baseline, which follows each lasting step a few rows late."""
    actual, expected = lasting_steps(series)
    return baseline(series - actual, _BASELINE_ROWS) + expected


def _find_steps(series: Floats) -> list[tuple[int, float]]:
    """The row and height of each change that is far larger than the movement on either side."""
    size = min(_LONGEST_BLOCK, len(series) // _BLOCKS**2)
    if size < _SHORTEST_BLOCK:
        return []
    medians = _medians(series[: len(series) // size * size].reshape(-1, size))
    # Each side may have one stray block, such as the one that holds the step.
    sides = np.sort(sliding_window_view(medians, _BLOCKS))
    levels, ranges = sides[:, 1:-1].mean(axis=1), sides[:, -2] - sides[:, 1]
    heights = levels[_BLOCKS:] - levels[:-_BLOCKS]
    margins = np.abs(heights) - 4 * np.maximum(ranges[_BLOCKS:], ranges[:-_BLOCKS])
    steps = []
    while margins[block := int(margins.argmax())] > 1e-9:
        margins[max(0, block - _BLOCKS + 2) : block + _BLOCKS - 1] = 0.0
        first, height = (block + _BLOCKS - 2) * size, float(heights[block])
        progress = (series[first : first + 4 * size] - levels[block]) / height
        steps.append((first + 1 + int(np.cumsum(progress.clip(-1, 2) - 0.5).argmin()), height))
    return steps


def baseline(series: Floats, width: int) -> Floats:
    """Medians of overlapping stretches, joined by straight lines that run on to both ends."""
    n = len(series)
    width = min(width, n * 2 // 3)
    if width < 8:
        return np.full(n, np.median(series))
    starts = np.linspace(0, n - width, -(-(n - width) // (width // 4)) + 1).astype(np.int64)
    stretches = sliding_window_view(series, width)[:, :: max(1, width // 256) | 1][starts]
    knots, middles = _medians(stretches), starts + (width - 1) / 2
    inner = min(4, len(knots) - 1)
    reach = middles[0] / (middles[inner] - middles[0])
    first = knots[0] + (knots[0] - knots[inner]) * reach
    last = knots[-1] + (knots[-1] - knots[-1 - inner]) * reach
    return np.interp(np.arange(n), np.r_[0, middles, n - 1], np.r_[first, knots, last])


def _medians(table: Floats) -> Floats:
    """Each row's upper median, several times faster than `np.median`."""
    return np.partition(table, table.shape[1] // 2)[:, table.shape[1] // 2]
