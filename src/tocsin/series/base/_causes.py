"""Which sensors to blame for a strange row."""

import numpy as np

from tocsin._types import Floats

# A row has at most so many causes, each with at least this share of the first one's blame.
MOST_CAUSES, CAUSE_SHARE = 3, 0.7


def culprits(strangeness: Floats, alone: Floats) -> list[list[int]]:
    """For each row, the strangest sensor and those nearly as strange.

    A broken relation makes both its ends look wrong, so what is strange `alone` counts twice.
    """
    blame = strangeness + alone
    order = np.argsort(-blame, axis=1, kind="stable")[:, :MOST_CAUSES]
    top = np.take_along_axis(blame, order, axis=1)
    kept = (top >= CAUSE_SHARE * top[:, :1]) & (top > 0)
    return [columns[keep].tolist() for columns, keep in zip(order, kept, strict=True)]
