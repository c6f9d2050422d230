"""How much a history says about where a signal will be later."""

import numpy as np

from tocsin._types import Floats, Ints

_BLOCKS = 32
# With this many looks, as much slow movement is still to come as has been seen.
_ENOUGH_LOOKS = 20
_MOST_UNSEEN = 50
_PER_FITTED = 0.5
# A normal law's reach in a history of modest length, in deviations.
_REACH = 3.5


def unseen_range(signal: Floats, fitted: Floats | float = 0.0) -> Floats:
    """For each column, the spread of the slow movement that the history was too short to show.

    It is next to nothing for a signal that has often returned to its mean. It is many times the
    range seen for a random walk or a trend, and in between for noise about a wandering mean.

    The errors of a regression on `fitted` wandering sensors look steadier than they are (Engle and
    Granger 1987), so their looks count for less.
    """
    deviations = signal - known_mean(signal)
    slow, looks = _slow_movement(deviations)
    looks /= 1 + _PER_FITTED * fitted
    share = np.minimum(slow**2 / (known_mean(deviations**2) + 1e-18), 1.0)
    # A few rows of plain noise often look like a walk, and must still show a gross fault.
    return (
        slow * share * np.minimum((_ENOUGH_LOOKS / looks) ** 2, min(_MOST_UNSEEN, len(signal) / 8))
    )


def _slow_movement(signal: Floats) -> tuple[Floats, Floats]:
    """The spread of the means of 32 consecutive blocks, and how many independent looks they give.

    Von Neumann's ratio (1941) gives their correlation r, hence 32 (1 − r) / (1 + r) looks: about
    32 for noise, 3 for a random walk of any length and 0.1 for a trend.
    """
    starts = np.linspace(0, len(signal), min(_BLOCKS, len(signal)), endpoint=False).astype(int)
    known = np.isfinite(signal)
    sums = np.add.reduceat(np.where(known, signal, 0.0), starts)
    counts = np.add.reduceat(known, starts)
    means = np.where(counts > 0, sums / counts.clip(1), np.nan)
    variance = known_mean((means - known_mean(means)) ** 2)
    ratio = (known_mean(np.diff(means, axis=0) ** 2) + 2e-18) / (variance + 1e-18)
    ratio = ratio.clip(1e-3, 3.0)
    return np.sqrt(variance), (counts > 0).sum(axis=0).clip(1) * ratio / (4 - ratio)


def known_mean(values: Floats) -> Floats:
    """The mean of each column's known values, or 0 if it has none."""
    known = values == values
    return np.where(known, values, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)


def tail_spread(errors: Floats) -> Floats:
    """Each column's root mean square, or more if a normal law would not cover its extremes.

    Otherwise one spiky sensor would use up the false alarms of all.
    """
    sizes = np.fmax(np.abs(errors), 0.0)
    rank = len(sizes) - 1 - len(sizes) // 2_000
    extreme = np.partition(sizes, rank, axis=0)[rank]
    return np.maximum(np.sqrt(known_mean(errors**2)), extreme / _REACH)


def known_median(values: Floats, axis: int = 0) -> Floats:
    """The median of the known values along an axis, or NaN. Far quicker than `np.nanmedian`."""
    ordered = np.sort(values, axis=axis)
    if not np.isnan(ordered.take(-1, axis)).any():
        size = ordered.shape[axis]
        return ordered.take((size - 1) // 2, axis) / 2 + ordered.take(size // 2, axis) / 2
    count = (ordered == ordered).sum(axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis) for at in ((count - 1) // 2, count // 2))
    return (low / 2 + high / 2).squeeze(axis)


def cell_means(values: Floats, cells: Ints, count: int) -> Floats:
    """For each of `count` cells, the mean of its rows' known values in each column, or NaN."""
    known = np.isfinite(values)
    sums = [np.bincount(cells, column, count) for column in np.where(known, values, 0.0).T]
    with np.errstate(invalid="ignore"):
        return np.divide(sums, [np.bincount(cells, column, count) for column in known.T]).T


def shrunk(effect: Floats, power: Floats, noise: Floats) -> Floats:
    """Nothing of an effect whose power is within the noise, and nearly all of one far above it."""
    share = (noise + 1e-18) / np.maximum(power, noise + 1e-18)
    return np.nan_to_num(effect * (1 - share**2))
