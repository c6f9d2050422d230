"""The laws that a response can follow, given its linear predictor η (Nelder and Wedderburn 1972).

A new family is one class here. Fitting, scoring, the Bayesian form and the normal range are shared.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, expit, gammaln, log_expit, log_ndtr

from tocsin._types import Bools, Floats
from tocsin.detectors.regression._log_tails import log_beta_below, log_gamma_above, log_gamma_below
from tocsin.kernels import FARTHEST


class Law(NamedTuple):
    """The parameters of each row's law."""

    eta: Floats
    dispersion: float
    trials: Floats


class Family:
    """A law with a log link, unless it says otherwise. Values of `y` lie within its `support`."""

    needs = "whole numbers from 0 up"
    counts = True
    # Where to look for the dispersion, if there is one to estimate.
    dispersions: tuple[float, float] | None = None
    eta_limit = 50.0

    def support(self, trials: Floats) -> tuple[float, Floats | float]:
        return 0.0, FARTHEST

    def allows(self, y: Floats, trials: Floats) -> Bools:
        """Which training values the law could have produced."""
        return (y >= 0) & (y <= self.support(trials)[1]) & (y == np.round(y))

    def bounded(self, eta: Floats) -> Floats:
        return eta.clip(-self.eta_limit, self.eta_limit)

    def mean(self, law: Law) -> Floats:
        return np.exp(law.eta)

    def variance(self, law: Law) -> Floats:
        raise NotImplementedError

    def widened(self, dispersion: float, factor: Floats, mean: float) -> Floats:
        """The dispersions that multiply the variance at `mean` by each `factor`."""
        return dispersion * factor

    def log_density(self, y: Floats, law: Law) -> Floats:
        raise NotImplementedError

    def log_below(self, y: Floats, law: Law) -> Floats:
        """log P(Y ≤ y)."""
        raise NotImplementedError

    def log_above(self, y: Floats, law: Law) -> Floats:
        """log P(Y ≥ y)."""
        raise NotImplementedError

    def in_statsmodels(self, families: Any, dispersion: float) -> Any:
        """Its counterpart among `statsmodels.genmod.families`."""
        raise NotImplementedError


class Normal(Family):
    """The dispersion is the variance."""

    needs = "numbers"
    counts = False
    # The floor makes a broken exact relation an anomaly, and its rounding errors none.
    dispersions = (1e-12, 1e4)
    eta_limit = FARTHEST

    def support(self, trials: Floats) -> tuple[float, Floats | float]:
        return -2 * FARTHEST, 2 * FARTHEST

    def allows(self, y: Floats, trials: Floats) -> Bools:
        return np.isfinite(y)

    def mean(self, law: Law) -> Floats:
        return law.eta

    def variance(self, law: Law) -> Floats:
        return np.full_like(law.eta, law.dispersion)

    def log_density(self, y: Floats, law: Law) -> Floats:
        return -((y - law.eta) ** 2 / law.dispersion + np.log(2 * np.pi * law.dispersion)) / 2

    def log_below(self, y: Floats, law: Law) -> Floats:
        return log_ndtr((y - law.eta) / np.sqrt(law.dispersion))

    def log_above(self, y: Floats, law: Law) -> Floats:
        return log_ndtr((law.eta - y) / np.sqrt(law.dispersion))

    def in_statsmodels(self, families: Any, dispersion: float) -> Any:
        return families.Gaussian()


class Gamma(Family):
    """The dispersion is 1 / shape, the squared coefficient of variation."""

    needs = "numbers above 0"
    counts = False
    dispersions = (1e-9, 1e4)

    def support(self, trials: Floats) -> tuple[float, Floats | float]:
        return 1e-250, FARTHEST

    def allows(self, y: Floats, trials: Floats) -> Bools:
        return y > 0

    def variance(self, law: Law) -> Floats:
        return law.dispersion * np.exp(2 * law.eta)

    def log_density(self, y: Floats, law: Law) -> Floats:
        shape, x = 1 / law.dispersion, self._in_scales(y, law)
        return shape * np.log(x) - x - gammaln(shape) - np.log(y)

    def log_below(self, y: Floats, law: Law) -> Floats:
        return log_gamma_below(1 / law.dispersion, self._in_scales(y, law))

    def log_above(self, y: Floats, law: Law) -> Floats:
        return log_gamma_above(1 / law.dispersion, self._in_scales(y, law))

    def in_statsmodels(self, families: Any, dispersion: float) -> Any:
        return families.Gamma(families.links.Log())

    def _in_scales(self, y: Floats, law: Law) -> Floats:
        return y * np.exp(-law.eta) / law.dispersion


