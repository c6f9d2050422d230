"""Find the lag at which a series repeats itself.

Each octave of lags is searched on its own, in the series less a moving mean of about that width.
Trends, random walks and autoregressive noise keep no correlation at such a lag, so a peak of the
autocorrelation that is past its sampling error (Bartlett 1946) and comes again is a period.
"""

from collections.abc import Iterator

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from tocsin._types import Floats
from tocsin.detectors.base import Rows

_MOST_ROWS = 2**15
_MOST_COLUMNS = 32
_LEAST_CYCLES = 3
_LEAST_SPIKES = 8
_LEAST_CORRELATION = 0.3
_LEAST_DEVIATIONS = 4.2
# A longer period replaces a shorter one if it repeats this much more of the variance.
_LEAST_GAIN = 0.3


def find_period(values: Floats) -> int | None:
    """The period of one column or of most periodic columns, in rows. None if nothing repeats.

    It needs three cycles, and more in noise. Missing values are allowed. Of a wide table it reads
    32 evenly spaced columns.
    """
    table = np.asarray(values, dtype=np.float64)
    table = table[:, None] if table.ndim == 1 else table
    columns = table.T[:: max(1, -(-table.shape[1] // _MOST_COLUMNS))]
    return commonest(np.array([period for period in map(column_period, columns) if period]))


def commonest(periods: Floats) -> int | None:
    """The period that most of these agree on, or the shortest of several such."""
    if not len(periods):
        return None
    periods = np.sort(periods)
    first, past = np.searchsorted(periods, [periods / 1.05, periods * 1.05])
    most = int((past - first).argmax())
    return round(float(np.median(periods[first[most] : past[most]])))


def learnable(rows: Rows) -> Floats:
    """The record from the first training step to the last, with NaN for the rows left out.

    A sparse sample of steps shows no period on its own, so it keeps the history between them.
    """
    assert rows.steps is not None
    first = int(rows.steps.min())
    span = rows.values[first : rows.steps.max() + 1]
    chosen = np.zeros(len(span), dtype=bool)
    chosen[rows.steps - first] = True
    return np.where(chosen[:, None], span, np.nan) if 0.5 < chosen.mean() < 1 else span


def column_period(column: Floats) -> float | None:
    """The period of one column, which need not be a whole number of rows."""
    known = np.isfinite(column)
    if known.sum() < 4 * _LEAST_CYCLES:
        return None
    column = column[known.argmax() : len(column) - known[::-1].argmax()]
    period = _search(_tamed(column[-_MOST_ROWS:]))
    if len(column) <= _MOST_ROWS or (period is not None and period < _MOST_ROWS / 16):
        return period
    # A long period shows only in the whole record, and there it needs no fine detail.
    stride = -(-len(column) // _MOST_ROWS)
    thinned = _search(_tamed(_block_means(column, stride)))
    return period if thinned is None or thinned * stride < _MOST_ROWS / 32 else thinned * stride


def _search(series: Floats) -> float | None:
    # Spikes are clipped first, lest a few hide the period, then kept, lest they be the period.
    for kept, cycles in ((0.98, _LEAST_CYCLES), (1.0, _LEAST_SPIKES)):
        limits = np.quantile(series, [(1 - kept) / 2, (1 + kept) / 2])
        tamed, best = _tamed(series.clip(*limits)), None
        for period in _candidates(tamed, kept, cycles):
            if best is None or _gain(tamed, best, period, kept) > _LEAST_GAIN:
                best = period
        if best is not None:
            return best
    return None


def _candidates(series: Floats, kept: float, cycles: int) -> Iterator[float]:
    """The lags at which the series repeats, shortest first, at most one for each octave."""
    shortest, longest = 2, len(series) // cycles
    while shortest <= longest:
        width = shortest * 3 // 2
        detrended = _detrended(series, width)
        # Narrow pulses at an uneven pace, such as heartbeats, line up only once they are blurred.
        for blur in sorted({max(1, shortest // 8), max(1, shortest // 3)}):
            blurred = _moving_mean(detrended, blur)
            correlation = _autocorrelation(blurred, kept, most_lag=5 * shortest + 16)
            lag = _first_high_peak(correlation, shortest, min(2 * shortest, longest))
            sharp = kept < 1 and blur <= max(1, shortest // 8)
            if lag and _repeats(correlation, lag, width, _LEAST_CORRELATION if sharp else 0.45):
                yield _refined(_autocorrelation(blurred, kept), lag)
                break
        shortest *= 2


def _first_high_peak(correlation: Floats, shortest: int, longest: int) -> int | None:
    lags = np.arange(shortest, min(longest, len(correlation) // 2 - 1) + 1)
    height = correlation[lags]
    peaks = lags[(height > correlation[lags - 1]) & (height >= correlation[lags + 1])]
    if not len(peaks):
        return None
    return int(peaks[np.argmax(correlation[peaks] > correlation[peaks].max() - 0.1)])


def _repeats(correlation: Floats, lag: int, width: int, least: float) -> bool:
    height = min(float(correlation[lag]), 1 - 1e-9)
    if height < least or correlation[:lag].min() > 0:
        return False
    # A damped oscillation, such as second-order noise, soon fades.
    later = lag * max(2, min(12, len(correlation) // 2) // lag)
    if correlation[later - lag // 4 : later + lag // 4 + 1].max() < 0.6 * height:
        return False
    # Rows that count as one: at worst about half the width, which a random walk comes to.
    memory = min(1 + 2 * float(np.sum(correlation[1:lag] ** 2)), 1 + 0.6 * width)
    independent = (len(correlation) - lag) / memory
    return bool(np.arctanh(height) * np.sqrt(max(independent - 1, 0)) > _LEAST_DEVIATIONS)


def _refined(correlation: Floats, lag: int) -> float:
    """The peak after k cycles places the period k times as precisely as the first does."""
    period, cycles, reach = float(lag), 2, max(1, lag // 4)
    while (centre := round(cycles * period)) + reach < 0.7 * len(correlation):
        peak = centre - reach + int(correlation[centre - reach : centre + reach + 1].argmax())
        if correlation[peak] < 0.6 * correlation[lag]:
            break
        period, cycles = peak / cycles, 2 * cycles
    return period


def _gain(series: Floats, shorter: float, longer: float, kept: float) -> float:
    """The share of the variance that repeats at the longer period but not at the shorter."""
    band = _moving_mean(_detrended(series, round(longer)), max(1, int(shorter / 4)))
    correlation = _autocorrelation(band, kept, most_lag=round(longer) + 2)
    multiples = shorter * np.arange(1, max(2, round(longer / shorter)))
    lags = np.arange(len(correlation))
    repeated = np.interp(multiples, lags, correlation).mean()
    return float(np.interp(longer, lags, correlation) - repeated)


def _autocorrelation(series: Floats, kept: float, most_lag: int | None = None) -> Floats:
    """Pearson's correlation of the overlapping parts at each lag, about the overall mean.

    Given `most_lag`, it is worked out only that far and in single precision, which is quicker.
    """
    series, n = _clipped(series - series.mean(), kept), len(series)
    lags = n if most_lag is None else min(n, most_lag + 1)
    size = next_fast_len(n + lags, real=True)
    spectrum = rfft(series if most_lag is None else series.astype(np.float32), size)
    products = irfft(spectrum.real**2 + spectrum.imag**2, size)[:lags]
    squares, correlation = series**2, np.zeros(n)
    head, tail = (
        squares.sum() - np.r_[0.0, np.cumsum(end[: lags - 1])] for end in (squares[::-1], squares)
    )
    # The floor keeps the rounding error left by a straight line from counting as a signal.
    correlation[:lags] = products / np.maximum(
        np.sqrt(abs(head * tail)), 1e-16 * n + 1e-3 * head[0]
    )
    return correlation


def _clipped(series: Floats, kept: float) -> Floats:
    rank = int(kept * (len(series) - 1))
    limit = float(np.partition(np.abs(series), rank)[rank])
    clipped = series.clip(-limit, limit) if limit > 1e-8 else series
    return clipped - clipped.mean()


def _tamed(column: Floats) -> Floats:
    """Within ±1 but for outliers, and with straight lines across the gaps."""
    known = np.flatnonzero(np.isfinite(column))
    if not len(known):
        return np.zeros(len(column))
    halves = column[known] / 2
    deviations = halves - np.quantile(halves, 0.5, method="lower")
    unit = np.quantile(np.abs(deviations), 0.999, method="lower") or np.abs(deviations).max() or 1.0
    return np.interp(np.arange(len(column)), known, deviations.clip(-unit, unit) / unit)


def _detrended(series: Floats, width: int) -> Floats:
    trend = _moving_mean(series, width | 1)
    return series[width // 2 : width // 2 + len(trend)] - trend


def _moving_mean(series: Floats, width: int) -> Floats:
    if width == 1:
        return series
    sums = np.r_[0.0, np.cumsum(series)]
    return (sums[width:] - sums[:-width]) / width


def _block_means(column: Floats, size: int) -> Floats:
    blocks = column[: len(column) // size * size].reshape(-1, size)
    known = np.isfinite(blocks)
    with np.errstate(invalid="ignore"):
        return np.sum(blocks / size, axis=1, where=known) / known.mean(axis=1)
