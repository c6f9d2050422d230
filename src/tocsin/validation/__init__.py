"""How far a detector can be trusted: inspection, column selection, cross-validation, evaluation."""

from tocsin.validation._ensemble_gain import BiasVariance, bias_variance, member_auroc
from tocsin.validation.auditing import Audit, audit
from tocsin.validation.benchmarking import Benchmark, benchmark
from tocsin.validation.cross_validation import Validation, cross_validate, validate
from tocsin.validation.evaluation import Evaluation, evaluate
from tocsin.validation.inspection import Inspection, inspect, vif
from tocsin.validation.selection import Selection, forward_select, select_columns

__all__ = [
    "Audit", "Benchmark", "BiasVariance", "Evaluation", "Inspection", "Selection", "Validation",
    "audit", "benchmark", "bias_variance", "cross_validate", "evaluate", "forward_select",
    "inspect", "member_auroc", "select_columns", "validate", "vif",
]  # fmt: skip
