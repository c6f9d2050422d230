"""`inspect`: what to know about a table before fitting."""

from tocsin.validation.inspection._autocorrelation import alike_neighbours, notice_if_series
from tocsin.validation.inspection._collinearity import SUSPECT_VIF, inflation, vif
from tocsin.validation.inspection._flags import notice_constant_flags
from tocsin.validation.inspection._inspect import Inspection, inspect

__all__ = [
    "SUSPECT_VIF", "Inspection", "alike_neighbours", "inflation", "inspect",
    "notice_constant_flags", "notice_if_series", "vif",
]  # fmt: skip
