"""Distance to clusters of windows (Yairi, Kato and Hori 2001)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from tocsin._checks import require_count
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.kernels import NeighbourIndex
from tocsin.registry import part
from tocsin.series.windows._knn import NearestWindows
from tocsin.series.windows._segments import Segments, windows_per_sensor
from tocsin.series.windows._shapes import Match, ShapeDetector, Shapes, sample_of

_MOST_WINDOWS = 4096
_ROUNDS = 15
_WINDOWS_PER_CLUSTER = 8
# In `detect`, a cluster this far under the average size is taken for anomalies.
_LEAST_SHARE = 0.25


class WindowClusters(ShapeDetector):
    """The distance from a window to the nearest of the k-means centres of the training windows.

    It follows Yairi, Kato and Hori (2001).

    Parameters:
        n_clusters: How many centres each sensor has, at most.

    >>> wave = np.sin(np.arange(800) * np.pi / 10) + np.random.default_rng(0).normal(0, 0.05, 800)
    >>> wave[700:720] /= 4  # one weak cycle
    >>> detector = WindowClusters(window=20, n_clusters=20).fit(wave[:600, None])
    >>> detector.predict(wave[:, None])[[650, 719]]
    array([ 1, -1])
    """

    _: KW_ONLY
    n_clusters: int = 32

    def _learn_shapes(self, rows: Rows, series: Floats, ends: Ints, seed: int) -> Shapes:
        require_count("n_clusters", self.n_clusters)
        outline = Segments.learn(series, ends)
        kept = sample_of(ends, windows_per_sensor(_MOST_WINDOWS, rows.width), seed)
        points, _ = outline.of(series, kept, self.window_)
        count = min(self.n_clusters, -(-len(points) // _WINDOWS_PER_CLUSTER))
        centres, sizes = _k_means(points, points[sample_of(np.arange(len(points)), count, seed)])
        if rows.within:
            centres = centres[sizes >= _LEAST_SHARE * sizes.mean()]
        return _Centres(NearestWindows(outline, NeighbourIndex.of(centres), 1))


@part("window_centres")
@dataclass(frozen=True)
class _Centres:
    nearest: NearestWindows

    def match(self, series: Floats, ends: Ints, window: int, shift: int | None) -> Match:
        return self.nearest.match(series, ends, window, None)


def _k_means(points: Floats, centres: Floats) -> tuple[Floats, Ints]:
    """Lloyd's algorithm. scikit-learn's result depends on the number of threads."""
    for _ in range(_ROUNDS):
        homes = NeighbourIndex.of(centres).neighbours(points, 1)[1][:, 0]
        sizes = np.bincount(homes)
        sizes = sizes[sizes > 0]
        sums = np.add.reduceat(points[np.argsort(homes, kind="stable")], np.cumsum(sizes) - sizes)
        centres = sums / sizes[:, None]
    return centres, sizes
