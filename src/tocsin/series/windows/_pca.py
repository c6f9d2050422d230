"""Reconstruction of windows by their principal components (Broomhead and King 1986)."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.kernels import project
from tocsin.registry import part
from tocsin.series.windows._segments import Segments, windows_per_sensor
from tocsin.series.windows._shapes import Match, ShapeDetector, Shapes, sample_of

_MOST_WINDOWS = 8192
_ROUNDING = 1e-10


class WindowPCA(ShapeDetector):
    """What is left of a window after the leading components of the training windows rebuild it.

    It is blind to a window of a normal shape and an abnormal size.

    It follows Broomhead and King (1986).

    Parameters:
        n_components: A count, or the share of variance to keep. A share takes at most a quarter
            of the components, since in plain noise it would take nearly all.

    >>> wave = np.sin(np.arange(800) * np.pi / 10) + np.random.default_rng(0).normal(0, 0.05, 800)
    >>> wave[700:720] = np.sign(wave[700:720])  # one square cycle
    >>> detector = WindowPCA(window=20, n_components=2).fit(wave[:600, None])
    >>> detector.predict(wave[:, None])[[650, 719]]
    array([ 1, -1])
    """

    _: KW_ONLY
    n_components: int | float = 0.9

    def _learn_shapes(self, rows: Rows, series: Floats, ends: Ints, seed: int) -> Shapes:
        outline = Segments.learn(series, ends)
        kept = sample_of(ends, windows_per_sensor(_MOST_WINDOWS, rows.width), seed)
        points, _ = outline.of(series, kept, self.window_)
        centre = points.mean(axis=0)
        variances, axes = np.linalg.eigh(project((points - centre).T, points - centre) / len(kept))
        return _Subspace(outline, centre, axes[:, ::-1][:, : self._count(variances[::-1])].copy())

    def _count(self, variances: Floats) -> int:
        most = min(len(variances) - 1, int((variances > _ROUNDING).sum()))
        if isinstance(self.n_components, Integral):
            require_count("n_components", self.n_components, least=0)
            return min(int(self.n_components), most)
        require_between("n_components", self.n_components, 0, 1)
        explained = np.cumsum(variances)
        count = int(np.searchsorted(explained, self.n_components * explained[-1])) + 1
        return min(count, len(variances) // 4, most)


@part("window_plane")
@dataclass(frozen=True)
class _Subspace:
    outline: Segments
    centre: Floats
    axes: Floats

    def match(self, series: Floats, ends: Ints, window: int, shift: int | None) -> Match:
        points, levels = self.outline.of(series, ends, window)
        rebuilt = self.centre + project(project(points - self.centre, self.axes), self.axes.T)
        return Match(np.sqrt(((points - rebuilt) ** 2).mean(axis=1)), rebuilt[:, -1] + levels)
