"""The predictive law of a fitted regression: its tails, its density and its limits."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from tocsin._types import Bools, Floats
from tocsin.calibration import float_at
from tocsin.detectors.base import Scaling
from tocsin.detectors.regression._families import FAMILIES, Law
from tocsin.detectors.regression._log_tails import log_beta_below
from tocsin.kernels import FARTHEST, project
from tocsin.registry import part

# Two rules for averaging over a standard normal, as points and weights. Gauss-Hermite's is quick.
# The trapezoid rule is for rows where η is uncertain compared with the response's own spread.
_QUICK_RULE = hermegauss(7)
_STEPS = np.linspace(-6, 6, 49)
_FINE_RULE = _STEPS, np.exp(-(_STEPS**2) / 2)
_SHARP_FROM = 0.3
# Where a relation is exact, smaller scores are rounding errors, which must not set a threshold.
_LEAST_SURPRISE = 1e-4
# What a value outside the law's support adds to minus the log of its tail: past any p-value.
_IMPOSSIBLE = 1e3


@part("posterior")
@dataclass(frozen=True)
class Posterior:
    """What the training rows leave unknown.

    The coefficients' covariance is `root @ root.T` times one of `factors`. Each factor comes with a
    dispersion and a weight: together, a quadrature rule over the dispersion's posterior.
    """

    root: Floats
    degrees_of_freedom: float
    factors: Floats
    dispersions: Floats
    weights: Floats


@part("regression")
@dataclass(frozen=True)
class Regression:
    """A generalised linear model of (response − `shift`) / `unit`. The intercept comes first."""

    family: str
    scaling: Scaling
    shift: float
    unit: float
    coefficients: Floats
    dispersion: float
    parameters: float
    posterior: Posterior | None

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise ValueError(f"there is no family {self.family!r}")


def design_matrix(scaling: Scaling, inputs: Floats) -> Floats:
    return np.column_stack([np.ones(len(inputs)), scaling.apply(inputs)])


class Predictive:
    """The law of the response in each of some rows, given their inputs."""

    def __init__(self, regression: Regression, inputs: Floats, trials: Floats) -> None:
        self.regression, self.family = regression, FAMILIES[regression.family]
        design = design_matrix(regression.scaling, inputs)
        eta = project(design, regression.coefficients[:, None])[:, 0]
        self.law = Law(self.family.bounded(eta), regression.dispersion, trials.clip(0, FARTHEST))
        if regression.posterior is not None:
            along = project(design, regression.posterior.root)
            self.eta_variance = project(along**2, np.ones((along.shape[1], 1)))[:, 0]

    def mean(self) -> Floats:
        return self.regression.shift + self.regression.unit * self.family.mean(self.law)

    def deviation(self) -> Floats:
        return self.regression.unit * np.sqrt(self.family.variance(self.law))

    def log_density(self, response: Floats) -> Floats:
        """At the fitted parameters, in the response's own units."""
        y, beyond = self._within_support(response)
        density = self.family.log_density(y, self.law) - np.log(self.regression.unit)
        return np.where(beyond == 0, density, -np.inf)

    def log_tail(self, response: Floats, *, upper: bool) -> Floats:
        """The log of the chance of a response at least as high, or at least as low."""
        y, beyond = self._within_support(response)
        posterior = self.regression.posterior
        tail = self.family.log_above if upper else self.family.log_below
        if posterior is None:
            chance = tail(y, self.law)
        elif self.regression.family == "normal":
            chance = self._student(self.law.eta - y if upper else y - self.law.eta, posterior)
        else:
            chance = self._averaged(tail, y, posterior)
        excess = np.maximum(beyond if upper else -beyond, 0.0)
        return chance - np.where(excess > 0, _IMPOSSIBLE * (1 + np.log1p(excess)), 0.0)

    def surprise(self, response: Floats) -> Floats:
        """−2 log of the two-sided tail probability: χ²(2) if the law is continuous and true."""
        lower, upper = self.log_tail(response, upper=False), self.log_tail(response, upper=True)
        return _surprise(np.minimum(lower, upper))

    def limit(self, surprise: float, *, upper: bool) -> Floats:
        """The highest, or the lowest, response that is no more surprising than `surprise`."""
        sign = 1.0 if upper else -1.0

        def is_usual(candidates: Floats) -> Bools:
            return _surprise(self.log_tail(sign * candidates, upper=upper)) <= max(surprise, 0.0)

        return sign * _last_true(is_usual, len(self.law.eta), whole=self.family.counts) + 0.0

    def _within_support(self, response: Floats) -> tuple[Floats, Floats]:
        """The nearest possible values in the model's units, and how far beyond them each lies."""
        with np.errstate(over="ignore"):
            y = ((response - self.regression.shift) / self.regression.unit).clip(-1e300, 1e300)
        nearest = y.clip(*self.family.support(self.law.trials))
        return nearest, y - nearest

    def _student(self, residual: Floats, posterior: Posterior) -> Floats:
        """log P(T ≤ t): with a normal response the integral is exact."""
        freedom = posterior.degrees_of_freedom
        variance = posterior.factors[0] * (self.law.dispersion + self.eta_variance)
        with np.errstate(divide="ignore"):
            log_odds = np.log(freedom * variance) - 2 * np.log(np.abs(residual))
        smaller = log_beta_below(freedom / 2, 0.5, log_odds) - np.log(2)
        return np.where(residual < 0, smaller, np.log1p(-np.exp(smaller)))

    def _averaged(
        self, tail: Callable[[Floats, Law], Floats], y: Floats, posterior: Posterior
    ) -> Floats:
        """A tail averaged over the dispersion and over Laplace's normal posterior of η."""
        family, law, eta_spread = self.family, self.law, np.sqrt(self.eta_variance)
        moved = family.mean(law._replace(eta=family.bounded(law.eta + eta_spread))) - family.mean(
            law
        )
        sharp = moved > _SHARP_FROM * np.sqrt(family.variance(law))
        total = np.full(len(y), -np.inf)
        nodes = zip(posterior.factors, posterior.dispersions, posterior.weights, strict=True)
        rules = [(~sharp, _QUICK_RULE), (sharp, _FINE_RULE)]
        for (factor, dispersion, weight), (rows, (points, shares)) in product(nodes, rules):
            if rows.any():
                eta = family.bounded(
                    law.eta[rows] + np.outer(points, np.sqrt(factor) * eta_spread[rows])
                )
                tails = tail(y[rows], Law(eta, dispersion, law.trials[rows]))
                tails += np.log(weight * shares / shares.sum())[:, None]
                total[rows] = np.logaddexp(total[rows], np.logaddexp.reduce(tails, axis=0))
        return total


def _surprise(log_tail: Floats) -> Floats:
    surprise = -2 * (np.log(2) + log_tail)
    return np.where(surprise < _LEAST_SURPRISE, 0.0, surprise)


def _last_true(holds: Callable[[Floats], Bools], count: int, *, whole: bool) -> Floats:
    """For each row, the last whole number or float for which `holds`.

    The search runs over the values themselves, so that a limit and an alarm never disagree.
    """
    value_at = (lambda places: places.astype(float)) if whole else float_at
    end = int(FARTHEST) if whole else np.finfo(np.float64).max.view(np.int64).item()
    low, high = np.full(count, -end), np.full(count, end)
    while (high - 1 > low).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # Their sum could overflow.
        true = holds(value_at(middle))
        low, high = np.where(true, middle, low), np.where(true, high, middle)
    return value_at(low)
