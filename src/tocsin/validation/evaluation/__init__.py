"""`evaluate`: any detector's scores against labels."""

from tocsin.validation.evaluation._evaluate import evaluate, evaluate_table, ranked_last
from tocsin.validation.evaluation._event_times import label_events
from tocsin.validation.evaluation._figures import (
    LOWER_IS_BETTER,
    OF_POINTS,
    TITLES,
    Yardstick,
    by_chance,
    measure,
)
from tocsin.validation.evaluation._labelled import Labelled, Roles, with_labels
from tocsin.validation.evaluation._result import Evaluation, figure_text

__all__ = [
    "LOWER_IS_BETTER", "OF_POINTS", "TITLES", "Evaluation", "Labelled", "Roles", "Yardstick",
    "by_chance", "evaluate", "evaluate_table", "figure_text", "label_events", "measure",
    "ranked_last", "with_labels",
]  # fmt: skip
