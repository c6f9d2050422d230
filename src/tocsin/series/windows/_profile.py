"""The matrix profile of one series (Yeh et al. 2016)."""

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_between, require_count
from tocsin._feedback import notice, progress
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.kernels import self_join, thread_limit, window_moments, windows_of
from tocsin.series.base import bridged, whole_windows

_FLOOR_SHARE = 0.01
_LEAST_FLOOR = 1e-100
_SLOW_PAIRS = 2e10


def matrix_profile(
    values: ArrayLike, window: int, *, noise_floor: float | None = None, n_jobs: int | None = None
) -> Floats:
    """The z-normalised distance from each window to the most similar other window.

    Entry i is for `values[i : i + window]`, and no neighbour starts within ⌈window / 4⌉ of it. It
    is NaN if the window holds a missing or infinite value, or has no neighbour. The result is
    exact, so the time grows with the square of the length.

    Parameters:
        values: One series.
        window: Its length in rows, at least 2.
        noise_floor: A window is divided by its standard deviation or by this, whichever is more,
            so the noise on a flat stretch is not blown up into a shape. None is a hundredth of the
            upper quartile of the windows' deviations.
        n_jobs: Threads. None is every core.

    >>> wave = np.sin(np.arange(400) * np.pi / 10)
    >>> wave[300] += 2
    >>> np.flatnonzero(matrix_profile(wave, 20) > 0.01)[[0, -1]]
    array([281, 300])
    """
    series = _one_series(values)
    require_count("window", window, least=2)
    window, known = int(window), np.isfinite(series)
    if window > len(series):
        raise TocsinError(f"A window of {window:,} is longer than the series of {len(series):,}.")
    if noise_floor is not None and noise_floor != 0:
        require_between("noise_floor", noise_floor, 0)
    whole, radius = whole_windows(known, window), -(-window // 4)
    if not whole.any():
        return np.full(len(whole), np.nan)
    pairs = max(0, len(whole) - radius) * (len(whole) - radius - 1) / 2
    warn_if_slow(pairs, len(series))

    # A power of two changes no digit, and keeps the squares of any units in range.
    exponent = np.frexp(np.abs(series[known]).max())[1]
    series = bridged(np.ldexp(series, -exponent), known)
    if noise_floor is None:
        floor = _FLOOR_SHARE * typical_deviation(window_moments(series, window)[1][whole])
    else:
        floor = float(np.ldexp(noise_floor, -exponent))
    windows = windows_of(series, window, max(floor, _LEAST_FLOOR), whole)
    with thread_limit(n_jobs), progress("Comparing windows", pairs) as advance:
        return self_join(windows, radius, advance)


def typical_deviation(spreads: Floats) -> float:
    """The upper quartile among the windows that move at all."""
    moving = spreads[spreads > 0]
    return float(np.quantile(moving, 0.75, method="lower")) if len(moving) else 0.0


def warn_if_slow(pairs: float, rows: int) -> None:
    if pairs > _SLOW_PAIRS:
        notice(
            f"A matrix profile compares every pair of windows in {rows:,} rows, so its time is "
            "quadratic: twice the rows take four times as long. The default detector and "
            "window_knn are linear."
        )


def _one_series(values: ArrayLike) -> Floats:
    try:
        series = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise TocsinError(f"A matrix profile needs numbers: {error}") from error
    if series.ndim != 1 and series.shape[1:] != (1,):
        raise TocsinError(
            f"matrix_profile takes one series; got shape {series.shape}. "
            "For several sensors, use the detector MatrixProfile."
        )
    return series.ravel()
