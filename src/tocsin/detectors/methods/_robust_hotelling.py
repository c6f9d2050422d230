"""Hotelling's T² from the minimum covariance determinant (Rousseeuw and Van Driessen 1999)."""

from dataclasses import KW_ONLY, replace

import numpy as np
from scipy.special import chdtr, chdtri, ndtri

from tocsin._checks import require_within
from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows
from tocsin.detectors.methods._gaussian import Gaussian

# Higher than Hotelling's: the core rows of a discrete column often agree exactly.
_LEAST_VARIANCE = 1e-4
_MOST_ROWS = 20_000
_MOST_STEPS = 30
_REWEIGHTED_SHARE = 0.975


class RobustHotelling(Detector):
    """Hotelling's distance, from a mean and covariance that anomalies in training cannot drag.

    They are those of the minimum covariance determinant (Rousseeuw and Van Driessen 1999).

    Parameters:
        support: The share of rows in the tight core. The rest may be anything.

    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> X[:20] += 10  # a tenth of the training rows are anomalies
    >>> RobustHotelling(calibration="chi2").fit(X).predict([[0, 0], [10, 10]])
    array([ 1, -1])
    """

    support: float = 0.75
    _: KW_ONLY
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_within("support", self.support, 0.5, 1)
        self.scaling_ = rows.scaling()
        points = self.scaling_.apply(rows.at_most(_MOST_ROWS, self.seeded_generator()).table)
        # Anomalies inflate the standard deviation, and the floor is relative to it.
        offsets = points - np.median(points, axis=0)
        typical = np.quantile(np.abs(offsets), 0.75, axis=0) / ndtri(0.875)
        self.units_ = np.where(typical > 1e-12, typical, 1.0)
        points, offsets = points / self.units_, offsets / self.units_

        lengths = np.linalg.norm(offsets, axis=1)
        signs = Gaussian.fit(offsets / np.maximum(lengths, 1e-12)[:, None], _LEAST_VARIANCE)
        whole = Gaussian.fit(points, _LEAST_VARIANCE)
        starts = (lengths, signs.squared_distances(offsets), whole.squared_distances(points))
        cores = [self._concentrate(points, distances) for distances in starts]
        core = min(cores, key=lambda gaussian: round(gaussian.log_determinant, 4))

        distances = _consistency_corrected(core, self.support).squared_distances(points)
        limit = max(chdtri(rows.width, 1 - _REWEIGHTED_SHARE), np.median(distances))
        kept = Gaussian.fit(points[distances <= limit], _LEAST_VARIANCE, self.scaling_.constant)
        self.gaussian_ = _consistency_corrected(kept, _REWEIGHTED_SHARE)

    def _concentrate(self, points: Floats, distances: Floats) -> Gaussian:
        """Refit on the nearest rows. Each step can only shrink the determinant."""
        determinant = np.inf
        for _ in range(_MOST_STEPS):
            nearest = distances <= np.quantile(distances, self.support) * (1 + 1e-6)
            core = Gaussian.fit(points[nearest], _LEAST_VARIANCE)
            if core.log_determinant > determinant - 1e-4:
                break
            determinant, distances = core.log_determinant, core.squared_distances(points)
        return core

    def score_rows(self, rows: Rows) -> Floats:
        return self.gaussian_.squared_distances(self.scaling_.apply(rows.table) / self.units_)

    @property
    def _degrees_of_freedom(self) -> int:
        return len(self.units_)


def _consistency_corrected(core: Gaussian, share: float) -> Gaussian:
    """Undo the shrinkage from fitting only the inner share of a normal law."""
    width = len(core.centre)
    factor = share / chdtr(width + 2, chdtri(width, 1 - share))
    return replace(core, variances=core.variances * factor)
