"""What a model promises and what a run found, as data and in words."""

from tocsin.model.summary._records import (
    MachineSummary,
    ModelSummary,
    Promise,
    Provenance,
    Recalibration,
    RowCounts,
    RunSummary,
    TopAlarm,
)
from tocsin.model.summary._text import describe, describe_run, drift_lines, model_lines, percent

__all__ = [
    "MachineSummary", "ModelSummary", "Promise", "Provenance", "Recalibration", "RowCounts",
    "RunSummary", "TopAlarm", "describe", "describe_run", "drift_lines", "model_lines", "percent",
]  # fmt: skip
