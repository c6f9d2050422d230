"""Piecewise aggregate approximation (Keogh et al. 2001): a window as a short vector."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels import segment_means
from tocsin.registry import part
from tocsin.series.base import unseen_range

SEGMENTS = 64
_MOST_CELLS = 2**24
_LEAST_KEPT = 64
_MOST_CHECKED = 20_000


@part("outline")
@dataclass(frozen=True)
class Segments:
    """At most `SEGMENTS` means of a window's parts.

    If the sensor `wanders`, as a trend or a random walk does, a new level is normal, and the
    window's own mean is taken out.
    """

    wanders: bool

    @classmethod
    def learn(cls, series: Floats, ends: Ints) -> Self:
        levels = series[ends[:: len(ends) // _MOST_CHECKED + 1], None]
        return cls(bool(unseen_range(levels)[0] >= 1))

    def of(self, series: Floats, ends: Ints, window: int) -> tuple[Floats, Floats]:
        """The vectors, and the level that was taken out of each."""
        points = segment_means(series, ends, window, SEGMENTS)
        if not self.wanders:
            return points, np.zeros(len(points))
        levels = points.mean(axis=1)
        return points - levels[:, None], levels


def windows_per_sensor(windows: int, sensors: int) -> int:
    """How many windows each sensor may learn from, so that a wide table stays within memory."""
    return min(windows, max(_LEAST_KEPT, _MOST_CELLS // (SEGMENTS * sensors)))
