"""Point adjustment (Xu et al. 2018), and the stricter forms that curb its flattery."""

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_count, require_within
from tocsin._types import Bools, Floats
from tocsin.metrics._events import Overlaps
from tocsin.metrics.base import NO_ANOMALY, labels_and_alarms, undefined


def point_adjusted_f1(
    labels: ArrayLike, alarms: ArrayLike, k_percent: float = 0, delay: int | None = None
) -> float:
    """F1 after an event with an alarm is counted as wholly detected.

    Random scores do well by this when events are long, so read it beside plain F1 and chance.

    Args:
        k_percent: Adjust only events with more than this percentage alarmed (PA%K, Kim et al.
            2022). At 100 the result is plain F1.
        delay: Count an event as wholly missed unless one of its first `delay + 1` rows alarms
            (Ren et al. 2019).

    >>> point_adjusted_f1([0, 1, 1, 1], [0, 0, 1, 0])
    1.0
    >>> point_adjusted_f1([0, 1, 1, 1], [0, 0, 1, 0], k_percent=50)
    0.5
    """
    labels, alarms = labels_and_alarms(labels, alarms)
    require_within("k_percent", k_percent, 0, 100)
    if delay is not None:
        require_count("delay", delay, least=0)
    if not labels.any():
        return undefined("Point-adjusted F1", NO_ANOMALY)
    events = Overlaps.of(labels, alarms)
    alarmed = events.covered()
    caught = np.where(100 * alarmed > k_percent * events.lengths, events.lengths, alarmed)
    if delay is not None:
        caught = caught[events.delays() <= delay]
    return float(_f1(caught.sum(), labels, alarms))


def pa_k_area(labels: ArrayLike, alarms: ArrayLike) -> float:
    """The mean of PA%K's F1 over every K from 0 to 100 (Kim et al. 2022), integrated exactly.

    >>> pa_k_area([1, 1, 1, 1, 0], [1, 0, 0, 0, 0])
    0.55
    """
    labels, alarms = labels_and_alarms(labels, alarms)
    if not labels.any():
        return undefined("The area under PA%K", NO_ANOMALY)
    events = Overlaps.of(labels, alarms)
    alarmed = events.covered()
    shares = alarmed / events.lengths
    order = np.argsort(shares)
    # As K passes an event's share, that event loses what adjustment gave it.
    lost = np.cumsum((events.lengths - alarmed)[order])
    caught = events.lengths.sum() - np.r_[0, lost]
    return float((_f1(caught, labels, alarms) * np.diff(shares[order], prepend=0, append=1)).sum())


def _f1(caught: Floats, labels: Bools, alarms: Bools) -> Floats:
    return 2 * caught / (caught + np.count_nonzero(alarms & ~labels) + np.count_nonzero(labels))
