"""Tell from a column's readings what kind of quantity it is. NaN is a missing value throughout."""

import re

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.series.base._steadiness import known_mean

_FEWEST_STEPS = 20
# A counter may fall in this share of its rows, each time to under half of what it had reached.
_MOST_RESETS = 0.02
# Where the scale may turn from linear to logarithmic, in medians of the sensor.
_KNEES = (0.01, 0.3, 1.0, 3.0)
# A logarithm must raise the likelihood of the changes by this much per row.
_LEAST_GAIN = 0.03

# What loggers write for "no reading": nines, or the end of an integer's range.
_CODE = re.compile(r"-?\d?9{3,}(\.9+)?|-99(\.9+)?|-?3276[78]|6553[45]|-?214748364[78]|4294967295")
_ANGLE = re.compile(r"\b(wind ?dir\w*|direction|heading|azimuth|yaw|wdir|wd)\b")
_SHARE = re.compile(r"%|percent|humid|utili[sz]|\b(pct|ratio|share|fraction|util|rh|soc)\b")


def logger_codes(values: Floats) -> Bools:
    """Marks the cells that hold no measurement, such as −9999 among temperatures.

    Two of three signs make a code: it is farther from the other values than they are from each
    other, it looks like one, or it is the only negative value. Being a thousand times as far does.
    """
    codes = np.zeros(values.shape, dtype=bool)
    for column, marks in zip(values.T, codes.T, strict=True):
        distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        for _ in range(4):
            if (end := _code_among(distinct, counts)) is None:
                break
            marks |= column == distinct[end]
            distinct, counts = np.delete(distinct, end), np.delete(counts, end)
    return codes


def _code_among(distinct: Floats, counts: Ints) -> int | None:
    """The end of these sorted values that is a logger code, if either is."""
    if len(distinct) < 3:
        return None
    # There may be a second code, so the ordinary range leaves out the extremes if it can.
    many = len(distinct) > _FEWEST_STEPS
    for end, others in ((0, distinct[1:]), (-1, distinct[:-1])):
        ordinary, value = others[3:-3] if many else others, distinct[end]
        gap, width = abs(value / 2 - ordinary[end] / 2), ordinary[-1] / 2 - ordinary[0] / 2
        coded, negative = bool(_CODE.fullmatch(f"{value:.10g}")), value < 0 <= others[0]
        rare = many and 10 * counts[end] < counts.sum()
        signs = int(gap > width) + coded + (negative and (rare or coded))
        if signs > 1 or (rare and gap / 1_000 > width):
            return end
    return None


def counts_up(column: Floats) -> bool:
    """Whether a column is a running total: it often rises, and falls only to start again."""
    rises, reached = np.diff(column), column[1:]
    known = np.isfinite(rises)
    rises, reached = rises[known], reached[known]
    falls, climbs = rises < 0, rises > 0
    if climbs.sum() < _FEWEST_STEPS or falls.sum() > min(
        _MOST_RESETS * len(rises), climbs.sum() / 10
    ):
        return False
    if falls.any():
        return bool(reached.min() >= 0 and (reached[falls] < -rises[falls]).mean() > 0.5)
    # Noise about a rising line makes each rise undo half the last one. A total's rises do not.
    excess = rises / rises.max() - np.mean(rises / rises.max())
    return bool(excess[1:] @ excess[:-1] >= -0.25 * (excess @ excess) - 1e-12)


def counts_things(column: Floats) -> bool:
    """Whether a column holds whole numbers from 0 up."""
    readings = column[np.isfinite(column)]
    return bool(len(readings) and readings.min() >= 0 and (readings % 1 == 0).all())


