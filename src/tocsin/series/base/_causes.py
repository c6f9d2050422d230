"""Which sensors to blame for a strange row."""

import numpy as np

from tocsin._types import Floats

_MOST = 3
_LEAST_SHARE = 0.7


def culprits(strangeness: Floats, alone: Floats) -> list[list[int]]:
    """For each row, the strangest sensor and those nearly as strange.

    A broken relation makes both its ends look wrong, so what is strange `alone` counts twice.
    """
    blame = strangeness + alone
    order = np.argsort(-blame, axis=1, kind="stable")[:, :_MOST]
    top = np.take_along_axis(blame, order, axis=1)
    kept = (top >= _LEAST_SHARE * top[:, :1]) & (top > 0)
    return [columns[keep].tolist() for columns, keep in zip(order, kept, strict=True)]
