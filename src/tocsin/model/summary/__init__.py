"""What a model promises and what a run found, as data and in words."""

from tocsin.model.summary._records import (
    Flood,
    MachineSummary,
    ModelSummary,
    NewNormal,
    Promise,
    Provenance,
    Recalibration,
    RowCounts,
    RunSummary,
    Sensitivity,
    TopAlarm,
)
from tocsin.model.summary._run_text import (
    describe_run,
    drift_advice,
    drift_lines,
    flood_advice,
    flood_text,
    has_failed,
)
from tocsin.model.summary._text import describe, false_alarms_a_day, model_lines, percent, roughly

__all__ = [
    "Flood", "MachineSummary", "ModelSummary", "NewNormal", "Promise", "Provenance",
    "Recalibration", "RowCounts", "RunSummary", "Sensitivity", "TopAlarm", "describe",
    "describe_run", "drift_advice", "drift_lines", "false_alarms_a_day", "flood_advice",
    "flood_text", "has_failed", "model_lines", "percent", "roughly",
]  # fmt: skip
