"""What a model promises and what a run found, as data and in words."""

from tocsin.model.summary._drift import Watch, check_machines, drift_lines
from tocsin.model.summary._model import (
    Summary,
    calibration_summary,
    describe,
    machine_name,
    machine_summary,
    model_lines,
    model_summary,
    percent,
)
from tocsin.model.summary._tally import Count, Tally, describe_run

__all__ = [
    "Count", "Summary", "Tally", "Watch", "calibration_summary", "check_machines", "describe",
    "describe_run", "drift_lines", "machine_name", "machine_summary", "model_lines",
    "model_summary", "percent",
]  # fmt: skip
