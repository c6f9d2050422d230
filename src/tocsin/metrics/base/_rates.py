"""The titles of the figures on single rows, and the interval of a rate."""

import math

POINT_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "false_alarm_rate": "False-alarm rate",
    "auroc": "AU-ROC",
    "average_precision": "Average precision",
}


def binomial_interval(count: int, trials: int) -> tuple[float, float]:
    """The exact 95% interval of a rate."""
    from scipy.special import betaincinv  # Late, so that importing the metrics stays quick.

    if not trials:
        return math.nan, math.nan
    low = betaincinv(count, trials - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, trials - count, 0.975) if count < trials else 1.0
    return float(low), float(high)
