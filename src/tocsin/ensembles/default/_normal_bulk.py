"""Whether most rows follow one normal law, which lets the default use sharper members."""

import numpy as np
from scipy.special import chdtri

from tocsin._types import Floats
from tocsin.detectors import RobustHotelling
from tocsin.detectors.base import Rows

_CHECKED = np.array([0.1, 0.5, 0.8])
_TOLERATED = 0.2
_WIDEST = 32
_GROSS, _RARE = 1e-10, 1e-4  # Tail probabilities.


def near_normal(lengths: Floats, width: int) -> bool:
    """Whether the bulk of these Mahalanobis distances is that of a normal law."""
    gaps = np.quantile(lengths, _CHECKED) - np.sqrt(chdtri(width, 1 - _CHECKED))
    return bool(np.abs(gaps).max() < _TOLERATED + 1 / np.sqrt(len(lengths)))


def normal_but_for_gross_outliers(rows: Rows) -> bool:
    """Whether a few rows lie very far out, with no heavy tail leading up to them."""
    if rows.width > min(_WIDEST, len(rows) / 10):
        return False
    robust = RobustHotelling()
    robust.learn(rows)
    squares = robust._score_all(rows)
    gross = squares > chdtri(rows.width, _GROSS)
    if not 0 < gross.mean() <= 0.15:
        return False
    rest = squares[~gross]
    light_tailed = (rest > chdtri(rows.width, _RARE)).sum() <= 2 + len(rest) / 1000
    return bool(light_tailed) and near_normal(np.sqrt(rest), rows.width)
