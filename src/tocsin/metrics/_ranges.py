"""Precision and recall for ranges (Tatbul et al. 2018)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_choice, require_within
from tocsin._types import Ints
from tocsin.metrics._events import Overlaps
from tocsin.metrics.base import NO_ALARM, NO_ANOMALY, labels_and_alarms, undefined


@dataclass(frozen=True)
class RangeMetrics:
    """`undefined` gives the reason for each figure that is NaN."""

    precision: float
    recall: float
    f_score: float
    undefined: dict[str, str]


def range_metrics(
    labels: ArrayLike,
    alarms: ArrayLike,
    alpha: float = 0.0,
    bias: str = "flat",
    cardinality: str = "one",
    beta: float = 1.0,
) -> RangeMetrics:
    """Recall averaged over events, precision averaged over runs of alarms, and their F-score.

    Args:
        alpha: The part of an event's recall that any alarm in it earns. The rest goes by overlap.
        bias: Where in an event an alarm counts most: "flat", "front", "back" or "middle".
            Precision always has flat weights and no reward for mere contact.
        cardinality: "reciprocal" divides a range's overlap by the number of its pieces; "one"
            does not.
        beta: How many times more recall weighs than precision in the F-score.
    """
    labels, alarms = labels_and_alarms(labels, alarms)
    require_within("alpha", alpha, 0, 1)
    require_within("beta", beta, 1e-6, 1e6)
    require_choice("bias", bias, _WEIGHT_OF_FIRST)
    require_choice("cardinality", cardinality, ("one", "reciprocal"))

    recall = _mean_reward(Overlaps.of(labels, alarms), alpha, bias, cardinality)
    precision = _mean_reward(Overlaps.of(alarms, labels), 0.0, "flat", cardinality)
    f_score = (1 + beta**2) * precision * recall / (beta**2 * precision + recall) if recall else 0.0
    reasons = {} if alarms.any() else {"precision": NO_ALARM}
    if not labels.any():
        reasons |= {"recall": NO_ANOMALY, "f_score": NO_ANOMALY}
    return RangeMetrics(precision, recall, f_score, reasons)


def range_f1(
    labels: ArrayLike,
    alarms: ArrayLike,
    alpha: float = 0.0,
    bias: str = "flat",
    cardinality: str = "one",
) -> float:
    """The F1 of `range_metrics`.

    >>> range_f1([1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0])
    0.4
    """
    found = range_metrics(labels, alarms, alpha, bias, cardinality)
    reason = found.undefined.get("f_score")
    return undefined("Range F1", reason) if reason else found.f_score


def _mean_reward(ranges: Overlaps, alpha: float, bias: str, cardinality: str) -> float:
    if not len(ranges.lengths):
        return math.nan
    weight, length = _WEIGHT_OF_FIRST[bias], ranges.lengths[ranges.run]
    covered = ranges.total(weight(ranges.end, length) - weight(ranges.begin, length))
    overlap = covered / weight(ranges.lengths, ranges.lengths)
    pieces = ranges.pieces()
    if cardinality == "reciprocal":
        overlap /= np.maximum(pieces, 1)
    return float((alpha * (pieces > 0) + (1 - alpha) * overlap).mean())


# The summed weight of the first k points of a range.


def _flat(k: Ints, length: Ints) -> Ints:
    return k


def _back(k: Ints, length: Ints) -> Ints:
    return k * (k + 1) // 2


def _front(k: Ints, length: Ints) -> Ints:
    return k * (length + 1) - _back(k, length)


def _middle(k: Ints, length: Ints) -> Ints:
    half = length // 2
    rising = _back(np.minimum(k, half), length)
    return rising + _front(np.maximum(k, half), length) - _front(half, length)


_WEIGHT_OF_FIRST = {"flat": _flat, "front": _front, "back": _back, "middle": _middle}
