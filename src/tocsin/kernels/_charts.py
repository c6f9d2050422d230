"""The loops of a control chart. NaN is a missing value throughout."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel

# Sums are whole numbers of this share of a chart's limit, and so do not depend on their start.
_TICKS = 2.0**40
# A mean has returned when it falls from the first of these shares of the limit to the second.
_AWAY, _BACK = 0.75 * _TICKS, 0.35 * _TICKS


@kernel
def strongest_means(
    values: Floats,
    first: int,
    centre: Floats,
    limit: Floats,
    spans: Ints,
    above: Floats,
    below: Floats,
) -> tuple[Floats, Ints]:
    """From row `first` on, the mean over `spans` that is most spreads from `centre`, and its span.

    The spreads are `above` or `below`, by the side that the mean is on. The first span is the row
    itself, unclipped. So that a longer mean fades soon after its cause ends, it counts for at most
    twice the mean of its last quarter, and at most two spreads more than the mean over the second
    span. The means drop all that came before a return from near the limit to near
    the centre. Missing rows widen a mean's spread.
    """
    n, width = values.shape
    count, short, pad = n - first, spans[1], 2 * spans.max()
    strongest, spanned = np.empty((count, width)), np.empty((count, width), dtype=np.int64)
    totals, knowns = np.zeros(pad + n, dtype=np.int64), np.zeros(pad + n, dtype=np.int64)
    ages, origins = np.empty(n, dtype=np.int64), np.empty(n, dtype=np.int64)
    best, chosen = np.empty(count), np.empty(count, dtype=np.int64)
    for j in range(width):
        tick, age, origin = limit[j] / _TICKS, pad, 0
        for t in range(n):
            error, at = values[t, j] - centre[j], pad + t
            ticks = int(min(max(error / tick, -_TICKS), _TICKS)) if error == error else 0
            totals[at], knowns[at] = totals[at - 1] + ticks, knowns[at - 1] + (error == error)
            now, before = (
                totals[at] - totals[at - short],
                totals[at - short] - totals[at - 2 * short],
            )
            age += 1
            if abs(before) > _AWAY * short and now * np.sign(before) < _BACK * short:
                age, origin = short, totals[at - short]
            ages[t], origins[t] = age, origin
            if t >= first:
                best[t - first] = max(error, 0.0) / above[0, j] + min(error, 0.0) / below[0, j]
                chosen[t - first] = 1
        at, rise, fall = pad + first, 2 * above[1, j], 2 * below[1, j]
        ends, lately, known = totals[at:], totals[at - short :], knowns[at:]
        age_of, origin_of = ages[first:], origins[first:]
        for k in range(1, len(spans)):
            span, quarter = spans[k], (spans[k] + 3) // 4
            starts, lates, knew = totals[at - span :], totals[at - quarter :], knowns[at - span :]
            up, down, row_up, row_down = above[k, j], below[k, j], above[0, j], below[0, j]
            # Choices without branches, so that this loop vectorises.
            for i in range(count):
                start, late, since = starts[i], lates[i], origin_of[i]
                mean = (ends[i] - (since if age_of[i] < span else start)) * (tick / span)
                recent = (ends[i] - (since if age_of[i] < quarter else late)) * (2 * tick / quarter)
                latest, rising = (ends[i] - lately[i]) * (tick / short), mean > 0
                cap = min(recent, latest + rise) if rising else min(-recent, fall - latest)
                missing = (row_up if rising else row_down) * (span - known[i] + knew[i]) / span
                spread = np.sqrt((up * up if rising else down * down) + missing * missing)
                size = min(abs(mean), cap) / spread
                stronger, old, old_span = size > abs(best[i]), best[i], chosen[i]
                best[i] = (size if rising else -size) if stronger else old
                chosen[i] = span if stronger else old_span
        for i in range(count):
            strongest[i, j], spanned[i, j] = best[i] if best[i] == best[i] else 0.0, chosen[i]
    return strongest, spanned


@kernel
def means_at(totals: Ints, counts: Ints, steps: Ints, span: int) -> Floats:
    """From running totals, the mean of the `span` rows up to each step. NaN unless most are known.

    A mean of fewer rows is scaled to vary as much as a full one.
    """
    means = np.empty((len(steps), totals.shape[1]))
    for i, step in enumerate(steps):
        start = max(0, step + 1 - span)
        for j in range(totals.shape[1]):
            known, total = (
                counts[step + 1, j] - counts[start, j],
                totals[step + 1, j] - totals[start, j],
            )
            means[i, j] = total / np.sqrt(span * known) if 2 * known > span else np.nan
    return means


@kernel
def block_peaks(values: Floats, centre: Floats, blocks: int) -> Floats:
    """How far each of so many blocks of rows goes above `centre`, then below it. At least 0."""
    n, width = values.shape
    peaks = np.zeros((2, blocks, width))
    for block in range(blocks):
        high, low = peaks[0, block], peaks[1, block]
        for t in range(block * n // blocks, (block + 1) * n // blocks):
            for j in range(width):
                error = values[t, j] - centre[j]
                high[j] = error if error > high[j] else high[j]
                low[j] = -error if -error > low[j] else low[j]
    return peaks


@kernel
def clipped_moments(values: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's mean, deviation and count of known values, once clipped to `low` and `high`."""
    n, width = values.shape
    mean, spread, count = np.zeros(width), np.zeros(width), np.zeros(width)
    for t in range(n):
        for j in range(width):
            known = values[t, j] == values[t, j]
            excess = min(max(values[t, j], low[j]), high[j]) - low[j] if known else 0.0
            mean[j] += excess
            spread[j] += excess * excess
            count[j] += known
    for j in range(width):
        excess = mean[j] / max(count[j], 1.0)
        spread[j] = np.sqrt(max(spread[j] / max(count[j], 1.0) - excess * excess, 0.0))
        mean[j] = low[j] + excess
    return mean, spread, count
