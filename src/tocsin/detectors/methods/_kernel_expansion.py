"""A fitted support vector machine, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from tocsin._types import Floats
from tocsin.kernels import radial_sums
from tocsin.registry import part


@part("kernel_expansion")
@dataclass(frozen=True)
class KernelExpansion:
    """Σ weight · exp(−gamma · |x − centre|²) over the support vectors."""

    centres: Floats
    weights: Floats
    gamma: float

    def values(self, points: Floats) -> Floats:
        sums, shifts = self._sums(points)
        return sums * np.exp(-shifts)

    def log_values(self, points: Floats) -> Floats:
        """For positive weights. It keeps falling with distance long after `values` is zero."""
        sums, shifts = self._sums(points)
        return np.log(sums) - shifts

    def _sums(self, points: Floats) -> tuple[Floats, Floats]:
        if self.centres.shape != (len(self.weights), points.shape[1]):
            raise ValueError(f"support vectors {self.centres.shape} do not fit {points.shape}")
        by_column = np.ascontiguousarray(self.centres.T)
        return radial_sums(points, by_column, np.array(self.weights), float(self.gamma))
