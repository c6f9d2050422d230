"""Hotelling's T² (Hotelling 1931)."""

import numpy as np

from tocsin._types import Floats
from tocsin.detectors.base import LikelihoodDetector, Rows, log_units
from tocsin.detectors.methods._gaussian import Gaussian

_LEAST_VARIANCE = 1e-10


class Hotelling(LikelihoodDetector):
    """The squared Mahalanobis distance from the mean, under the maximum-likelihood covariance.

    It follows Hotelling (1931).

    >>> history = np.random.default_rng(0).normal(size=(500, 2))
    >>> Hotelling(calibration="chi2").fit(history).predict([[0, 1], [4, -4]])
    array([ 1, -1])
    """

    def learn(self, rows: Rows) -> None:
        self.scaling_ = rows.scaling()
        points = self.scaling_.apply(rows.table)
        self.gaussian_ = Gaussian.fit(points, _LEAST_VARIANCE, self.scaling_.constant)

    def score_rows(self, rows: Rows) -> Floats:
        return self.gaussian_.squared_distances(self.scaling_.apply(rows.table))

    def _log_densities(self, values: Floats) -> Floats:
        volume = values.shape[1] * np.log(2 * np.pi) + self.gaussian_.log_determinant
        return -(self.score_all(Rows.of(values)) + volume) / 2 - log_units(self.scaling_)

    @property
    def _degrees_of_freedom(self) -> int:
        return len(self.gaussian_.centre)

    @property
    def _n_parameters(self) -> int:
        width = self._degrees_of_freedom
        return width + width * (width + 1) // 2
