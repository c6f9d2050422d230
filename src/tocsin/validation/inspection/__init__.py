"""`inspect`: what to know about a table before fitting."""

from tocsin.validation.inspection._autocorrelation import (
    autocorrelation,
    notice_if_series,
    remembering,
)
from tocsin.validation.inspection._collinearity import SUSPECT_VIF, inflation, vif
from tocsin.validation.inspection._inspect import Inspection, inspect

__all__ = [
    "SUSPECT_VIF", "Inspection", "autocorrelation", "inflation", "inspect", "notice_if_series",
    "remembering", "vif",
]  # fmt: skip
