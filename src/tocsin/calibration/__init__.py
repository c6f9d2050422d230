"""From scores to p-values and thresholds."""

from tocsin.calibration._budget import by_counts, within_budget
from tocsin.calibration._drift import (
    LEAST_ROWS,
    VERDICTS,
    WINDOW,
    Drift,
    Recent,
    Reference,
)
from tocsin.calibration._in_time import held_out_in_time
from tocsin.calibration._laws import INCIDENT_ROWS, Ranks
from tocsin.calibration._pruning import CONSERVATIVE, pruned_law
from tocsin.calibration._rules import (
    DEFAULT_RATE,
    MAX_CALIBRATION_ROWS,
    RULES,
    Calibration,
    check_rate,
    chi_square,
    even_odds,
    float_at,
    held_out,
    pruned,
    quota,
    thinned,
    three_sigma,
)
from tocsin.calibration._runs import LONGEST_RUN, PLAINLY_STUCK, RunLengths
from tocsin.calibration._score_counts import LEAST_FAULT, ScoreCounts, runs_passing

__all__ = [
    "CONSERVATIVE", "DEFAULT_RATE", "INCIDENT_ROWS", "LEAST_FAULT", "LEAST_ROWS", "LONGEST_RUN",
    "MAX_CALIBRATION_ROWS", "PLAINLY_STUCK", "RULES", "VERDICTS", "WINDOW", "Calibration", "Drift",
    "Ranks", "Recent", "Reference", "RunLengths", "ScoreCounts", "by_counts", "check_rate",
    "chi_square", "even_odds", "float_at", "held_out", "held_out_in_time", "pruned", "pruned_law",
    "quota", "runs_passing", "thinned", "three_sigma", "within_budget",
]  # fmt: skip
