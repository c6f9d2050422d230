"""In each column of one machine, the run of rows that is furthest beyond its usual peaks."""

from typing import NamedTuple

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.diagnosis._outlook import Outlook, quantile, running_means

_SPANS = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)
# The usual peak of Gaussian noise, in standard deviations.
_SPREADS_IN_A_PEAK = 2.0
# However steady a column is, a change that is small beside its level ranks low.
_OF_LEVEL = 0.001
# A flat column has no peaks. It is given this share of its level, or of its change.
_FLAT_OF_LEVEL, _FLAT_OF_CHANGE = 0.003, 1 / 15
# A departure of this many rows counts half.
_BRIEF = 2.0
# The weight of the reference's highest peak beside its usual one, for columns that often spike.
_HIGHEST = 0.25


class Scan(NamedTuple):
    """For each column: the run's first row and length, its mean `shift`, and its size in spreads.

    `peaks` is how many usual peaks the column reached, and `bar` how many noise could reach.
    `peak` is the usual peak of a single row.
    """

    start: Ints
    span: Ints
    shift: Floats
    size: Floats
    peaks: Floats
    bar: Floats
    peak: Floats


def scan(outlook: Outlook, known: int, first: int, resolution: Floats, series: int) -> Scan:
    """Of the rows from `first` on. `series` is how many columns are scanned in all.

    The start may be late, so the rows from `known` on count too, but no further than later ones go.
    """
    later = outlook.beyond[first:]
    low, high = (side.reduce(later, initial=0) for side in (np.fmin, np.fmax))
    beyond, history = outlook.beyond[known:].clip(low, high), len(outlook.errors)
    level, peak = np.abs(outlook.expected[first - 1]), outlook.usual_peak()
    if_flat = np.maximum(_FLAT_OF_LEVEL * level, _FLAT_OF_CHANGE * np.maximum(high, -low))
    peak = np.fmax(np.where(peak > 1e-9 * level, peak, if_flat), resolution / 2)
    independent = _independent_share(outlook.errors)

    spans = np.array([span for span in _SPANS if span <= min(len(beyond), max(3, history // 3))])
    means = [np.nan_to_num(running_means(beyond, span)) for span in spans]
    every, rows = np.arange(len(peak)), spans[:, None]
    starts = np.array([np.abs(mean).argmax(axis=0) for mean in means])
    shifts = np.array([mean[at, every] for mean, at in zip(means, starts, strict=True)])
    blocks = np.stack([outlook.peaks(span) for span in spans], axis=1)
    # A short reference shows too little of how far a mean can wander.
    usual = np.fmax(quantile(blocks, Outlook.USUAL), peak / np.sqrt(1 + (rows - 1) * independent))
    spiky = usual * np.fmax(np.fmax.reduce(blocks) / usual, 1) ** _HIGHEST
    sizes = (
        _SPREADS_IN_A_PEAK * np.abs(shifts) / (spiky + _OF_LEVEL * level) * rows / (rows + _BRIEF)
    )
    peaks = (np.abs(shifts) / usual * rows / (rows + _BRIEF / 4)).max(axis=0)
    # Fitted on generated noise. It reaches further among more columns, and after fewer rows.
    bar = 1.8 + 0.15 * np.log(series) + 35 / (history * np.sqrt(independent)).clip(8)
    best = sizes.argmax(axis=0), every
    return Scan(known + starts[best], spans[best[0]], shifts[best], sizes[best], peaks, bar, peak)


def _independent_share(errors: Floats) -> Floats:
    """What a row adds to a mean, from its correlation with the last. Medians ignore a fault."""
    spread = quantile(np.abs(errors - quantile(errors, 0.5)), 0.6)
    step = quantile(np.abs(np.diff(errors, axis=0)), 0.6)
    apart = (
        np.divide(step, spread, np.full(len(step), 2.0), where=(spread > 0) & (step > 0)) ** 2 / 2
    )
    return (apart / (2 - apart.clip(max=1))).clip(0.02, 1)
