"""Each number by itself: the scale that fits it, its usual range and its sign."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from tocsin._types import Bools, Floats
from tocsin.detectors.base import Scaling
from tocsin.kernels import BINS
from tocsin.registry import part

# At most this share of a column may have the other sign, or be zero on a logarithmic scale.
_STRAY_SHARE = 0.005
STEPS = 200
_RARE_SHARE = 0.03
_LEAST_ROWS = 5
_NEVER_SEEN = 15.0  # The further surprise of a sign, or a place in a gap, that no row has.
_DEEP = 5.0  # In a gap's units, which are about the deviations of its modes.
_LINEAR_UNIT = 1e4  # In deviations. So far below its unit, asinh is a straight line.


@part("cell_numbers")
@dataclass(frozen=True)
class Numbers:
    """`scaling` is asinh: a logarithm for a skewed amount, and otherwise linear but in the tails.

    On that scale are even `quantiles`. `edges` part the bins, `lows` and `highs` bound the usual
    range, `widths` are the units of distance from it, and `resolutions` are the least spreads that
    make sense. A value against its column's `signs` has the surprise `sign_surprises`. The rows of
    `gaps` are the start and end of the stretch between two modes and a unit for each, or NaN. A
    value deep inside it has the surprise `gap_surprises`.
    """

    scaling: Scaling
    quantiles: Floats
    edges: Floats
    lows: Floats
    highs: Floats
    widths: Floats
    resolutions: Floats
    signs: Floats
    sign_surprises: Floats
    gaps: Floats
    gap_surprises: Floats

    @classmethod
    def learn(cls, values: Floats, levels: Floats) -> Self:
        standard = Scaling.learn(values)
        scaling = fitting_scaling(values, standard)
        points = scaling.apply(values, np.nan)
        edges, ranges = np.full((values.shape[1], BINS), np.inf), np.zeros((4, values.shape[1]))
        for at, column in enumerate(_sorted_columns(points)):
            own = _edges(column)
            edges[at, : len(own)], ranges[:, at] = own, _range_and_resolution(column)
        lows, highs, widths, resolutions = ranges
        quantiles, (signs, surprises) = even_quantiles(points.T), _signs(values, standard)
        gaps = _gaps(quantiles, resolutions)
        for own in levels.T:  # What is usual for a level is usual, however small the level.
            groups = pd.DataFrame(points).groupby(own)
            medians = groups.median().where(groups.count() >= _LEAST_ROWS)
            lows = np.fmin(lows, medians.min().to_numpy())
            highs = np.fmax(highs, medians.max().to_numpy())
            gaps[:, ((medians > gaps[0]) & (medians < gaps[1])).any().to_numpy()] = np.nan
        return cls(
            scaling, quantiles, edges, lows, highs, widths, resolutions, signs, surprises, gaps,
            _stray_surprises(points, _depths(points, gaps) > _DEEP),
        )  # fmt: skip

    @property
    def medians(self) -> Floats:
        return self.quantiles[:, STEPS // 2]

    def distances(self, points: Floats) -> Floats:
        """How far outside the usual range, or inside the gap between two modes."""
        outside = np.maximum(np.maximum(self.lows - points, points - self.highs), 0) / self.widths
        return np.fmax(outside, self.depths(points))

    def depths(self, points: Floats) -> Floats:
        return _depths(points, self.gaps)

    def in_gap(self, points: Floats) -> Bools:
        return self.depths(points) > _DEEP

    def wrong_sign(self, values: Floats) -> Bools:
        return np.sign(values) * self.signs < 0


def fitting_scaling(values: Floats, standard: Scaling) -> Scaling:
    origins, units = standard.centre.copy(), standard.spread.copy()
    for at, column in enumerate(_sorted_columns(values)):
        if not units[at]:
            continue
        sizes = np.sort(np.abs(column))
        low, median, high = _quantiles(sizes, 0.05, 0.5, 0.95)
        skewed = high - median > 1.5 * (median - low) and high / 2 > low
        if skewed if _one_sign(column) else high / 5 > median:
            origins[at], units[at] = 0.0, _symmetrising_unit(sizes, _log_unit(column))
        else:
            low, median, high = _quantiles(column, _STRAY_SHARE, 0.5, 1 - _STRAY_SHARE)
            deviation = np.abs(column.clip(low, high) / units[at] - median / units[at]).mean()
            origins[at], units[at] = median, units[at] * (3 * deviation or 1.0)
    return replace(standard, centre=origins, spread=units, soft=True)


def amounts_scaling(values: Floats) -> Scaling | None:
    """Logarithms of the positive amounts that are strongly skewed, and the other columns linear."""
    standard, amounts = Scaling.learn(values), []
    for column in _sorted_columns(values):
        low, median, high = _quantiles(column, _STRAY_SHARE, 0.5, 0.95)
        amounts.append(low > 0 and high / 4 > median and len(np.unique(column)) > BINS)
    if not any(amounts):
        return None
    fitting = fitting_scaling(values, standard)
    units = np.where(amounts, fitting.spread, standard.spread * _LINEAR_UNIT)
    return replace(fitting, centre=np.where(amounts, fitting.centre, standard.centre), spread=units)


def log_scaling(values: Floats, standard: Scaling) -> Scaling | None:
    """Logarithms wherever they differ from a line, which turns products into sums."""
    origins, units = standard.centre.copy(), standard.spread * _LINEAR_UNIT
    logged = False
    for at, column in enumerate(_sorted_columns(values)):
        low, high = _quantiles(np.sort(np.abs(column)), 0.01, 0.99)
        if units[at] and _one_sign(column) and high / 1.5 > low:
            origins[at], units[at], logged = 0.0, _log_unit(column), True
    return replace(standard, centre=origins, spread=units, soft=True) if logged else None


def _log_unit(ordered: Floats) -> float:
    """Where asinh turns from a line into a logarithm: below all values, unless some are zero."""
    sizes = np.sort(np.abs(ordered[ordered != 0]))
    if not _one_sign(ordered):
        return _quantiles(sizes, 0.25)[0]
    return _quantiles(sizes, 0.01)[0] / (50 if np.mean(ordered == 0) <= _STRAY_SHARE else 1)


def _symmetrising_unit(sizes: Floats, least: float) -> float:
    """A plain logarithm would give waiting times a long low tail. A larger unit shortens it."""
    low, median, high = np.array(_quantiles(sizes, 0.02, 0.5, 0.98)) / least
    for factor in 2.0 ** np.arange(60):
        below, above = np.diff(np.arcsinh(np.array([low, median, high]) / factor))
        if below <= 1.25 * above:
            break
    return least * factor


def _one_sign(ordered: Floats) -> bool:
    below, above = ordered.searchsorted(0), len(ordered) - ordered.searchsorted(0, "right")
    return bool(min(below, above) / len(ordered) <= _STRAY_SHARE)


def _signs(values: Floats, standard: Scaling) -> tuple[Floats, Floats]:
    """Zero is a bound where a normal law would have put many more values beyond it than lie there.

    Where it would have put none there, the other sign is far out in any case.
    """
    signs, counts = np.sign(standard.centre), (~np.isnan(values)).sum(axis=0)
    wrong = values * signs < 0
    strays = wrong.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = counts * ndtr(-np.abs(standard.centre) / standard.spread)
    bounded = (strays <= _STRAY_SHARE * counts) & (expected > 4 * (strays + 1))
    return signs * bounded, _stray_surprises(values, wrong)


def _stray_surprises(values: Floats, stray: Bools) -> Floats:
    """The surprise of a value that lies where only the `stray` training values do."""
    counts, strays = (~np.isnan(values)).sum(axis=0), stray.sum(axis=0)
    return 2 * np.log(np.maximum(counts, 1) / (1 + strays)) + _NEVER_SEEN * (strays == 0)


def even_quantiles(rows: Floats) -> Floats:
    """Each row's least value and `STEPS` more up to its greatest, without NaN."""
    places = np.outer(np.maximum((~np.isnan(rows)).sum(axis=1) - 1, 0), np.arange(STEPS + 1))
    places = (places + STEPS // 2) // STEPS
    return np.nan_to_num(np.take_along_axis(np.sort(rows, axis=1), places, axis=1))


def _gaps(quantiles: Floats, resolutions: Floats) -> Floats:
    """The widest step between inner quantiles, if it is wider than both modes beside it."""
    margin, columns = STEPS // 20, np.arange(len(quantiles))
    at = margin + np.diff(quantiles[:, margin:-margin]).round(6).argmax(axis=1)
    starts, ends = quantiles[columns, at], quantiles[columns, at + 1]
    widths = np.array([starts - quantiles[:, margin // 2], quantiles[:, -margin // 2] - ends])
    units = np.maximum(widths / 5, 2 * resolutions)
    return np.where(ends - starts > 8 * units.max(axis=0), [starts, ends, *units], np.nan)


def _depths(points: Floats, gaps: Floats) -> Floats:
    """How far inside the gap. It is negative outside, and NaN where there is none."""
    with np.errstate(over="ignore"):
        return np.minimum((points - gaps[0]) / gaps[2], (gaps[1] - points) / gaps[3])


def _edges(ordered: Floats) -> Floats:
    """Halfway between neighbouring values: all of them, or those at even quantiles."""
    distinct = np.unique(ordered)
    if len(distinct) > BINS:
        below = np.unique(distinct.searchsorted(ordered[len(ordered) * np.arange(1, BINS) // BINS]))
    else:
        below = np.arange(len(distinct))
    below = below[below + 1 < len(distinct)]
    return (distinct[below] + distinct[below + 1]) / 2


def _range_and_resolution(ordered: Floats) -> tuple[float, float, float, float]:
    """Values that tie with the median are left out, or a column of mostly zeros would have none."""
    median = _quantiles(ordered, 0.5)[0]
    others = ordered[ordered != median]
    if len(others) < _LEAST_ROWS:
        return median, median, 0.2, 0.01
    trimmed = max(0.01, min(0.1, 2 / len(others)))
    low, high = _quantiles(others, trimmed, 1 - trimmed)
    low, high = min(low, median), max(high, median)
    steps = np.diff(np.unique(ordered.clip(low, high)))
    resolution = max(0.3 * np.median(steps), 5e-4 * (high - low))
    if len(others) < _RARE_SHARE * len(ordered):  # Such a value is rare, but no more than that.
        resolution = 2 * np.median(np.abs(others - median))
    return low, high, (high - low) / 5, resolution


def _sorted_columns(values: Floats) -> list[Floats]:
    """Without NaN. A column that has nothing else counts as a zero."""
    known = (column[~np.isnan(column)] for column in np.sort(values.T, axis=1))
    return [column if len(column) else np.zeros(1) for column in known]


def _quantiles(ordered: Floats, *shares: float) -> list[float]:
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
