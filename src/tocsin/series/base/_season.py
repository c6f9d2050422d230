"""The period of a causal detector, and what earlier cycles say about the present one."""

import numpy as np

from tocsin._checks import require_count
from tocsin._feedback import notice
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.kernels import TICKS, running_totals, seasonal_medians
from tocsin.series.base._period import find_period, learnable
from tocsin.series.base._stretches import MOST_CELLS

CYCLES = 5
# A stream keeps several cycles and reads them at every step.
_LONGEST = 4_096
_FARTHEST = 1e3


def choose_period(period: int | str | None, rows: Rows) -> int | None:
    """The period in rows: as given, found in the data for "auto", or None for no cycle."""
    if period is None:
        return None
    if period != "auto":
        require_count("period", period, least=2)
        return int(period)
    found = find_period(learnable(rows))
    if found is None:
        notice("No period was found, so each row is judged without regard to a cycle.")
    elif found > min(_LONGEST, MOST_CELLS // rows.width):
        notice(
            f"The series repeats every {found:,} rows, too many for a stream to keep, so that "
            f"cycle counts as slow movement. Set period={found} to use it all the same."
        )
        return None
    return found


def seasonal_swing(levels: Floats, first: int, period: int) -> tuple[Floats, Ints]:
    """From row `first` on, how far earlier cycles were from their own mean at this phase.

    It is a median over cycles, which one strange cycle does not move, and NaN until two cycles
    have passed. Also returns how many cycles it rests on.
    """
    start, width = max(0, first - period + 1), levels.shape[1]
    medians, cycles = seasonal_medians(levels, start, period, CYCLES)
    totals, counts = running_totals(medians, np.zeros(width), np.full(width, _FARTHEST))
    ends = np.arange(first - start, len(medians)) + 1
    begins = np.maximum(ends - period, 0)
    mean = (totals[ends] - totals[begins]) * (_FARTHEST / TICKS / period)
    whole = counts[ends] - counts[begins] == period
    return np.where(whole, medians[first - start :] - mean, np.nan), cycles[first - start :]


def widening(cycles: Ints) -> Floats:
    """How much less sure a forecast is for resting on fewer cycles than usual."""
    return np.sqrt((1 + 1 / np.maximum(cycles, 1)) / (1 + 1 / CYCLES))
