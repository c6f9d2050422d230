"""What an adapting stream counts as its rows go by."""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels._compile import kernel


@kernel
def cusum(increments: Floats, start: Floats, cap: float) -> Floats:
    """Each column's running sum from `start`, which is kept from 0 to `cap` (Page 1954)."""
    sums, before = np.empty(increments.shape), start
    for t in range(len(increments)):
        for j in range(len(start)):
            sums[t, j] = min(max(before[j] + increments[t, j], 0.0), cap)
        before = sums[t]
    return sums


@kernel
def threshold_counts(scores: Floats, step: float, count: int, gap: int) -> tuple[Floats, Floats]:
    """For `count` thresholds, `step` apart from 0: the scores that reach each, and their incidents.

    An incident starts where none of the `gap` scores before reached the threshold.
    """
    rows, joined = np.zeros(count), np.zeros(count)
    for t, score in enumerate(scores):
        before = 0.0
        for earlier in scores[max(0, t - gap) : t]:
            before = max(before, earlier)
        rows[int(min(score / step, count - 1))] += 1
        joined[int(min(min(score, before) / step, count - 1))] += 1
    for at in range(count - 2, -1, -1):
        rows[at] += rows[at + 1]
        joined[at] += joined[at + 1]
    return rows, rows - joined
