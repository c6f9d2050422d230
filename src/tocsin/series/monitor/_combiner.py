"""The Combiner: from the departures of many checks and sensors to one score."""

import numpy as np

from tocsin._types import Floats
from tocsin.detectors.base import Constraints
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._findings import Findings
from tocsin.series.monitor._panel import Panel


def unexcused(panel: Panel, found: Findings, given: Constraints | None) -> Floats:
    """The departures, with 0 for those that the user's direction, tolerance or context excuse."""
    if given is None or not given.excuses_any:
        return found.departures
    rests = np.concatenate([found.levels.rest[None], found.expectations[0]])
    readings = panel.baseline.readings(found.levels, rests)
    # A stuck sensor is as far off as its level is, and a noisy one as its last reading.
    expected = np.concatenate([readings[1:], readings[1:2]])
    errors = readings[0] - expected
    signed = np.array([*(each.check.signed for each in found.results), False])
    sides = np.where(signed[:, None, None], found.departures, errors)
    excused = (sides * given.direction < 0) | (np.abs(errors) < given.tolerated(expected))
    return np.where(excused | given.context, 0.0, found.departures)


def combined(strengths: Floats) -> Floats:
    """The strongest departure along the last axis, and more if several sensors depart at once."""
    sensors = softened(strengths)
    # Summed in order, so that the batch's shape cannot change the last bit.
    excess = np.cumsum(np.maximum(sensors - tuned.JOINT_FROM, 0.0) ** 2, axis=-1)[..., -1]
    return np.minimum(sensors.max(axis=-1), tuned.JOINT_FROM) + np.sqrt(excess)


def softened(strength: Floats) -> Floats:
    """A score from a departure. It grows slowly past `GROSS`, so that no tail is fitted to 1e9."""
    excess = np.log(np.maximum(strength / tuned.GROSS, 1.0))
    return np.minimum(strength, tuned.GROSS * (1 + excess))


def hardened(score: Floats) -> Floats:
    """The departure that has this score."""
    return np.minimum(score, tuned.GROSS) * np.exp((score / tuned.GROSS - 1).clip(0.0, 50.0))
