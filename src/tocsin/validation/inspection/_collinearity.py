"""Variance inflation factors (Marquardt 1970)."""

from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing, notice
from tocsin._types import Floats
from tocsin.detectors.base import Scaling
from tocsin.errors import TocsinError
from tocsin.tables.io import check_width, read_table

SUSPECT_VIF = 10.0
# Shares of the largest variance, and of a column's own, that rounding can account for.
_NO_VARIANCE = 1e-13
_NO_PART = 1e-10


def vif(frame: Any) -> pd.Series:
    """For each numeric column, 1 / (1 − R²) of its regression on the others, on complete rows.

    Over 10 is suspect. It is infinite for exact collinearity, and NaN for a constant.
    """
    table = read_table(frame)
    numeric = table.select_dtypes(include=["number", "bool"], exclude="timedelta")
    if not numeric.shape[1]:
        raise TocsinError("VIF needs numeric columns, and the data has none.")
    if others := [name for name in table.columns if name not in numeric.columns]:
        notice(f"VIF leaves out the columns that are not numbers: {listing(others)}.")
    values = numeric.to_numpy(dtype=np.float64, na_value=np.nan)
    complete = np.isfinite(values).all(axis=1)
    if complete.sum() < 2:
        raise TocsinError(
            f"VIF needs 2 rows with no missing value, and the data has {complete.sum()}. "
            "Leave out the emptiest columns."
        )
    if not complete.all():
        notice(f"VIF leaves out {counted((~complete).sum(), 'row')} with missing values.")
    return pd.Series(inflation(values[complete]), index=numeric.columns, name="vif")


def inflation(values: Floats) -> Floats:
    """The diagonal of the inverse correlation matrix: every regression at the cost of one."""
    check_width(values.shape[1])
    scaling = Scaling.learn(values)
    varying = scaling.apply(values)[:, ~scaling.constant]
    variances, directions = np.linalg.eigh(varying.T @ varying / len(values))
    exact = variances <= _NO_VARIANCE * variances.max(initial=0.0)
    parts = directions**2
    finite = np.maximum(parts[:, ~exact] @ (1 / variances[~exact]), 1.0)
    factors = np.full(values.shape[1], np.nan)
    factors[~scaling.constant] = np.where(parts[:, exact].sum(axis=1) > _NO_PART, np.inf, finite)
    return factors
