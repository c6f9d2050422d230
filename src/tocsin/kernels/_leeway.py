"""Fit what is expected of a sensor to the row at hand."""

import numpy as np

from tocsin._types import Floats, Singles
from tocsin.kernels._compile import kernel


@kernel
def scale_by_table(factors: Floats, table: Singles, places: Floats) -> None:
    """Multiply `factors[kind, row, column]` by `table[place, kind, column]`, interpolated.

    A place that is NaN takes the largest entry, and one past an end takes that end's.
    """
    nodes, kinds, width = table.shape
    for t in range(len(places)):
        for j in range(width):
            place = min(max(places[t, j], 0.0), nodes - 1.001)
            for kind in range(kinds):
                if places[t, j] == places[t, j]:
                    left = int(place)
                    low, high = table[left, kind, j], table[left + 1, kind, j]
                    factors[kind, t, j] *= low + (place - left) * (high - low)
                else:
                    factors[kind, t, j] *= table[:, kind, j].max()


@kernel
def nearest_allowed(
    expected: Floats, levels: Floats, below: Floats, above: Floats, turn: Floats
) -> Floats:
    """The value nearest to each level, from `below` under the expected one to `above` over it.

    Where a `turn` is above 0, values that differ by whole turns are the same.
    """
    nearest = expected.copy()
    for t in range(len(levels)):
        for j in range(levels.shape[1]):
            error = levels[t, j] - expected[t, j]
            if error == error:
                # What is two turns off is a logger code, and no angle.
                far = abs(error) > 2 * turn[t, j]
                turns = 0.0 if far or not error else turn[t, j] * np.rint(error / turn[t, j])
                nearest[t, j] += turns + min(max(error - turns, -below[t, j]), above[t, j])
    return nearest
