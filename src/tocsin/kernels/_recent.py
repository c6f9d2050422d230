"""Summaries of the rows that lead up to each step. NaN is a missing value throughout."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel

TICKS = 2.0**40


@kernel
def seasonal_medians(values: Floats, first: int, period: int, cycles: int) -> tuple[Floats, Ints]:
    """From row `first` on, the median of the same phase in earlier cycles, and how many had it."""
    n, width = values.shape
    medians = np.empty((n - first, width))
    counts = np.empty((n - first, width), dtype=np.int64)
    ordered = np.empty(cycles)
    for t in range(first, n):
        for j in range(width):
            count = 0
            for cycle in range(1, min(cycles, t // period) + 1):
                x = values[t - cycle * period, j]
                if x == x:
                    place = count
                    while place and ordered[place - 1] > x:
                        ordered[place] = ordered[place - 1]
                        place -= 1
                    ordered[place] = x
                    count += 1
            counts[t - first, j] = count
            medians[t - first, j] = (
                (ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else np.nan
            )
    return medians, counts


@kernel
def running_totals(values: Floats, centre: Floats, limit: Floats) -> tuple[Ints, Ints]:
    """Totals and counts of the known values before each row, less `centre`, clipped at `limit`.

    Totals are whole numbers of `limit / TICKS`, so the difference of two is exact and does not
    depend on where the batch began.
    """
    n, width = values.shape
    totals = np.zeros((n + 1, width), dtype=np.int64)
    counts = np.zeros((n + 1, width), dtype=np.int64)
    for t in range(n):
        for j in range(width):
            share = (values[t, j] - centre[j]) / limit[j]
            known = share == share
            ticks = int(min(max(share, -1.0), 1.0) * TICKS) if known else 0
            totals[t + 1, j] = totals[t, j] + ticks
            counts[t + 1, j] = counts[t, j] + known
    return totals, counts


@kernel
def strongest_means(
    values: Floats, first: int, centre: Floats, limit: Floats, spans: Ints, spreads: Floats
) -> tuple[Floats, Ints]:
    """From row `first` on, the mean over `spans` that is most spreads from `centre`, and its span.

    The first span is the row itself, unclipped. So that a longer mean fades soon after its cause
    ends, it counts for at most twice the mean of its last quarter, and at most two spreads more
    than the mean over the second span. Missing rows widen its spread.
    """
    n, width = values.shape
    totals, counts = running_totals(values, centre, limit)
    strongest = np.zeros((n - first, width))
    spanned = np.ones((n - first, width), dtype=np.int64)
    for t in range(first, n):
        for j in range(width):
            best = (values[t, j] - centre[j]) / spreads[0, j]
            if np.isnan(best):
                continue
            tick = limit[j] / TICKS
            lately = tick * (totals[t + 1, j] - totals[max(0, t + 1 - spans[1]), j]) / spans[1]
            low, high = min(lately - 2 * spreads[1, j], 0.0), max(lately + 2 * spreads[1, j], 0.0)
            for k in range(1, len(spans)):
                span, quarter = spans[k], (spans[k] + 3) // 4
                start, late = max(0, t + 1 - span), max(0, t + 1 - quarter)
                mean = (totals[t + 1, j] - totals[start, j]) / span
                recent = 2 * (totals[t + 1, j] - totals[late, j]) / quarter
                mean = tick * min(max(mean, min(recent, 0.0)), max(recent, 0.0))
                mean, spread = min(max(mean, low), high), spreads[k, j]
                missing = span - counts[t + 1, j] + counts[start, j]
                if missing > 0:
                    spread = np.hypot(spread, spreads[0, j] * missing / span)
                if abs(mean) > abs(best) * spread:
                    best, spanned[t - first, j] = mean / spread, span
            strongest[t - first, j] = best
    return strongest, spanned


@kernel
def held_for(values: Floats, first: int, memory: int) -> Ints:
    """From row `first` on, how many readings in a row had this value, within `memory` rows."""
    n, width = values.shape
    held = np.zeros((n - first, width), dtype=np.int64)
    counts = np.zeros(n + 1, dtype=np.int64)
    for j in range(width):
        last, since = np.nan, 0
        for t in range(n):
            x = values[t, j]
            counts[t + 1] = counts[t] + (x == x)
            if x == x:
                last, since = x, since if x == last else t
                if t >= first:
                    held[t - first, j] = counts[t + 1] - counts[max(since, t + 1 - memory)]
    return held
