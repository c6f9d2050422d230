"""Range-AUC and the volume under its surface (Paparrizos et al. 2022)."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_count
from tocsin._feedback import progress
from tocsin._types import Bools, Floats, Ints
from tocsin.errors import TocsinError
from tocsin.metrics.base import MAX_WINDOW, labels_and_scores, one_class, runs, undefined

MAX_POINTS = 2**30
_PLOTTED_BUFFERS = 101
_WORTH_THREADS = 50_000


@dataclass(frozen=True, eq=False)
class Surface:
    """Curves to plot: a row for each of `buffers`, a column for each of the falling `thresholds`.

    It holds at most 101 buffers and 300 thresholds. The areas are not computed from it.
    """

    buffers: Ints
    thresholds: Floats
    fpr: Floats
    tpr: Floats
    precision: Floats


@dataclass(frozen=True, eq=False)
class RangeAreas:
    """`roc` and `pr` are the means of `roc_by_buffer` and `pr_by_buffer`.

    Labels of one class leave them NaN, with no surface, and `undefined` says so.
    """

    roc: float
    pr: float
    window: int
    roc_by_buffer: Floats = field(repr=False)
    pr_by_buffer: Floats = field(repr=False)
    surface: Surface | None = field(repr=False)
    undefined: str | None = None


def vus(
    labels: ArrayLike, scores: ArrayLike, window: int = 100, thresholds: int | None = None
) -> RangeAreas:
    """VUS-ROC and VUS-PR: the mean Range-AUC over the buffers 0 to `window`.

    By default every distinct score is a threshold. `thresholds=250` samples them as TSB-AD does,
    which reproduces its published figures but can miss a short event in a long series.

    >>> vus([0, 0, 1, 1, 0, 0], [0, 1, 9, 8, 2, 1], window=0).pr
    1.0
    """
    require_count("window", window, least=0, most=MAX_WINDOW)
    return _areas("VUS", labels, scores, np.arange(int(window) + 1), thresholds)


def range_auc(
    labels: ArrayLike, scores: ArrayLike, window: int = 100, thresholds: int | None = None
) -> RangeAreas:
    """The areas under the ROC and precision-recall curves at the one buffer `window`.

    An alarm up to `window // 2` rows outside an event earns part of the credit.
    """
    require_count("window", window, least=0, most=MAX_WINDOW)
    return _areas("Range-AUC", labels, scores, np.array([int(window)]), thresholds)


def _areas(
    name: str, labels: ArrayLike, scores: ArrayLike, buffers: Ints, thresholds: int | None
) -> RangeAreas:
    labels, scores = labels_and_scores(labels, scores)
    if thresholds is not None:
        require_count("thresholds", thresholds, least=2, most=10_000_000)
    if len(labels) > MAX_POINTS:
        raise TocsinError(f"{len(labels):,} points is past the limit of {MAX_POINTS:,}.")
    window = int(buffers[-1])
    if reason := one_class(labels):
        nothing = np.full(len(buffers), undefined(name, reason))
        return RangeAreas(math.nan, math.nan, window, nothing, nothing, None, reason)
    roc, pr, surface = _walk(labels, scores, buffers, _Thresholds(scores, thresholds))
    return RangeAreas(float(roc.mean()), float(pr.mean()), window, roc, pr, surface)


class _Thresholds:
    """The thresholds in use, and how many points each flags."""

    def __init__(self, scores: Floats, count: int | None) -> None:
        self.scores = np.sort(scores)
        self.sampled = None if count is None else np.unique(self._evenly(count))

    def first_to_flag(self, scores: Floats) -> Floats:
        if self.sampled is None:
            return scores
        return self.sampled[np.searchsorted(self.sampled, scores, "right") - 1]

    def flagged(self, thresholds: Floats) -> Ints:
        return len(self.scores) - np.searchsorted(self.scores, thresholds)

    def flagged_before(self, thresholds: Floats) -> Ints:
        """How many points the next higher threshold flags."""
        if self.sampled is None:
            return len(self.scores) - np.searchsorted(self.scores, thresholds, "right")
        counts = np.append(self.flagged(self.sampled), 0)
        return counts[np.searchsorted(self.sampled, thresholds, "right")]

    def plotted(self) -> Floats:
        """Evenly by rank, and more finely among the top scores, where precision is decided."""
        top = self.scores[-np.geomspace(1, len(self.scores), 50).astype(int)]
        return np.unique(self.first_to_flag(np.append(self._evenly(250), top)))[::-1]

    def _evenly(self, count: int) -> Floats:
        return self.scores[::-1][np.linspace(0, len(self.scores) - 1, count).astype(int)]


def _walk(
    labels: Bools, scores: Floats, buffers: Ints, thresholds: _Thresholds
) -> tuple[Floats, Floats, Surface]:
    # Late, so that the metrics that need no kernel do not import Numba.
    from tocsin.kernels import POSITION, near_points, parallel_map, range_areas, thread_limit

    n, reach = len(labels), int(buffers[-1]) // 2
    starts, stops = runs(labels)
    in_events = int((stops - starts).sum())
    near = np.empty((min(n, in_events + 2 * reach * len(starts)), 4), np.int32)
    near = near[: near_points(starts, stops, n, reach, near)]
    near = near[np.argsort(scores[near[:, POSITION]])[::-1]]
    levels = thresholds.first_to_flag(scores[near[:, POSITION]])
    above, flagged = thresholds.flagged_before(levels), thresholds.flagged(levels)
    gaps = starts[1:] - (stops[:-1] - 1)

    plotted = thresholds.plotted()
    marks = thresholds.flagged(plotted)
    shown = np.unique(np.linspace(buffers[0], buffers[-1], _PLOTTED_BUFFERS).round().astype(int))
    curves = {buffer: np.empty((3, len(marks))) for buffer in shown.tolist()}

    threads = thread_limit(None if len(near) > _WORTH_THREADS else 1)
    with threads, progress("Measuring VUS", len(buffers)) as advance:

        def at(buffer: int) -> tuple[float, float]:
            zone_of = np.append(0, np.cumsum(gaps > 2 * (buffer // 2)))
            curve = curves.get(buffer, np.empty((3, 0)))
            sizes = np.array([n, in_events, buffer])
            areas = range_areas(
                near, above, flagged, zone_of, sizes, marks[: curve.shape[1]], curve
            )
            advance(1)
            return areas

        roc, pr = np.array(parallel_map(at, buffers.tolist())).T
    fpr, tpr, precision = np.stack(list(curves.values()), axis=1)
    return roc, pr, Surface(shown, plotted, fpr, tpr, precision)
