"""Whether most rows follow one normal law, which lets the default use sharper members."""

import numpy as np
from scipy.special import chdtri

from tocsin._types import Floats
from tocsin.detectors import RobustHotelling
from tocsin.detectors.base import Rows

_QUANTILES = np.array([0.1, 0.5, 0.8])
_TOLERANCE = 0.2
_MOST_COLUMNS = 32
_GROSS, _RARE = 1e-10, 1e-4  # Tail probabilities.


def near_normal(lengths: Floats, width: int) -> bool:
    """Whether the bulk of these Mahalanobis distances is that of a normal law."""
    gaps = np.quantile(lengths, _QUANTILES) - np.sqrt(chdtri(width, 1 - _QUANTILES))
    return bool(np.abs(gaps).max() < _TOLERANCE + 1 / np.sqrt(len(lengths)))


def fit_to_normal_bulk(rows: Rows) -> RobustHotelling | None:
    """A robust fit, if the rows are normal but for a few gross outliers, with no heavy tail."""
    if rows.width > min(_MOST_COLUMNS, len(rows) / 10):
        return None
    robust = RobustHotelling()
    robust.learn(rows)
    squares = robust.score_all(rows)
    gross = squares > chdtri(rows.width, _GROSS)
    if not 0 < gross.mean() <= 0.15:
        return None
    rest = squares[~gross]
    light_tailed = (rest > chdtri(rows.width, _RARE)).sum() <= 2 + len(rest) / 1000
    return robust if light_tailed and near_normal(np.sqrt(rest), rows.width) else None
