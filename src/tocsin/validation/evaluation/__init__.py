"""`evaluate`: any detector's scores against labels."""

from tocsin.validation.evaluation._evaluate import evaluate, evaluate_table, ranked_last
from tocsin.validation.evaluation._event_times import label_events
from tocsin.validation.evaluation._figures import (
    LOWER_IS_BETTER,
    POINT_METRICS,
    TITLES,
    MetricOptions,
    by_chance,
    measure,
)
from tocsin.validation.evaluation._labelled import ColumnOptions, Labelled, with_labels
from tocsin.validation.evaluation._result import Evaluation, figure_text

__all__ = [
    "LOWER_IS_BETTER", "POINT_METRICS", "TITLES", "ColumnOptions", "Evaluation", "Labelled",
    "MetricOptions", "by_chance", "evaluate", "evaluate_table", "figure_text", "label_events",
    "measure", "ranked_last", "with_labels",
]  # fmt: skip
