"""The anomalies that can be planted in a series, in the classes of Chandola et al. (2009)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tocsin._types import Floats


@dataclass(frozen=True)
class Fault:
    """`readings(sensor, rows)` is what the faulty sensor shows on those rows."""

    length: int
    readings: Callable[[Floats, slice], Floats]


def _spike(sensor: Floats, rows: slice) -> Floats:
    return np.full(1, sensor.max() + 1.5 * sensor.std())


def _out_of_season(sensor: Floats, rows: slice) -> Floats:
    """Readings that are usual at another time of the cycle: its peak, or else its trough."""
    low, high = np.quantile(sensor, [0.1, 0.9])
    here = sensor[rows].mean()
    return sensor[rows] - here + (high if here < (low + high) / 2 else low)


def _level_shift(sensor: Floats, rows: slice) -> Floats:
    return sensor[rows] + 1.5 * sensor.std()


def _drift(sensor: Floats, rows: slice) -> Floats:
    return sensor[rows] + np.linspace(0.2, 2.5, rows.stop - rows.start) * sensor.std()


def _stuck(sensor: Floats, rows: slice) -> Floats:
    return np.full(rows.stop - rows.start, sensor[rows.start - 1])


def _shape_change(sensor: Floats, rows: slice) -> Floats:
    """Four quick swings, as of a control loop that hunts."""
    turns = np.linspace(0, 4, rows.stop - rows.start + 2)[1:-1]
    return sensor[rows] + 0.7 * sensor.std() * np.sin(2 * np.pi * turns)


def _broken_relation(sensor: Floats, rows: slice) -> Floats:
    """The sensor moves against the others, within its usual range."""
    low, high = np.quantile(sensor, [0.05, 0.95])
    here = sensor[rows].mean()
    opposite = here + 0.4 * (high - low) * (1 if here < (low + high) / 2 else -1)
    return opposite - 0.5 * (sensor[rows] - here)


FAULTS = {
    "spike": Fault(1, _spike),
    "out_of_season": Fault(6, _out_of_season),
    "level_shift": Fault(40, _level_shift),
    "drift": Fault(60, _drift),
    "stuck": Fault(40, _stuck),
    "shape_change": Fault(48, _shape_change),
    "broken_relation": Fault(40, _broken_relation),
}
