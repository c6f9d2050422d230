"""Measures that count rows one by one, with no regard to their order."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tocsin.metrics.base import (
    NO_ALARM,
    NO_ANOMALY,
    NO_NORMAL,
    POINT_TITLES,
    Ranking,
    binomial_interval,
    labels_and_alarms,
    labels_and_scores,
    one_class,
    or_none,
    share,
)


@dataclass(frozen=True)
class PointMetrics:
    """`confusion` is ((true normal, false alarms), (missed, caught)), as in scikit-learn.

    `false_alarm_interval` is the exact 95% interval (Clopper and Pearson 1934), which takes the
    rows to be independent. `undefined` gives the reason for each figure that is NaN.
    """

    confusion: tuple[tuple[int, int], tuple[int, int]]
    accuracy: float
    precision: float
    recall: float
    f1: float
    false_alarm_rate: float
    false_alarm_interval: tuple[float, float]
    auroc: float
    average_precision: float
    undefined: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with None for NaN."""
        return {
            "confusion": [list(row) for row in self.confusion],
            **{name: or_none(getattr(self, name)) for name in POINT_TITLES},
            "false_alarm_interval": [or_none(end) for end in self.false_alarm_interval],
            "undefined": dict(self.undefined),
        }

    def __str__(self) -> str:
        (quiet, false), (missed, caught) = self.confusion
        lines = [
            f"Caught {caught:,} of {caught + missed:,} anomalous rows; "
            f"false alarms on {false:,} of {false + quiet:,} normal rows."
        ]
        for name, title in POINT_TITLES.items():
            if name in self.undefined:
                figure = f"undefined: {self.undefined[name]}"
            elif name == "false_alarm_rate":
                low, high = self.false_alarm_interval
                figure = f"{self.false_alarm_rate:.2%} (95% interval {low:.2%} to {high:.2%})"
            else:
                figure = f"{getattr(self, name):.4f}"
            lines.append(f"{title:<19}{figure}")
        return "\n".join(lines)


def point_metrics(
    labels: ArrayLike, alarms: ArrayLike, scores: ArrayLike | None = None
) -> PointMetrics:
    """The confusion matrix and what follows from it; given scores, also how well they rank.

    >>> point_metrics([0, 0, 1, 1], [0, 1, 1, 1]).f1
    0.8
    """
    labels, alarms = labels_and_alarms(labels, alarms)
    anomalies, raised = int(labels.sum()), int(alarms.sum())
    caught = int(np.count_nonzero(labels & alarms))
    normal, false = len(labels) - anomalies, raised - caught

    auroc = average_precision = math.nan
    unranked: str | None = "no scores were given"
    if scores is not None:
        labels, scores = labels_and_scores(labels, scores)
        if not (unranked := one_class(labels)):
            ranking = Ranking.of(labels, scores)
            auroc, average_precision = ranking.auroc(), ranking.average_precision()

    reasons = {
        "accuracy": None if len(labels) else "there is no labelled row",
        "precision": None if raised else NO_ALARM,
        "recall": None if anomalies else NO_ANOMALY,
        "f1": None if anomalies else NO_ANOMALY,
        "false_alarm_rate": None if normal else NO_NORMAL,
        "auroc": unranked,
        "average_precision": unranked,
    }
    return PointMetrics(
        confusion=((normal - false, false), (anomalies - caught, caught)),
        accuracy=share(normal - false + caught, len(labels)),
        precision=share(caught, raised),
        recall=share(caught, anomalies),
        f1=2 * caught / (anomalies + raised) if anomalies else math.nan,
        false_alarm_rate=share(false, normal),
        false_alarm_interval=binomial_interval(false, normal),
        auroc=auroc,
        average_precision=average_precision,
        undefined={name: reason for name, reason in reasons.items() if reason},
    )
