"""A slice's sum or ratio over time, to draw it and to see when it moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.diagnosis._cube import Dimension, Stretches
from tocsin.diagnosis._episode import LATE_START, Episode, onset
from tocsin.diagnosis._findings import Trace
from tocsin.diagnosis._search import Key

_MOST_POINTS_IN_EPISODE, _FEWEST_POINTS_BEFORE = 48, 24
_EVENTS_IN_A_POINT = 100


@dataclass(frozen=True)
class Tracer:
    """Points in time, of which `before` precede the episode, and the point of each of `rows`.

    `part` is the share of the episode that one point covers.
    """

    episode: Episode
    dimensions: Sequence[Dimension]
    times: Floats
    before: int
    part: float
    rows: Ints
    points: Ints

    @classmethod
    def of(cls, episode: Episode, dimensions: Sequence[Dimension], stretches: Stretches) -> Self:
        if stretches.regular:
            grid = np.append(stretches.times, np.inf)
        else:
            count = np.clip(episode.inside.sum() // _EVENTS_IN_A_POINT, 1, _MOST_POINTS_IN_EPISODE)
            width = (stretches.ends[-1] - episode.start) / count
            earlier = min((episode.start - stretches.times[0]) // width, 200)
            grid = episode.start + width * np.arange(-earlier, count + 1)
        first = int(np.searchsorted(grid, episode.start))
        inside = len(grid) - 1 - first
        every = -(-inside // _MOST_POINTS_IN_EPISODE)
        before = min(first // every, max(3 * inside // every, _FEWEST_POINTS_BEFORE))
        edges = grid[first - before * every :: every]
        rows = np.flatnonzero((episode.times >= edges[0]) & (episode.times <= episode.end))
        rows = rows[episode.times[rows] < edges[-1]]
        points = np.searchsorted(edges, episode.times[rows], "right") - 1
        return cls(episode, dimensions, edges[:-1], before, every / inside, rows, points)

    def trace(self, key: Key, values: Floats, per: Floats | None, expected: float) -> Trace:
        """`expected` is the slice's ratio or, for a sum, its total in the whole episode."""
        rows, points, count = self.rows, self.points, len(self.times)
        for at, code in key:
            inside = self.dimensions[at].codes[rows] == code
            rows, points = rows[inside], points[inside]
        totals = np.bincount(points, values[rows], count).astype(float)
        if per is None:
            expected *= self.part
        else:
            below = np.bincount(points, per[rows], count)
            totals = np.divide(totals, below, out=np.full(count, np.nan), where=below > 0)
        steps = np.abs(np.diff(totals[: self.before]))
        spread = np.nanmedian(steps) if (~np.isnan(steps)).any() else 0.0
        band = np.full((2, count), np.nan)
        band[:, self.before :] = expected + 3 * spread * np.array([[-1], [1]])
        return Trace(self.times, totals, band)

    def since(self, trace: Trace, direction: float) -> float:
        """When the run of points began that is furthest from the expected, in that `direction`."""
        beyond = np.nan_to_num((trace.values - trace.band[:, -1].mean()) * direction)
        if not (bar := beyond[self.before :].mean() / 2) > 0:
            return self.episode.start
        first = np.searchsorted(self.times, self.episode.start - LATE_START * self.episode.dated)
        last = self.before + (beyond[self.before :] - bar).cumsum().argmax()
        return float(self.times[first + onset(beyond[first : last + 1], bar)])