def counts_behind(values: Floats) -> Ints:
    """For a ratio or a mean, the column that counts what it was taken over. Otherwise −1.

    Such a sensor keeps its level when the count is low, but grows far noisier.
    """
    found, best = np.full(values.shape[1], -1), np.full(values.shape[1], 4.0)
    noise = np.abs(np.diff(values, axis=0))
    if len(noise) < 5 * _FEWEST_STEPS:
        return found
    noise = np.minimum(noise, np.quantile(np.nan_to_num(noise), 0.99, axis=0)) ** 2
    for count in np.flatnonzero(list(map(counts_things, values.T)))[:32]:
        sizes = np.minimum(values[1:, count], values[:-1, count])
        low, high = np.quantile(np.nan_to_num(sizes), [0.25, 0.75])
        if high + 1 > 3 * (low + 1):
            few, many = sizes <= low, sizes >= high
            ratio = known_mean(noise[few]) / (known_mean(noise[many]) + 1e-300)
            moved = known_mean(values[1:][few]) - known_mean(values[1:][many])
            better = (ratio > best) & (ratio < 1e6) & (moved**2 < known_mean(noise[few]) / 4)
            found[better], best[better] = count, ratio[better]
    return found


def full_turn(column: Floats, name: str) -> float:
    """360 or 2π for an angle, and otherwise 0.

    An angle is named as one, or is seen to leave one end of its range and come in at the other.
    """
    readings = column[np.isfinite(column)]
    if len(np.unique(readings)) < 8:
        return 0.0
    low, high, named = readings.min(), readings.max(), _ANGLE.search(_words(name))
    for turn in (2 * np.pi, 360.0):
        start = -turn / 2 if low < 0 else 0.0
        if low < start - turn / 1_000 or high > start + turn * 1.001:
            continue
        jumps = np.abs(np.diff(readings)) / turn
        wraps, halfway = (jumps > 0.9).sum(), (np.abs(jumps - 0.5) < 0.05).sum()
        # A load that switches between nothing and about 360 also jumps, but always from 0.
        moving = np.mean(readings == low) < 0.2 and high - low > 0.98 * turn
        if moving and wraps > 2 + 2 * halfway:
            return turn
    return 360.0 if named and low >= -180 and 2 * np.pi < high - low <= 360 >= high else 0.0


def possible_range(column: Floats, name: str) -> tuple[float, float]:
    """What was never negative is taken to end at 0, and a share at 1 or 100."""
    readings = column[np.isfinite(column)]
    if not len(readings) or readings.min() < 0:
        return -np.inf, np.inf
    high, varies = readings.max(), readings.min() < readings.max()
    for whole in (1.0, 100.0):
        if high <= whole and ((varies and high > 0.95 * whole) or _SHARE.search(_words(name))):
            return 0.0, whole
    return 0.0, np.inf


def best_knee(column: Floats) -> float:
    """The knee that makes a sensor's changes likeliest (Box and Cox 1964), or 0 for none."""
    pairs = np.column_stack([column[:-1], column[1:]])
    pairs = pairs[(pairs > 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    if len(pairs) < _FEWEST_STEPS or (column < 0).mean() > 0.001:
        return 0.0
    pairs = pairs[:: 1 + len(pairs) // 2_000]
    median = float(np.median(pairs))
    pairs = pairs / median

    def misfit(bent: Floats, slopes: Floats) -> float:
        changes = np.sort(np.abs(bent[:, 1] - bent[:, 0]))
        typical = np.minimum(changes, changes[int(0.98 * len(changes))]).mean()
        return float(np.log(typical + 1e-300) - np.log(slopes).mean())

    # Where zeros are common, they must not lie far from the smallest other values.
    least = np.quantile(pairs, 0.05) if (column == 0).mean() > 0.01 else 0.0
    knees = np.maximum(_KNEES, least)
    misfits = [misfit(np.arcsinh(pairs / knee), 1 / np.hypot(pairs, knee)) for knee in knees]
    gain = misfit(pairs, np.ones(1)) - min(misfits)
    return median * float(knees[np.argmin(misfits)]) if gain > _LEAST_GAIN + 3 / len(pairs) else 0.0


def _words(name: str) -> str:
    return name.lower().replace("_", " ")
