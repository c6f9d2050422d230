"""Look up a table of calendar effects."""

import numpy as np

from tocsin._types import Floats
from tocsin.kernels._compile import kernel

# Dates repeat after 400 years.
_CYCLE = 146_097


@kernel
def calendar_effects(table: Floats, lines: tuple[int, ...], positions: Floats) -> Floats:
    """The effects at `positions`, which count slots since 1970, or 0 where one is NaN.

    `lines` index the `table`: one for each day of the week from Monday, one to add on the last day
    of a month and one for the first. Between slots the effect is interpolated, unless a slot is a
    whole day.
    """
    _, slots, width = table.shape
    effects = np.zeros((len(positions), width))
    today, last, first = np.inf, 0.0, 0.0
    for t, position in enumerate(positions):
        if not abs(position) < 1e15:
            continue
        left = np.floor(position + 0.5) if slots == 1 else np.floor(position)
        share = 0.0 if slots == 1 else position - left
        for side in range(2):
            day, slot = divmod(int(left) + side, slots)
            if day != today:
                today, last, first = day, _starts_month(day + 1), _starts_month(day)
            weight, weekday = share if side else 1 - share, lines[(day + 3) % 7]
            for j in range(width):
                monthly = last * table[lines[7], slot, j] + first * table[lines[8], slot, j]
                effects[t, j] += weight * (table[weekday, slot, j] + monthly)
    return effects


@kernel
def _starts_month(day: int) -> float:
    """1 if this day since 1970 is the first of a month. Years count from March (Hinnant 2013)."""
    day = (day + 719_468) % _CYCLE
    year = (day - day // 1_460 + day // 36_524 - day // (_CYCLE - 1)) // 365
    day -= 365 * year + year // 4 - year // 100
    return 1.0 if day == (153 * ((5 * day + 2) // 153) + 2) // 5 else 0.0
