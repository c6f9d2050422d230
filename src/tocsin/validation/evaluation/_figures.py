"""Every figure of an evaluation, for a detector's scores and for random ones alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tocsin import metrics
from tocsin._checks import require_count
from tocsin._feedback import collect_notices, progress
from tocsin._types import Bools, Floats
from tocsin.metrics.base import MAX_WINDOW, POINT_TITLES, Ranking, adjusted_scores, one_class

RANK_BASED = ("vus_pr", "vus_roc", "range_auc_pr", "range_auc_roc", "average_precision", "auroc")
POINT_METRICS = (
    "average_precision", "auroc", "precision", "recall", "f1", "accuracy", "false_alarm_rate",
)  # fmt: skip
TITLES = {
    "vus_pr": "VUS-PR",
    "vus_roc": "VUS-ROC",
    "range_auc_pr": "Range-AUC-PR",
    "range_auc_roc": "Range-AUC-ROC",
    **{name: POINT_TITLES[name] for name in POINT_METRICS},
    "point_adjusted_f1": "Point-adjusted F1",
    "pa_k_area": "Area under PA%K",
    "delay_f1": "Delay-limited F1",
    "range_precision": "Range precision",
    "range_recall": "Range recall",
    "range_f1": "Range F1",
    "event_recall": "Event recall",
    "mean_delay": "Mean delay, in rows",
    "false_alarm_runs": "False-alarm runs",
}
LOWER_IS_BETTER = ("false_alarm_rate", "mean_delay", "false_alarm_runs")
_MOST_DRAWS = 20
_DRAWN_ROWS = 2_000_000


@dataclass(frozen=True)
class MetricOptions:
    """The settings of the measures. A plain table, which is not `in_time`, has no events."""

    in_time: bool = True
    window: int = 100
    thresholds: int | None = None
    delay: int = 10

    def __post_init__(self) -> None:
        require_count("window", self.window, least=0, most=MAX_WINDOW)
        require_count("delay", self.delay, least=0)
        if self.thresholds is not None:
            require_count("thresholds", self.thresholds, least=2)


@dataclass(frozen=True, eq=False)
class Figures:
    values: dict[str, float]
    alarms: Bools
    threshold: float | None
    volume: metrics.RangeAreas | None


def measure(labels: Bools, scores: Floats, alarms: Bools | None, options: MetricOptions) -> Figures:
    """With no `alarms`, the threshold is the one that gives the best F1 on these labels.

    The adjusted F1s then get their own best thresholds, since that is how papers report them.
    """
    threshold = None
    tuned = alarms is None and not one_class(labels)
    if alarms is None:
        threshold = _best_threshold(labels, scores) if tuned else None
        alarms = np.zeros_like(labels) if threshold is None else scores >= threshold

    def adjusted_f1(delay: int | None) -> float:
        raised = alarms
        if tuned:
            raised = scores >= _best_threshold(labels, adjusted_scores(labels, scores, delay))
        return metrics.point_adjusted_f1(labels, raised, delay=delay)

    points = metrics.point_metrics(labels, alarms, scores)
    values = {name: getattr(points, name) for name in POINT_METRICS}
    if not options.in_time:
        return Figures(values, alarms, threshold, None)

    with collect_notices(mute=True):  # The caller says once why figures are undefined.
        volume = metrics.vus(labels, scores, options.window, options.thresholds)
        ranges = metrics.range_metrics(labels, alarms)
        events = metrics.event_metrics(labels, alarms)
        values |= {
            "vus_pr": volume.pr,
            "vus_roc": volume.roc,
            "range_auc_pr": float(volume.pr_by_buffer[-1]),
            "range_auc_roc": float(volume.roc_by_buffer[-1]),
            "point_adjusted_f1": adjusted_f1(None),
            "pa_k_area": metrics.pa_k_area(labels, alarms),
            "delay_f1": adjusted_f1(options.delay),
            "range_precision": ranges.precision,
            "range_recall": ranges.recall,
            "range_f1": ranges.f_score,
            "event_recall": events.recall,
            "mean_delay": events.mean_delay,
            "false_alarm_runs": events.false_alarm_runs,
        }
    return Figures({name: values[name] for name in TITLES}, alarms, threshold, volume)


def by_chance(
    labels: Bools, n_alarms: int | None, options: MetricOptions, seed: int
) -> pd.DataFrame:
    """A row of figures for each draw of random scores; fewer draws as the series grows.

    Each raises `n_alarms` alarms, or, if that is None, has its threshold tuned on the labels too.
    """
    rng = np.random.default_rng(seed)
    draws = int(np.clip(_DRAWN_ROWS // len(labels), 1, _MOST_DRAWS))
    rows = []
    with progress("Drawing random scores", draws) as advance:
        for _ in range(draws):
            scores = np.arange(len(labels), dtype=float)
            rng.shuffle(scores)
            alarms = None if n_alarms is None else scores >= len(labels) - n_alarms
            rows.append(measure(labels, scores, alarms, options).values)
            advance(1)
    return pd.DataFrame(rows, dtype=float)


def _best_threshold(labels: Bools, scores: Floats) -> float:
    return Ranking.of(labels, scores).best_threshold()
