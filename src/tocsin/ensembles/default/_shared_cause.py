"""Anomalies with one cause lie on one side of the data, where they can be sought with more power.

In five normal columns, a shift of four deviations passes the 0.27% limit on distance half of the
time. Along its own direction it does so nine times in ten.
"""

import numpy as np
from scipy.special import bdtrc

from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows
from tocsin.detectors.methods import Gaussian
from tocsin.ensembles.default._normal_bulk import near_normal
from tocsin.kernels import project
from tocsin.registry import part

_TOP_SHARE = 0.02
_LEAST_TOP = 6
_LEAST_VARIANCE = 0.01
_ROUNDS = 3
_FAR_DEVIATIONS = 2.6
_SIGNIFICANCE = 0.02
_QUANTILES = np.array([0.1, 0.5, 0.9])
_MOST_SKEW = 0.4


def shared_direction(points: Floats) -> Floats | None:
    """Fisher's discriminant of the strangest `points` from the rest, if they lie on one side.

    The rest must be close to normal: the tail of a skewed law lies on one side with no cause.
    """
    count = round(_TOP_SHARE * len(points))
    if count < _LEAST_TOP:
        return None
    order = np.argsort((points**2).sum(axis=1).round(6), kind="stable")
    for _ in range(_ROUNDS):
        rest = Gaussian.fit(points[order[:-count]], _LEAST_VARIANCE)
        whitening = rest.axes.T / np.sqrt(rest.variances)
        whitened = (points - rest.centre) @ whitening
        lengths = np.linalg.norm(whitened, axis=1)
        order = np.argsort(lengths.round(6), kind="stable")
    if not near_normal(lengths, points.shape[1]):
        return None

    top = order[-count:]
    for _ in range(_ROUNDS):
        direction = whitened[top].mean(axis=0)
        direction /= np.linalg.norm(direction) or 1.0
        along = whitened @ direction
        top = np.argsort(along.round(6), kind="stable")[-count:]
    low, middle, high = np.quantile(along, _QUANTILES)
    # With many columns and few rows, some direction always seems to reach further.
    far = _FAR_DEVIATIONS + np.sqrt(points.shape[1] / count)
    ahead, behind = (along > far).sum(), (along < -far).sum()
    stands_out = ahead >= _LEAST_TOP and bdtrc(ahead - 1, ahead + behind, 0.5) < _SIGNIFICANCE
    symmetric = abs(high + low - 2 * middle) < _MOST_SKEW
    return whitening @ direction if stands_out and symmetric else None


@part("shared_cause")
class SharedCause(Detector):
    """The squared distance along a `direction` in standardised columns, and 0 behind the centre."""

    direction: Floats | None = None

    def learn(self, rows: Rows) -> None:
        self.scaling_ = rows.scaling()

    def score_rows(self, rows: Rows) -> Floats:
        assert self.direction is not None
        along = project(self.scaling_.apply(rows.table), np.reshape(self.direction, (-1, 1)))
        return np.maximum(along[:, 0], 0) ** 2
