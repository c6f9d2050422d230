"""Fit a generalised linear model, with an optional ridge penalty and a posterior."""

from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.optimize import minimize_scalar
from scipy.special import chdtri, ndtr

from tocsin._types import Floats
from tocsin.detectors.base import Scaling
from tocsin.detectors.regression._families import FAMILIES, Family, Law
from tocsin.detectors.regression._predictive import Posterior, Regression, design_matrix
from tocsin.errors import TocsinError

# Counts that are all zero in some group send a coefficient to infinity. A faint penalty stops it.
# A posterior needs more to stay near normal: a prior deviation of 2.5 (Gelman et al. 2008).
_FAINT_PENALTY = 1e-8
_WEAK_PRIOR = 1 / 2.5**2
_COLLINEAR = 1e-13
_MOST_STEPS = 100


def fit_regression(
    name: str, inputs: Floats, response: Floats, trials: Floats, ridge: float, bayesian: bool
) -> Regression:
    """Minimise the deviance plus `ridge` × the squared coefficients of the standardised inputs."""
    family, scaling = FAMILIES[name], Scaling.learn(inputs)
    shift, unit = _response_units(name, response)
    y = ((response - shift) / unit).clip(*family.support(trials))
    design = design_matrix(scaling, inputs)
    basis = _column_space(design)
    design = design @ basis
    if not ridge and len(y) <= design.shape[1]:
        raise TocsinError(
            f"{len(y):,} rows are too few to fit {design.shape[1]:,} coefficients and leave any "
            "spread to learn. Give more rows, fewer columns, or a `ridge` penalty."
        )
    penalty = np.r_[0.0, np.full(design.shape[1] - 1, float(ridge))]
    if family.counts:
        penalty += _WEAK_PRIOR if bayesian else _FAINT_PENALTY

    dispersion, coefficients = 1.0, None
    for _ in range(_MOST_STEPS):
        coefficients, information = _solve(family, dispersion, design, y, trials, penalty)
        law = Law(family.bounded(design @ coefficients), dispersion, trials)
        dispersion = _likeliest_dispersion(name, y, law)
        # Only the negative binomial's coefficients depend on its dispersion.
        if name != "negative_binomial" or abs(np.log(dispersion / law.dispersion)) < 1e-3:
            break
    assert coefficients is not None

    values, vectors = np.linalg.eigh(information + np.diag(penalty))
    root = vectors / np.sqrt(values.clip(_COLLINEAR * values[-1]))
    effective = float(len(penalty) - penalty @ (root**2).sum(axis=1))
    posterior = None
    if bayesian:
        root = basis @ root * (1.0 if family.counts else np.sqrt(dispersion))
        posterior = _posterior(name, root, law._replace(dispersion=dispersion), effective)
    parameters = (effective if ridge else len(penalty)) + (family.dispersions is not None)
    return Regression(
        name, scaling, shift, unit, basis @ coefficients, dispersion, float(parameters), posterior
    )


def _response_units(name: str, response: Floats) -> tuple[float, float]:
    """The shift and unit that the family is indifferent to."""
    moments = Scaling.learn(response[:, None])
    centre, spread = float(moments.centre[0]), float(moments.spread[0])
    if name == "normal":
        return centre, spread or abs(centre) or 1.0
    return 0.0, centre if name == "gamma" else 1.0


def _column_space(design: Floats) -> Floats:
    """An orthonormal basis: the intercept, then the directions in which the inputs vary."""
    values, vectors = np.linalg.eigh(design[:, 1:].T @ design[:, 1:])
    vectors = vectors[:, values > _COLLINEAR * values.max(initial=0.0)]
    basis = np.zeros((design.shape[1], 1 + vectors.shape[1]))
    basis[0, 0], basis[1:, 1:] = 1.0, vectors
    return basis


def _solve(
    family: Family, dispersion: float, design: Floats, y: Floats, trials: Floats, penalty: Floats
) -> tuple[Floats, Floats]:
    """Coefficients and their information, by penalised Fisher scoring with step halving.

    The links, variances and deviances are statsmodels'. Its own ridge fit gives no covariance.
    """
    from statsmodels.genmod import families

    glm: Any = family.in_statsmodels(families, dispersion)
    share = y / np.maximum(trials, 1)
    centre = np.zeros(len(penalty))
    # Half a count keeps the link finite when every count is zero.
    centre[0] = glm.link((y.sum() + family.counts / 2) / (trials.sum() + family.counts))

    def means(coefficients: Floats) -> Floats:
        return glm.link.inverse(family.bounded(design @ coefficients))

    def loss(coefficients: Floats) -> float:
        deviance = glm.deviance(share, means(coefficients), var_weights=trials)
        return deviance + penalty @ (coefficients - centre) ** 2

    coefficients, lowest = centre, loss(centre)
    for _ in range(_MOST_STEPS):
        mean = means(coefficients)
        weights = trials * glm.weights(mean)
        information = design.T @ (design * weights[:, None])
        gradient = design.T @ (weights * glm.link.deriv(mean) * (share - mean))
        gradient -= penalty * (coefficients - centre)
        step = np.linalg.lstsq(information + np.diag(penalty), gradient, rcond=1e-15)[0]
        if step @ gradient < 1e-20 * len(y):
            break
        for _ in range(_MOST_STEPS):
            reached = loss(coefficients + step)
            if reached <= lowest + 1e-9 * (1 + abs(lowest)):
                break
            step /= 2
        coefficients, lowest = coefficients + step, reached
        if np.abs(step).max() < 1e-11:
            break
    return coefficients, information


def _likeliest_dispersion(name: str, y: Floats, law: Law) -> float:
    family = FAMILIES[name]
    if family.dispersions is None:
        return 1.0
    if name == "normal":
        return float(np.clip(np.mean((y - law.eta) ** 2), *family.dispersions))

    def misfit(log_dispersion: float) -> float:
        return -family.log_density(y, law._replace(dispersion=np.exp(log_dispersion))).mean()

    bounds = np.log(family.dispersions)
    return float(np.exp(minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-7}).x))


def _posterior(name: str, root: Floats, law: Law, coefficients: float) -> Posterior:
    """A variance fitted to n rows is the true one times χ²(n − coefficients) / n.

    That is exact for a normal response, and the usual approximation for the others.
    """
    family, n = FAMILIES[name], len(law.eta)
    freedom = max(n - coefficients, 1.0)
    factors, weights = np.ones(1), np.ones(1)
    if name == "normal":
        factors = np.array([n / freedom])
    elif family.dispersions is not None:
        nodes, weights = hermegauss(7 if freedom < 30 else 3)  # More rows, a narrower posterior.
        factors = n / chdtri(freedom, ndtr(nodes))
    dispersions = family.widened(law.dispersion, factors, float(family.mean(law).mean()))
    return Posterior(root, float(freedom), factors, dispersions, weights / weights.sum())
