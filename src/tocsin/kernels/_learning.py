"""What an adapting stream counts as its rows go by."""

import numpy as np

from tocsin._types import Bools, Floats, Ints, Singles
from tocsin.kernels._compile import kernel


@kernel
def alarm_pressure(changes: Ints, start: Ints, held: Bools, full: int) -> tuple[Ints, Bools]:
    """Each column's running sum of `changes`, which never falls below 0 (Page 1954).

    It stops after the first row where a sum is `full`, and says whose is. A column that is `held`
    cannot be, until its sum has been 0.
    """
    rows, width = changes.shape
    sums, before, held = np.empty_like(changes), start, held.copy()
    reached = np.zeros(width, dtype=np.bool_)
    for t in range(rows):
        for j in range(width):
            sums[t, j] = max(before[j] + changes[t, j], 0)
            held[j] &= sums[t, j] > 0
            reached[j] = sums[t, j] >= full and not held[j]
        if reached.any():
            return sums[: t + 1], reached
        before = sums[t]
    return sums, reached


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


@kernel
def add_to_means(means: Singles, counts: Singles, cells: Ints, values: Floats) -> None:
    """Take each row's known `values` into the running means of its cell, in place."""
    for t, cell in enumerate(cells):
        for j, value in enumerate(values[t]):
            if np.isfinite(value):
                counts[cell, j] += 1
                means[cell, j] += (value - means[cell, j]) / counts[cell, j]
