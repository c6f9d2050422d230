"""Cut a long record down to the stretches that a job reads."""

from itertools import pairwise

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows

# A part learns from at most so many rows and cells, however long the history is.
MOST_STEPS, MOST_CELLS = 20_000, 500_000
_STRETCHES = 40
_PIECE_CELLS = 2**16


def excerpt(values: Floats, steps: Ints, history: int) -> tuple[Floats, Ints]:
    """Only `steps` and the `history` rows before each, and where the steps are among those."""
    kept, places = excerpt_rows(steps, history)
    return values[kept], places


def excerpt_rows(steps: Ints, history: int) -> tuple[slice | Ints, Ints]:
    """Which rows an `excerpt` keeps, and where the steps are among those."""
    if len(steps) == 1 or (np.diff(steps) == 1).all():
        start = max(0, int(steps[0]) - history)
        return slice(start, steps[-1] + 1), steps - start
    distinct, places = np.unique(steps, return_inverse=True)
    lengths = np.minimum(np.diff(distinct, prepend=-1), history + 1)
    ends = np.cumsum(lengths) - 1
    return np.arange(ends[-1] + 1) + np.repeat(distinct - ends, lengths), ends[places]


def pieces(rows: Rows, history: int) -> list[Rows]:
    """`rows` in consecutive parts, each of which has an excerpt of bounded size."""
    assert rows.steps is not None
    read = np.minimum(np.abs(np.diff(rows.steps, prepend=rows.steps[:1])), history + 1).cumsum()
    starts = np.flatnonzero(np.diff(read // max(history, _PIECE_CELLS // rows.width), prepend=-1))
    return [rows.take(slice(*ends)) for ends in pairwise([*starts, len(rows)])]


def learning_steps(rows: Rows, history: int) -> Ints:
    """The steps to learn from, in order: all, or unbroken stretches from end to end of them."""
    assert rows.steps is not None
    steps = in_order(rows.steps)
    most = max(MOST_STEPS // 20, 2 * history, min(MOST_STEPS, MOST_CELLS // rows.width))
    if len(steps) <= most:
        return steps
    count = min(_STRETCHES, most // max(history, 1))
    length = most // count
    starts = np.linspace(0, len(steps) - length, count).astype(np.int64)
    return steps[(starts[:, None] + np.arange(length)).ravel()]


def in_order(steps: Ints) -> Ints:
    """Sorted, each step once."""
    return steps if (steps[1:] > steps[:-1]).all() else np.unique(steps)
