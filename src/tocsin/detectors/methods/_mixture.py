"""A mixture of normal laws in standardised columns, fitted by EM (Dempster et al. 1977).

scikit-learn's EM would serve, but it warns through process-wide state and starts OpenMP threads,
and ensembles fit many mixtures at once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrtri

from tocsin._types import Floats
from tocsin.kernels import squared_lengths
from tocsin.registry import part

_TOLERANCE = 1e-3
_MOST_STEPS = 40
_LLOYD_STEPS = 5


@part("mixture")
@dataclass(frozen=True)
class Mixture:
    """Each component's `factors` matrix F is lower triangular, and FᵀF is its precision."""

    weights: Floats
    centres: Floats
    factors: Floats

    @classmethod
    def fit(cls, points: Floats, count: int, ridge: Floats, rng: np.random.Generator) -> Self:
        """At most `count` components, with `ridge` added to each column's variance."""
        shares = _k_means(points, count, rng)
        likelihood = -np.inf
        for _ in range(_MOST_STEPS):
            mixture = cls._m_step(points, shares, ridge)
            if len(mixture.weights) == 1:
                break
            # BLAS is faster than our kernel. Its rounding varies with the batch, as a fit may.
            pairs = zip(mixture.centres, mixture.factors, strict=True)
            whitened = ((points - centre) @ factor.T for centre, factor in pairs)
            lengths = np.array([np.einsum("ij,ij->i", part, part) for part in whitened])
            joint = mixture.log_peaks[:, None] - lengths / 2
            densities = _log_sum_exp(joint)
            shares = np.exp(np.maximum(joint - densities, -60))  # Subnormal floats are slow.
            likelihood, before = densities.mean(), likelihood
            if likelihood - before < _TOLERANCE:
                break
        return mixture

    @classmethod
    def _m_step(cls, points: Floats, shares: Floats, ridge: Floats) -> Self:
        # A component of one or two rows would make an outlier the likeliest row of all.
        shares = shares[shares.sum(axis=1) >= min(2.5, shares.sum(axis=1).max())]
        sizes = shares.sum(axis=1)
        centres = shares @ points / sizes[:, None]
        factors = []
        for centre, share, size in zip(centres, shares, sizes, strict=True):
            weighted = (points - centre) * np.sqrt(share / size)[:, None]
            root = np.linalg.cholesky(weighted.T @ weighted + np.diag(ridge))
            factors.append(dtrtri(root, lower=True)[0])
        return cls(sizes / sizes.sum(), centres, np.ascontiguousarray(factors))

    @property
    def log_peaks(self) -> Floats:
        """Each component's weight times its density at its centre, as a logarithm."""
        log_determinants = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        return (
            np.log(self.weights) + log_determinants - self.centres.shape[1] / 2 * np.log(2 * np.pi)
        )

    @property
    def n_parameters(self) -> int:
        count, width = self.centres.shape
        return count * (1 + width + width * (width + 1) // 2) - 1

    def log_densities(self, points: Floats) -> Floats:
        lengths = squared_lengths(points, self.centres, self.factors)
        return _log_sum_exp(self.log_peaks[:, None] - lengths.T / 2)


def best_mixture(points: Floats, ridge: Floats, rng: np.random.Generator) -> Mixture:
    """Double the components, up to 8, while BIC falls and each has ten rows per column."""

    def bic(mixture: Mixture) -> float:
        return mixture.n_parameters * np.log(len(points)) - 2 * mixture.log_densities(points).sum()

    best = Mixture.fit(points, 1, ridge, rng)
    for count in (2, 4, 8):
        if len(points) < 10 * count * points.shape[1]:
            break
        larger = Mixture.fit(points, count, ridge, rng)
        if bic(larger) >= bic(best):
            break
        best = larger
    return best


def _log_sum_exp(terms: Floats) -> Floats:
    """Down the columns. Unlike NumPy's, Python's `sum` adds in the same order for any batch."""
    terms = np.ascontiguousarray(terms)
    top = terms.max(axis=0)
    return top + np.log(sum(np.exp(np.maximum(terms - top, -60))))


def _k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Memberships to start from: k-means++ (Arthur and Vassilvitskii 2007), then a few steps."""
    centres = points[[rng.integers(len(points))]]
    gaps = ((points - centres[0]) ** 2).sum(axis=1)
    while len(centres) < count and gaps.sum() > 0:
        centres = np.vstack([centres, points[rng.choice(len(points), p=gaps / gaps.sum())]])
        gaps = np.minimum(gaps, ((points - centres[-1]) ** 2).sum(axis=1))
    for _ in range(_LLOYD_STEPS):
        # Rounded, so that the ties of discrete data fall the same way in any units.
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).round(4).argmin(axis=1)
        members = (nearest == np.unique(nearest)[:, None]).astype(float)
        centres = members @ points / members.sum(axis=1)[:, None]
    return members
