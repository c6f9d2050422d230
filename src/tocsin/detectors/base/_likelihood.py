"""Likelihood and information criteria, for the detectors that have a density."""

import numpy as np
from numpy.typing import ArrayLike

from tocsin._types import Floats
from tocsin.detectors.base._detector import Detector
from tocsin.detectors.base._scaling import Scaling


class LikelihoodDetector(Detector):
    """A subclass writes `_log_densities` and `_n_parameters`."""

    def log_likelihood(self, X: ArrayLike) -> float:
        """The log-likelihood of all rows together, in the data's own units."""
        return self._likelihood(X)[0]

    def aic(self, X: ArrayLike) -> float:
        """Akaike's criterion, 2k − 2 log L. It compares models of the same rows and columns."""
        return 2 * self._n_parameters - 2 * self.log_likelihood(X)

    def bic(self, X: ArrayLike) -> float:
        """Schwarz's criterion, k log n − 2 log L."""
        likelihood, count = self._likelihood(X)
        return self._n_parameters * float(np.log(count)) - 2 * likelihood

    def _likelihood(self, X: ArrayLike) -> tuple[float, int]:
        densities = self._log_densities(self._validated(X, reset=False))
        return float(densities.sum()), len(densities)

    def _log_densities(self, values: Floats) -> Floats:
        raise NotImplementedError

    @property
    def _n_parameters(self) -> float:
        raise NotImplementedError


def log_units(scaling: Scaling) -> float:
    """What a log-density of standardised rows loses on its way back to the data's units."""
    return float(np.log(scaling.spread[~scaling.constant]).sum())
