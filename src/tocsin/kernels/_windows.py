"""Summaries of sliding windows. Each is summed on its own, so no batch can change its last bit."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel

FEATURES = ("mean", "spread", "range", "slope", "min", "max")


def segment_means(series: Floats, ends: Ints, window: int, segments: int) -> Floats:
    """The windows that end at `ends`, as the means of nearly equal parts (Keogh et al. 2001)."""
    _check(series, ends, window)
    edges = np.arange(min(segments, window) + 1) * window // min(segments, window)
    return _segment_means(np.ascontiguousarray(series), ends - window + 1, edges)


def window_features(series: Floats, ends: Ints, window: int) -> Floats:
    """The `FEATURES` of the windows that end at `ends`."""
    _check(series, ends, window)
    return _window_features(np.ascontiguousarray(series), ends - window + 1, window)


def _check(series: Floats, ends: Ints, window: int) -> None:
    if window < 2 or (len(ends) and not window - 1 <= ends.min() <= ends.max() < len(series)):
        raise ValueError(f"a window of {window} does not fit the series")


@kernel
def _segment_means(series: Floats, starts: Ints, edges: Ints) -> Floats:
    means = np.empty((len(starts), len(edges) - 1))
    for i, start in enumerate(starts):
        for part in range(len(edges) - 1):
            total = 0.0
            for at in range(start + edges[part], start + edges[part + 1]):
                total += series[at]
            means[i, part] = total / (edges[part + 1] - edges[part])
    return means


@kernel
def _window_features(series: Floats, starts: Ints, window: int) -> Floats:
    features = np.empty((len(starts), len(FEATURES)))
    for i, start in enumerate(starts):
        first = low = high = series[start]
        total = squares = tilt = 0.0
        for lag in range(window):
            value = series[start + lag]
            low, high = min(low, value), max(high, value)
            total += value - first
            squares += (value - first) ** 2
            tilt += (value - first) * (lag - (window - 1) / 2)
        features[i, 0] = first + total / window
        features[i, 1] = np.sqrt(max(squares / window - (total / window) ** 2, 0.0))
        features[i, 2] = high - low
        features[i, 3] = 12 * tilt / (window * (window**2 - 1.0))
        features[i, 4], features[i, 5] = low, high
    return features


@kernel
def means_ahead(values: Floats, starts: Ints, count: int) -> Floats:
    """Each column's mean over `count` rows from each start, passing over NaN and the end."""
    means = np.empty((len(starts), values.shape[1]))
    for i, start in enumerate(starts):
        for column in range(values.shape[1]):
            total, known = 0.0, 0.0
            for row in range(start, min(start + count, len(values))):
                if not np.isnan(values[row, column]):
                    total += values[row, column]
                    known += 1
            means[i, column] = total / known
    return means
