"""What a model promises and what a run found, as data and in words."""

from tocsin.model.summary._records import (
    CellChange,
    CleanedCells,
    Criteria,
    Flood,
    LabelCounts,
    MachineSummary,
    ModelSummary,
    NewNormal,
    Promise,
    Provenance,
    Recalibration,
    RowCounts,
    RunSummary,
    SelectionSummary,
    Sensitivity,
    SilentMachine,
    Stretch,
    TopAlarm,
    flood_share,
)
from tocsin.model.summary._run_text import (
    describe_run,
    drift_advice,
    drift_lines,
    flood_advice,
    flood_text,
    has_failed,
    row_text,
)
from tocsin.model.summary._text import (
    budget_text,
    describe,
    duration_text,
    false_alarms_a_day,
    limits_text,
    model_lines,
    percent,
    roughly,
)

__all__ = [
    "CellChange", "CleanedCells", "Criteria", "Flood", "LabelCounts", "MachineSummary",
    "ModelSummary", "NewNormal", "Promise", "Provenance", "Recalibration", "RowCounts",
    "RunSummary", "SelectionSummary", "Sensitivity", "SilentMachine", "Stretch", "TopAlarm",
    "budget_text", "describe", "describe_run", "drift_advice", "drift_lines", "duration_text",
    "false_alarms_a_day", "flood_advice", "flood_share", "flood_text", "has_failed", "limits_text",
    "model_lines", "percent", "roughly", "row_text",
]  # fmt: skip
