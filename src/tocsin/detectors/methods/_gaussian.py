"""One multivariate normal law, in standardised columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.kernels import squared_lengths
from tocsin.registry import part


@part("gaussian")
@dataclass(frozen=True)
class Gaussian:
    """`axes` has one direction per row, by falling variance."""

    centre: Floats
    axes: Floats
    variances: Floats

    @classmethod
    def fit(cls, points: Floats, floor: float, constant: Bools | None = None) -> Self:
        """Maximum likelihood. Small variances are floored, so a broken exact relation shows."""
        centre = points.mean(axis=0)
        centred = points - centre
        covariance = centred.T @ centred / len(points)
        if constant is not None:
            covariance += np.diag(constant)  # Scaling already gives a change there its size.
        variances, axes = np.linalg.eigh(covariance)
        return cls(centre, axes.T[::-1].copy(), np.maximum(variances[::-1], floor))

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.variances).sum())

    def squared_distances(self, points: Floats) -> Floats:
        """Mahalanobis distances from the centre, squared."""
        whitening = self.axes / np.sqrt(self.variances)[:, None]
        return squared_lengths(points, self.centre[None], whitening[None])[:, 0]
