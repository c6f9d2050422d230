"""What the metrics share: checked inputs, rankings and runs."""

from tocsin.metrics.base._inputs import MAX_WINDOW, as_flags, labels_and_alarms, labels_and_scores
from tocsin.metrics.base._ranking import Ranking, auroc, average_precision
from tocsin.metrics.base._rates import POINT_TITLES, binomial_interval
from tocsin.metrics.base._runs import adjusted_scores, runs, widened
from tocsin.metrics.base._undefined import (
    NO_ALARM,
    NO_ANOMALY,
    NO_NORMAL,
    one_class,
    or_none,
    share,
    undefined,
)

__all__ = [
    "MAX_WINDOW", "NO_ALARM", "NO_ANOMALY", "NO_NORMAL", "POINT_TITLES", "Ranking",
    "adjusted_scores", "as_flags", "auroc", "average_precision", "binomial_interval",
    "labels_and_alarms", "labels_and_scores", "one_class", "or_none", "runs", "share", "undefined",
    "widened",
]  # fmt: skip
