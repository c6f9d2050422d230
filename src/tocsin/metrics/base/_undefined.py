"""A measure that the labels leave undefined is NaN, and says why."""

import math

from tocsin._feedback import notice
from tocsin._types import Bools

NO_ANOMALY = "the labels hold no anomaly"
NO_NORMAL = "the labels hold no normal row"
NO_ALARM = "there is no alarm"


def one_class(labels: Bools) -> str | None:
    """Why these labels cannot judge a ranking, if they cannot."""
    if not labels.any():
        return NO_ANOMALY
    return NO_NORMAL if labels.all() else None


def undefined(metric: str, reason: str) -> float:
    """NaN, with a notice of the reason, which a float cannot carry."""
    notice(f"{metric} is undefined: {reason}.")
    return math.nan


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def or_none(value: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return float(value) if math.isfinite(value) else None
