"""Logarithms of the incomplete gamma and beta functions, which stay finite where SciPy's underflow.

Past that point each is the first convergent of its continued fraction (DLMF 8.9 and 8.17), which
so far out is right to about three digits.
"""

import numpy as np
from scipy.special import betainc, betaln, expit, gammainc, gammaincc, gammaln, log_expit

from tocsin._types import Floats

_SMALLEST = 1e-250


def log_gamma_below(a: Floats | float, x: Floats) -> Floats:
    """log P(G ≤ x), for G gamma of shape `a`."""
    with np.errstate(all="ignore"):
        far = a * np.log(x) - x - gammaln(a + 1) - np.log1p(-x / (a + 1))
        return _joined(gammainc(a, x), far)


def log_gamma_above(a: Floats | float, x: Floats) -> Floats:
    """log P(G ≥ x), for G gamma of shape `a`."""
    with np.errstate(all="ignore"):
        far = a * np.log(x) - x - gammaln(a) - np.log(x + 1 - a)
        return _joined(gammaincc(a, x), far)


def log_beta_below(a: Floats | float, b: Floats | float, log_odds: Floats) -> Floats:
    """log P(B ≤ x), for B beta of shapes `a` and `b`, given the log-odds of x."""
    with np.errstate(all="ignore"):
        x = expit(log_odds)
        far = a * log_expit(log_odds) + b * log_expit(-log_odds) - np.log(a) - betaln(a, b)
        return _joined(betainc(a, b, x), far - np.log1p(-x * (a + b) / (a + 1)))


def _joined(exact: Floats, far: Floats) -> Floats:
    # The cap keeps the join in order, and `fmin` passes over a convergent lost to rounding.
    return np.where(exact > _SMALLEST, np.log(exact), np.fmin(far, np.log(_SMALLEST)))