class Poisson(Family):
    def variance(self, law: Law) -> Floats:
        return np.exp(law.eta)

    def log_density(self, y: Floats, law: Law) -> Floats:
        return y * law.eta - np.exp(law.eta) - gammaln(y + 1)

    def log_below(self, y: Floats, law: Law) -> Floats:
        return log_gamma_above(y + 1, np.exp(law.eta))

    def log_above(self, y: Floats, law: Law) -> Floats:
        return np.where(y > 0, log_gamma_below(y, np.exp(law.eta)), 0.0)

    def in_statsmodels(self, families: Any, dispersion: float) -> Any:
        return families.Poisson()


class NegativeBinomial(Family):
    """The dispersion is α in: variance = mean + α × mean²."""

    dispersions = (1e-8, 1e4)

    def variance(self, law: Law) -> Floats:
        return np.exp(law.eta) + law.dispersion * np.exp(2 * law.eta)

    def widened(self, dispersion: float, factor: Floats, mean: float) -> Floats:
        return np.clip(factor * (dispersion + 1 / mean) - 1 / mean, *self.dispersions)

    def log_density(self, y: Floats, law: Law) -> Floats:
        size, log_odds = self._size_and_log_odds(law)
        ways = -np.log(y + size) - betaln(size, y + 1)
        return ways + size * log_expit(-log_odds) + y * log_expit(log_odds)

    def log_below(self, y: Floats, law: Law) -> Floats:
        size, log_odds = self._size_and_log_odds(law)
        return log_beta_below(size, y + 1, -log_odds)

    def log_above(self, y: Floats, law: Law) -> Floats:
        size, log_odds = self._size_and_log_odds(law)
        return np.where(y > 0, log_beta_below(y, size, log_odds), 0.0)

    def in_statsmodels(self, families: Any, dispersion: float) -> Any:
        return families.NegativeBinomial(alpha=dispersion)

    def _size_and_log_odds(self, law: Law) -> tuple[float, Floats]:
        return 1 / law.dispersion, law.eta + np.log(law.dispersion)


class Binomial(Family):
    """Successes in a known number of trials, with a logit link."""

    needs = "whole numbers from 0 up to the row's trials (1 unless `trials` names a column)"
    eta_limit = 30.0

    def support(self, trials: Floats) -> tuple[float, Floats | float]:
        return 0.0, trials

    def mean(self, law: Law) -> Floats:
        return law.trials * expit(law.eta)

    def variance(self, law: Law) -> Floats:
        return law.trials * expit(law.eta) * expit(-law.eta)

    def log_density(self, y: Floats, law: Law) -> Floats:
        failures = law.trials - y
        ways = -np.log(law.trials + 1) - betaln(y + 1, failures + 1)
        return ways + y * log_expit(law.eta) + failures * log_expit(-law.eta)

    def log_below(self, y: Floats, law: Law) -> Floats:
        return np.where(y < law.trials, log_beta_below(law.trials - y, y + 1, -law.eta), 0.0)

    def log_above(self, y: Floats, law: Law) -> Floats:
        return np.where(y > 0, log_beta_below(y, law.trials - y + 1, law.eta), 0.0)

    def in_statsmodels(self, families: Any, dispersion: float) -> Any:
        return families.Binomial()


FAMILIES: dict[str, Family] = {
    "normal": Normal(),
    "gamma": Gamma(),
    "poisson": Poisson(),
    "negative_binomial": NegativeBinomial(),
    "binomial": Binomial(),
}
