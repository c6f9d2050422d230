"""Missing rows: bridging them, and finding the windows that have none."""

import numpy as np

from tocsin._types import Bools, Floats


def bridged(series: Floats, known: Bools) -> Floats:
    """The series with straight lines across the rows that are not known."""
    if known.all():
        return series
    return np.interp(np.arange(len(series)), np.flatnonzero(known), series[known])


def bridged_columns(values: Floats) -> Floats:
    """Each column with straight lines across its NaNs, or 0 throughout if it has nothing else."""
    known = np.isfinite(values) | np.isnan(values).all(axis=0)
    return np.array(list(map(bridged, np.nan_to_num(values).T, known.T))).T


def whole_windows(known: Bools, window: int) -> Bools:
    """For each window in turn, whether its every row is known."""
    if known.all():
        return known[window - 1 :]
    holes = np.r_[0, np.cumsum(~known)]
    return holes[window:] == holes[:-window]
