"""`validate`: detectors compared on rows they did not see."""

from tocsin.validation.cross_validation._result import (
    Validation,
    failed_detectors,
    heading,
    undefined_lines,
)
from tocsin.validation.cross_validation._validate import cross_validate, validate

__all__ = [
    "Validation", "cross_validate", "failed_detectors", "heading", "undefined_lines", "validate",
]  # fmt: skip
