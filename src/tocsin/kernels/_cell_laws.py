"""What a number should be under a normal law, and how far it lies from the usual residuals."""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels._compile import kernel


def regress_on_others(offsets: Floats, precision: Floats, count: int) -> tuple[Floats, Floats]:
    """For the first `count` columns, the mean given the row's other cells that are not NaN.

    Also returns by what factor the missing cells widen each one's deviation.
    """
    if precision.shape != (offsets.shape[1],) * 2 or count > len(precision):
        raise ValueError(f"a precision of shape {precision.shape} does not fit {offsets.shape}")
    means, widening = np.empty((len(offsets), count)), np.ones((len(offsets), count))
    _regress(np.ascontiguousarray(offsets), precision, means, widening)
    return means, widening


@kernel
def _regress(offsets: Floats, precision: Floats, means: Floats, widening: Floats) -> None:
    """Missing cells are integrated out by the sweep operator (Goodnight 1979)."""
    width = len(precision)
    pulls, swept = np.empty(width), np.empty((width, width))
    for i in range(len(offsets)):
        row, complete = offsets[i], True
        for j in range(width):
            pulls[j] = 0.0
        for j in range(width):
            if row[j] != row[j]:
                complete = False
            elif row[j]:
                x = row[j]
                for k in range(width):
                    pulls[k] += x * precision[j, k]
        if complete:
            for j in range(means.shape[1]):
                means[i, j] = row[j] - pulls[j] / precision[j, j]
            continue
        for j in range(width):
            for k in range(width):
                swept[j, k] = precision[j, k]
        for hidden in range(width):
            if row[hidden] == row[hidden]:
                continue
            pivot = swept[hidden, hidden]
            for j in range(width):
                if j != hidden:
                    factor = swept[j, hidden] / pivot
                    pulls[j] -= factor * pulls[hidden]
                    for k in range(width):
                        swept[j, k] -= factor * swept[hidden, k]
                    swept[j, hidden] = factor
            pulls[hidden] /= pivot
            for k in range(width):
                swept[hidden, k] /= pivot
            swept[hidden, hidden] = -1 / pivot
        for j in range(means.shape[1]):
            known = row[j] == row[j]
            means[i, j] = row[j] - pulls[j] / swept[j, j] if known else -pulls[j]
            variance = 1 / swept[j, j] if known else -swept[j, j]
            widening[i, j] = np.sqrt(max(variance * precision[j, j], 1.0))


def window_radii(values: Floats, quantiles: Floats, span: int) -> Floats:
    """How far each value must reach to cover `span` steps of its column's sorted `quantiles`.

    `values` and `quantiles` have one row per column. This is the distance to the k-th nearest
    neighbour, so it is large in a gap between two modes as well as in a tail.
    """
    if len(values) != len(quantiles) or not 0 < span < quantiles.shape[1]:
        raise ValueError(f"quantiles of shape {quantiles.shape} do not fit {values.shape}")
    radii = np.empty(values.shape)
    _window_radii(np.ascontiguousarray(values), quantiles, span, radii)
    return radii


@kernel
def _window_radii(values: Floats, quantiles: Floats, span: int, radii: Floats) -> None:
    windows = quantiles.shape[1] - span
    for j in range(len(values)):
        lows, highs = quantiles[j], quantiles[j, span:]
        for i in range(values.shape[1]):
            x, at, left = values[j, i], np.uint64(0), windows
            while left > 1:  # To the last window whose middle is below x.
                half = np.uint64(left // 2)
                at += half * np.uint64(lows[at + half] + highs[at + half] < 2 * x)
                left -= left // 2
            after = min(np.int64(at) + 1, windows - 1)
            radius = min(max(x - lows[at], highs[at] - x), max(x - lows[after], highs[after] - x))
            radii[j, i] = radius if x == x else np.nan
