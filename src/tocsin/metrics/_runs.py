"""Between flags for rows and the runs that they form."""

import numpy as np

from tocsin._types import Bools, Ints


def runs(flags: Bools) -> tuple[Ints, Ints]:
    """The start and the stop (one past the end) of each maximal run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2].copy(), edges[1::2].copy()


def widened(starts: Ints, stops: Ints, reach: int, n: int) -> Bools:
    """Which of `n` rows lie within `reach` of a run."""
    opened = np.bincount(np.maximum(starts - reach, 0), minlength=n + 1)
    closed = np.bincount(np.minimum(stops + reach, n), minlength=n + 1)
    return np.cumsum(opened - closed)[:n] > 0
