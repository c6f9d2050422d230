"""What a row should have been, judging by its cycle or the rows beside it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter, uniform_filter1d

from tocsin._types import Bools, Floats, Ints
from tocsin.series.base import bridged, known_median, whole_windows
from tocsin.series.hindsight._baseline import baseline
from tocsin.series.hindsight._robust import misfit, quantile, scattered

# NumPy convolves several times faster with at most 11 weights.
_MOST_NEIGHBOURS = 5
_MOST_FITTED = 1024
_ROWS_PER_WEIGHT = 12
# A cycle that changes with the season is read from this many cycles on each side.
_NEARBY_CYCLES = 7
_PULSE_ROWS = 20


def usual_cycle(series: Floats, period: float) -> Floats:
    """The typical value at each row's phase, about the local level. Zero if it helps little."""
    known = np.isfinite(series)
    level = uniform_filter1d(bridged(series, known), round(period))
    swing = series - baseline(level, 2 * max(round(period), 32))
    cycle = _folded(swing, period)
    cycle = cycle if misfit(swing - cycle) < 0.9 * misfit(swing) else np.zeros(len(series))
    if len(series) < 4 * _NEARBY_CYCLES * period:
        return cycle
    rest = series - cycle
    change = _nearby_cycle(rest - uniform_filter1d(bridged(rest, known), round(period)), period)
    return cycle + change if misfit(swing - cycle - change) < 0.9 * misfit(swing - cycle) else cycle


def _nearby_cycle(swing: Floats, period: float) -> Floats:
    """The median at each row's phase in the cycles around it, leaving out its own."""
    bins = int(period)
    cycle, phase = np.divmod(np.rint(np.arange(len(swing)) * (bins / period)).astype(int), bins)
    table = np.zeros((bins, cycle[-1] + 1))
    table[phase, cycle] = np.nan_to_num(swing)
    others = (np.arange(-_NEARBY_CYCLES, _NEARBY_CYCLES + 1) != 0)[None]
    return median_filter(table, footprint=others, mode="mirror")[phase, cycle]


def pulse_period(series: Floats) -> float:
    """The usual wait between narrow pulses at an uneven pace, such as heartbeats. Otherwise 0.

    Such pulses leave little autocorrelation.
    """
    if (known := np.isfinite(series)).sum() < _MOST_FITTED:
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        series = bridged(series, known)
        heights = np.nan_to_num(np.abs(series - uniform_filter1d(series, _PULSE_ROWS)))
    waits = np.diff(np.flatnonzero(heights > np.quantile(heights, 0.998) / 2))
    if len(waits := waits[waits > _PULSE_ROWS]) < _PULSE_ROWS:
        return 0.0
    low, usual, high = np.quantile(waits, [0.2, 0.5, 0.8])
    return float(usual) if 0 < high - low < usual / 3 and usual > 2 * _PULSE_ROWS else 0.0


def still_repeats(series: Floats, period: float) -> bool:
    """Whether changes over part of a cycle resemble those of the cycle before."""
    lag, part = round(period), max(1, round(period / 3))
    changes = series[part:] - series[:-part]
    return misfit(changes[lag:] - changes[:-lag]) < 1.25 * misfit(changes)


def _folded(swing: Floats, period: float) -> Floats:
    cycles = len(swing) / period
    # Cycles of a fractional period sample different phases, so many of them allow finer bins.
    bins = int(period * (1 if period.is_integer() else np.clip(cycles // 16, 1, 4)))
    cycle, phase = np.divmod(np.rint(np.arange(len(swing)) * (bins / period)).astype(int), bins)
    table = np.full((bins, cycle[-1] + 1), np.nan)
    table[phase, cycle] = swing
    medians = known_median(table, axis=1)
    return bridged(medians, np.isfinite(medians))[phase]


def interpolation_errors(series: Floats) -> Floats:
    """Each row less a linear guess from the rows on both sides. NaN near the ends and gaps.

    This is the likelihood-ratio statistic for a lone outlier in an autoregression (Fox 1972), and
    unlike a forecast error it peaks at the outlier itself.
    """
    known, errors = np.isfinite(series), np.full(len(series), np.nan)
    for reach in range(min(_MOST_NEIGHBOURS, len(series) // (2 * _ROWS_PER_WEIGHT)), 0, -1):
        whole = np.pad(whole_windows(known, 2 * reach + 1), reach)
        if whole.sum() >= max(known.sum() / 2, _ROWS_PER_WEIGHT * reach):
            break
    else:
        return errors
    series = bridged(series, known)
    weights, bias = _interpolator(series, np.flatnonzero(whole), reach)
    errors = np.where(whole, np.convolve(series, weights, "same") - bias, np.nan)
    # A spike also spoils the guesses beside it, so take its part out of their errors.
    sizes = np.fmax(np.abs(errors), 0.0)
    large = np.flatnonzero(sizes > 3 * quantile(sizes[whole], 0.9))
    around = large[:, None] + np.arange(-reach, reach + 1)
    peaks = sizes[large] == sizes[around].max(axis=1)
    weights[reach] = 0.0
    np.subtract.at(errors, around[peaks], errors[large[peaks], None] * weights)
    return errors


def _interpolator(series: Floats, steps: Ints, reach: int) -> tuple[Floats, float]:
    """A symmetric filter with 1 in the middle that sums to 0, so that a trend does not pass."""
    steps = steps[scattered(len(steps), _MOST_FITTED)]
    windows = sliding_window_view(series, 2 * reach + 1)[steps - reach]
    pairs = (windows[:, reach + 1 :] + windows[:, reach - 1 :: -1]) / 2
    inputs, target = pairs[:, 1:] - pairs[:, :1], windows[:, reach] - pairs[:, 0]
    extent = np.abs(np.c_[inputs, target]).max(axis=1)
    slopes, bias = _trimmed_fit(inputs, target, extent <= 3 * quantile(extent, 0.9))
    side = -np.r_[1 - slopes.sum(), slopes] / 2
    return np.r_[side[::-1], 1.0, side], bias


def _trimmed_fit(inputs: Floats, target: Floats, trusted: Bools) -> tuple[Floats, float]:
    """Least squares on the trusted rows, then twice more without those that it fits badly."""
    design, kept = np.c_[inputs, np.ones(len(inputs))], trusted
    for _ in range(3):
        chosen = design.T * kept
        weights = np.linalg.lstsq(chosen @ design, chosen @ target, rcond=1e-14)[0]
        sizes = np.abs(target - design @ weights)
        kept = trusted & (sizes <= 3.5 * quantile(sizes[trusted], 0.7) + 1e-12)
    return weights[:-1], float(weights[-1])
