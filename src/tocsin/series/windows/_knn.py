"""Distance to the k-th nearest window (Yankov, Keogh and Rebbapragada 2007)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from tocsin._checks import require_count
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.kernels import NeighbourIndex
from tocsin.registry import part
from tocsin.series.windows._base import training_shift
from tocsin.series.windows._segments import Segments, windows_per_sensor
from tocsin.series.windows._shapes import Match, ShapeDetector, Shapes, sample_of


class WindowKNN(ShapeDetector):
    """The distance from a window to its k-th nearest training window.

    An anomaly that recurs is its own nearest neighbour, but not its own tenth. Windows that
    overlap are not neighbours.

    It follows Yankov, Keogh and Rebbapragada (2007).

    Parameters:
        n_neighbors: Which neighbour.
        max_samples: Keep at most this many windows of each sensor, which makes the cost linear.

    >>> wave = np.sin(np.arange(800) * np.pi / 10) + np.random.default_rng(0).normal(0, 0.05, 800)
    >>> wave[700:720] = 0  # one cycle is skipped
    >>> detector = WindowKNN(window=20, n_neighbors=3).fit(wave[:600, None])
    >>> detector.predict(wave[:, None])[[650, 719]]
    array([ 1, -1])
    """

    _: KW_ONLY
    n_neighbors: int = 10
    max_samples: int = 2048

    def _learn_shapes(self, rows: Rows, series: Floats, ends: Ints, seed: int) -> Shapes:
        require_count("n_neighbors", self.n_neighbors)
        require_count("max_samples", self.max_samples, least=2)
        outline = Segments.learn(series, ends)
        kept = sample_of(ends, windows_per_sensor(self.max_samples, rows.width), seed)
        points, _ = outline.of(series, kept, self.window_)
        index = NeighbourIndex.of(points, kept + (training_shift(rows) or 0))
        return NearestWindows(outline, index, min(self.n_neighbors, len(kept)))


@part("nearest_windows")
@dataclass(frozen=True)
class NearestWindows:
    outline: Segments
    index: NeighbourIndex
    rank: int

    def match(self, series: Floats, ends: Ints, window: int, shift: int | None) -> Match:
        points, levels = self.outline.of(series, ends, window)
        ids = None if shift is None else ends + shift
        distances, nearest = self.index.neighbours(points, self.rank, ids, window - 1)
        # A short series may have fewer neighbours than were asked for.
        farthest = np.fmax.reduce(np.where(np.isinf(distances), np.nan, distances), axis=1)
        last = self.index.points[nearest[:, 0], -1] + levels
        return Match(farthest / np.sqrt(points.shape[1]), last)
