"""Between flags for rows and the runs that they form."""

import numpy as np

from tocsin._types import Bools, Floats, Ints


def runs(flags: Bools) -> tuple[Ints, Ints]:
    """The start and the stop (one past the end) of each maximal run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2].copy(), edges[1::2].copy()


def widened(starts: Ints, stops: Ints, reach: int, n: int) -> Bools:
    """Which of `n` rows lie within `reach` of a run."""
    opened = np.bincount(np.maximum(starts - reach, 0), minlength=n + 1)
    closed = np.bincount(np.minimum(stops + reach, n), minlength=n + 1)
    return np.cumsum(opened - closed)[:n] > 0


def adjusted_scores(labels: Bools, scores: Floats, delay: int | None = None) -> Floats:
    """Scores whose plain F1 at any threshold is the adjusted F1 of the given ones."""
    starts, stops = runs(labels)
    lengths = stops - starts
    offsets = np.cumsum(lengths) - lengths
    inside = scores[labels]
    if delay is not None:
        inside[np.arange(len(inside)) - np.repeat(offsets, lengths) > delay] = -np.inf
    adjusted = scores.copy()
    adjusted[labels] = np.repeat(np.maximum.reduceat(inside, offsets), lengths)
    return adjusted
