"""The values that flags, categories and small counts really take, to fill their gaps with.

An average, such as 0.4 for a flag, is a value that no normal row has, and would raise an alarm.
"""

import numpy as np

from tocsin._types import Bools, Floats, Ints

_MOST_LEVELS = 16
_FEWEST_ROWS_EACH = 5


def learn_levels(values: Floats, owners: Ints) -> Floats:
    """Down each column's features, its levels from the commonest, then NaN."""
    levels = np.full((_MOST_LEVELS, len(owners)), np.nan)
    for column in range(owners[-1] + 1):
        own = _features(owners, column)
        seen = values[~np.isnan(values[:, own.start]), own]
        # A rarity is far below 100, so this one number tells a category's levels apart.
        keys = seen[:, 0] + 100 * seen[:, 1:] @ np.arange(1, seen.shape[1])
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        if seen.shape[1] > 1 or len(counts) <= min(_MOST_LEVELS, len(seen) / _FEWEST_ROWS_EACH):
            common = firsts[np.lexsort((firsts, -counts))[:_MOST_LEVELS]]
            levels[: len(common), own] = seen[common]
    return levels


def nearest_levels(guesses: Floats, hidden: Bools, levels: Floats, owners: Ints) -> Floats:
    """`guesses`, with each hidden column that has levels moved to the nearest one."""
    moved = guesses.copy()
    for column in np.unique(owners[hidden.any(axis=0) & ~np.isnan(levels).all(axis=0)]):
        own = _features(owners, column)
        rows, known = hidden[:, own.start], levels[~np.isnan(levels[:, own.start]), own]
        offsets = np.abs(guesses[rows, None, own] - known)
        # A category is told by its indicators, which follow the rarity.
        distances = offsets[:, :, 1 if known.shape[1] > 1 else 0 :].sum(axis=2)
        moved[rows, own] = known[distances.argmin(axis=1)]
    return moved


def _features(owners: Ints, column: int) -> slice:
    return slice(*owners.searchsorted([column, column + 1]).tolist())
