"""Unlabelled stretches that put the labels in doubt (Wu and Keogh 2021).

A stretch is 16 readings of one sensor, or 16 means of 4 or 16 readings, less their mean. It is as
strange as it is far from a fixed sample of unlabelled stretches, so time grows with the rows alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import blocks
from tocsin.metrics.base import runs, widened
from tocsin.validation.auditing._flaws import block_peaks

_POINTS = 16
_STRIDES = (1, 4, 16)
_PARTS, _SAMPLE_PER_PART = 16, 128
_CHUNK = 512
_MOST_CANDIDATES = 512
# Strangeness is in units of the usual peak among the unlabelled stretches.
_TWIN_STRANGENESS, _LONE_STRANGENESS = (1.5, 2.0), 3.0
_TWIN_NEARNESS, _COPY_NEARNESS = 0.5, 0.1
_LEAST_UNIT = 0.01


@dataclass(frozen=True)
class DoubtfulStretch:
    """Rows `start` up to `stop`. `twin_of` is the first row of the event they resemble, if any."""

    column: str
    start: int
    stop: int
    strangeness: float
    twin_of: int | None


def find_suspects(sensors: dict[str, Floats], labels: Bools) -> list[DoubtfulStretch] | None:
    """Twins of a labelled event, and stretches stranger than all events. None if too short."""
    candidates: list[DoubtfulStretch] = []
    labelled_peaks = []
    signals = [*sensors.items(), *_given_the_others(sensors, labels)]
    for stride in _STRIDES:
        width = stride * _POINTS
        unlabelled = _clear_of_events(labels, width)
        if unlabelled.sum() < 8 * width:
            break
        for name, values in signals:
            stretches = _Subsequences(values, stride, unlabelled)
            labelled_peaks.append(stretches.strangeness[~unlabelled[::stride]].max(initial=0))
            candidates += [
                DoubtfulStretch(name, start, start + width, strangeness, twin_of)
                for start, strangeness, twin_of in stretches.strangest(labels)
            ]
    if not labelled_peaks:
        return None
    bar = max(_LONE_STRANGENESS, *labelled_peaks)
    suspects = [one for one in candidates if one.twin_of is not None or one.strangeness > bar]
    # One place shows at several offsets, strides and sensors: report only the narrowest.
    suspects.sort(key=lambda one: (one.stop - one.start, one.twin_of is None, -one.strangeness))
    taken, kept = np.zeros(len(labels), bool), []
    for one in suspects:
        if not taken[one.start : one.stop].any():
            taken[max(0, one.start - _POINTS) : one.stop + _POINTS] = True
            kept.append(one)
    return sorted(kept, key=lambda one: one.start)


def _given_the_others(sensors: dict[str, Floats], labels: Bools) -> list[tuple[str, Floats]]:
    """What the others leave unexplained of each sensor, where they explain most of it.

    A fault that is lost in the swings that sensors share stands out here.
    """
    if not 1 < len(sensors) < np.count_nonzero(~labels) / 10:
        return []
    values = np.column_stack(list(sensors.values()))
    covariance = np.cov(values[~labels].T)
    precision = np.linalg.inv(covariance + _LEAST_UNIT**2 * np.eye(len(sensors)))
    explained = np.diag(precision) * np.diag(covariance) > 4
    residuals = (values @ precision / np.diag(precision)).T
    return list(compress(zip(sensors, residuals, strict=True), explained))


def _clear_of_events(labels: Bools, width: int) -> Bools:
    """Which stretches keep half their width from every event, whose ends are seldom exact."""
    near = np.append(0, np.cumsum(widened(*runs(labels), width // 2, len(labels))))
    return near[width:] == near[:-width]


class _Subsequences:
    """One sensor at one stride. `strangeness` is that of every `stride`-th stretch."""

    def __init__(self, values: Floats, stride: int, unlabelled: Bools) -> None:
        means = pd.Series(values).rolling(stride).mean().to_numpy()[stride - 1 :]
        self.windows = sliding_window_view(means, stride * (_POINTS - 1) + 1)[:, ::stride]
        self.stride, self.width, self.unlabelled = stride, stride * _POINTS, unlabelled
        distances = self._distances_to_normal()
        peaks = block_peaks(distances[unlabelled[::stride]])
        self.unit = max(float(np.median(peaks)), _LEAST_UNIT)
        self.strangeness = distances / self.unit
        # The less the normal peaks vary, the lower the strangeness that a twin must reach.
        spread = np.median(np.abs(peaks / self.unit - 1))
        self.twin_bar = np.clip(1 + 10 * spread, *_TWIN_STRANGENESS)

    def strangest(self, labels: Bools) -> Iterator[tuple[int, float, int | None]]:
        """The strangest unlabelled stretches: start, strangeness, and the event each is twin to.

        A twin is as near to a strange labelled stretch as noise allows, or far nearer to it than
        to anything normal. An all but exact copy need hardly be strange.
        """
        odd = np.flatnonzero(self.unlabelled[:: self.stride] & (self.strangeness > 1))
        odd = odd[np.argsort(-self.strangeness[odd])[:_MOST_CANDIDATES]]
        if not len(odd):
            return
        starts, stops = runs(labels)
        distances, nearest = self._nearest_labelled(odd * self.stride, labels)
        events = starts[np.searchsorted(stops, nearest, "right")]
        near = np.maximum(1, _TWIN_NEARNESS * self.strangeness[odd])
        both = np.minimum(self.strangeness[odd], self.strangeness[nearest // self.stride])
        near[both <= self.twin_bar] = _COPY_NEARNESS
        twins = distances < near * self.unit
        for place, event, twin in zip(odd.tolist(), events.tolist(), twins, strict=True):
            yield place * self.stride, float(self.strangeness[place]), event if twin else None

    def _nearest_labelled(self, starts: Ints, labels: Bools) -> tuple[Floats, Ints]:
        seen = np.append(0, np.cumsum(labels))
        labelled = np.flatnonzero(seen[self.width :] > seen[: -self.width])
        described = self._shapes(starts)
        squares, nearest = np.full(len(starts), np.inf), np.zeros_like(starts)
        for chunk in blocks(len(labelled), 4 * _CHUNK):
            table = _squared_distances(described, self._shapes(labelled[chunk]))
            nearest = np.where(table.min(1) < squares, labelled[chunk][table.argmin(1)], nearest)
            squares = np.minimum(squares, table.min(1))
        return np.sqrt(np.maximum(squares, 0)), nearest

    def _distances_to_normal(self) -> Floats:
        """Each stretch's distance to the third nearest of 16 parts of the unlabelled series.

        By the nearest alone, two unlabelled copies of an anomaly would both look normal.
        """
        rng = np.random.default_rng(0)
        parts = np.array_split(np.flatnonzero(self.unlabelled), _PARTS)
        sample = np.sort([np.resize(rng.permutation(part), _SAMPLE_PER_PART) for part in parts])
        sample = sample.ravel()
        normal = self._shapes(sample)
        starts = np.arange(0, len(self.windows), self.stride)
        squares = np.empty(len(starts))
        for chunk in blocks(len(starts), _CHUNK):
            here = starts[chunk]
            table = _squared_distances(self._shapes(here), normal)
            near = slice(*np.searchsorted(sample, [here[0] - self.width, here[-1] + self.width]))
            table[:, near][np.abs(here[:, None] - sample[near]) < self.width] = np.inf
            by_part = table.reshape(len(here), _PARTS, -1).min(axis=2)
            squares[chunk] = np.partition(by_part, 2)[:, 2]
        return np.sqrt(np.maximum(squares, 0))

    def _shapes(self, starts: Ints) -> Floats:
        windows = self.windows[starts]
        return windows - windows.mean(axis=1, keepdims=True)


def _squared_distances(rows: Floats, others: Floats) -> Floats:
    """|a|² − 2ab + |b|² as one matrix product, which saves two passes over the result."""
    left = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))])
    right = np.column_stack([-2 * others, np.ones(len(others)), (others**2).sum(axis=1)])
    return left @ right.T
