"""How far a detector can be trusted: inspection, column selection, cross-validation, evaluation."""

from tocsin.validation._audit import audit
from tocsin.validation._audit_result import Audit
from tocsin.validation._benchmark import benchmark
from tocsin.validation._benchmark_result import Benchmark
from tocsin.validation._collinearity import vif
from tocsin.validation._cross_validation import cross_validate, validate
from tocsin.validation._ensemble_gain import BiasVariance, bias_variance, member_auroc
from tocsin.validation._evaluation import evaluate
from tocsin.validation._evaluation_result import Evaluation
from tocsin.validation._inspection import Inspection, inspect
from tocsin.validation._select_columns import forward_select, select_columns
from tocsin.validation._selector import Selection
from tocsin.validation._validation_result import Validation

__all__ = [
    "Audit",
    "Benchmark",
    "BiasVariance",
    "Evaluation",
    "Inspection",
    "Selection",
    "Validation",
    "audit",
    "benchmark",
    "bias_variance",
    "cross_validate",
    "evaluate",
    "forward_select",
    "inspect",
    "member_auroc",
    "select_columns",
    "validate",
    "vif",
]
