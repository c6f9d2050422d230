"""From a table to a fitted model."""

from tocsin.model.training._guidance import incidents_per_second
from tocsin.model.training._machine import MISSING, MOST_DROPPED, MachineFit, Outcome
from tocsin.model.training._options import Options
from tocsin.model.training._peers import compare_peers
from tocsin.model.training._recalibration import recalibrated
from tocsin.model.training._summarising import JobFacts
from tocsin.model.training._training import Results, fit_machines, look_within, schema_for, train

__all__ = [
    "MISSING", "MOST_DROPPED", "JobFacts", "MachineFit", "Options", "Outcome", "Results",
    "compare_peers", "fit_machines", "incidents_per_second", "look_within", "recalibrated",
    "schema_for", "train",
]  # fmt: skip
