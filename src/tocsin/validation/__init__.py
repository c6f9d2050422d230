"""How far a detector can be trusted: inspection, column selection, cross-validation, evaluation."""

from tocsin.validation._collinearity import vif
from tocsin.validation._validation_result import Validation
from tocsin.validation._why_it_works import bias_variance, member_auroc

__all__ = [
    "Validation",
    "bias_variance",
    "member_auroc",
    "vif",
]
