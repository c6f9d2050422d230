"""The matrix profile as a detector: windows with no close match are discords (Yeh et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.kernels import Windows, join, window_moments, windows_of
from tocsin.registry import part
from tocsin.series.windows._base import training_shift
from tocsin.series.windows._profile import typical_deviation, warn_if_slow
from tocsin.series.windows._shapes import Match, ShapeDetector, Shapes

_FLOOR_SHARE = 0.1
_LEAST_FLOOR = 1e-6


class MatrixProfile(ShapeDetector):
    """The z-normalised distance from a window to the most similar training window.

    It sees shape alone, not level or size, and misses an anomaly that has a twin. It searches
    every training window, so fitting is quadratic in the rows and the model holds the history.
    The noise floor is a tenth of the upper quartile of the training windows' deviations.

    It follows Yeh et al. (2016).

    >>> wave = np.sin(np.arange(800) * np.pi / 10) + np.random.default_rng(0).normal(0, 0.05, 800)
    >>> wave[700:720] = np.abs(wave[700:720])  # a new shape, within the usual range
    >>> detector = MatrixProfile(window=20).fit(wave[:600, None])
    >>> detector.predict(wave[:, None])[[650, 719]]
    array([ 1, -1])
    """

    def _learn_shapes(self, rows: Rows, series: Floats, ends: Ints, seed: int) -> Shapes:
        start = int(ends[0]) - self.window_ + 1
        series, wanted = series[start : ends[-1] + 1], _as_mask(ends)
        warn_if_slow(len(rows.values) ** 2 * rows.width, len(rows.values))
        spreads = window_moments(series, self.window_)[1][wanted]
        floor = max(_FLOOR_SHARE * typical_deviation(spreads), _LEAST_FLOOR)
        return _History(series, wanted, floor, start + (training_shift(rows) or 0))


@part("profile_history")
@dataclass(frozen=True)
class _History:
    """`series` begins at position `start` of the training record."""

    series: Floats
    wanted: Bools
    floor: float
    start: int

    def __post_init__(self) -> None:
        window = len(self.series) - len(self.wanted) + 1
        vars(self)["_held"] = windows_of(self.series, window, self.floor, self.wanted)

    def match(self, series: Floats, ends: Ints, window: int, shift: int | None) -> Match:
        distinct, places = np.unique(ends, return_inverse=True)
        # Restarting the recurrence costs about a window of steps, so join across shorter gaps.
        runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > window) + 1)
        found = np.hstack([self._match_run(series, run, window, shift) for run in runs])
        return Match(*found[:, places])

    def _match_run(self, series: Floats, ends: Ints, window: int, shift: int | None) -> Floats:
        held: Windows = vars(self)["_held"]
        start, radius, banned = int(ends[0]) - window + 1, -(-window // 4), range(0)
        own = windows_of(series[start : ends[-1] + 1], window, self.floor, _as_mask(ends))
        if shift is not None:
            itself = start + shift - self.start
            banned = range(itself - radius, itself + radius + 1)
        distance, nearest = join(own, held, banned)
        ending = held.series[nearest + window - 1] - held.series[nearest] - held.mean[nearest]
        last = own.series[: len(nearest)] + own.mean + ending * held.gain[nearest] / own.gain
        return np.array([distance / np.sqrt(window), last])[:, ends - ends[0]]


def _as_mask(ends: Ints) -> Bools:
    """Which windows from the first of `ends` to the last are among them."""
    return np.bincount(ends - ends[0]) > 0
