"""Detectors that hold each sensor's window against that sensor's normal windows."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Cause, Rows, Symptom
from tocsin.kernels import parallel_map
from tocsin.registry import part
from tocsin.series.base import culprits, pruned_beyond
from tocsin.series.windows._base import FilledSensor, WindowDetector, training_shift

_WINDOWS_FOR_SCALE = 512
_PLAUSIBLE = 3.0
# Floors, in a sensor's standard deviations, so that rounding in a noiseless series does not alarm.
_LEAST_DISTANCE = 1e-4
_LEAST_UNIT = 1e-3


class Match(NamedTuple):
    """Each window's distance per row from its normal counterpart, and how that one ends."""

    distance: Floats
    last: Floats


class Shapes(Protocol):
    """The normal windows of one sensor."""

    def match(self, series: Floats, ends: Ints, window: int, shift: int | None) -> Match:
        """Given a `shift`, the windows are training ones and must not be matched to themselves."""


@part("sensor_norm")
@dataclass(frozen=True)
class _SensorModel:
    """A sensor's shapes, and how far from them its training windows usually are."""

    shapes: Shapes
    usual: float
    unit: float


class ShapeDetector(WindowDetector):
    """The score is the strangest sensor's distance, in spreads above its usual distance."""

    window: int | str = "auto"
    _: KW_ONLY
    random_state: int | None = 0

    def _learn_shapes(self, rows: Rows, series: Floats, ends: Ints, seed: int) -> Shapes:
        """Learn from one sensor's windows. `ends` are in order, and there is at least one."""
        raise NotImplementedError

    def fit_rows(self, rows: Rows, *, within: bool = False) -> Self:
        super().fit_rows(rows, within=within)
        if within and self.calibration == "held_out" and self.false_alarm_rate is not None:
            self.calibration_ = pruned_beyond(
                self.training_scores_, self.false_alarm_rate, _PLAUSIBLE
            )
        return self

    def learn(self, rows: Rows) -> None:
        assert rows.steps is not None
        self._choose_window(rows)
        steps, seed = np.unique(rows.steps), int(self.seeded_generator().integers(2**31))

        def learn(sensor: FilledSensor) -> _SensorModel | None:
            ends = steps[sensor.usable[steps]]
            if not len(ends):
                return None
            shapes = self._learn_shapes(rows, sensor.series, ends, seed)
            sample = sample_of(ends, _WINDOWS_FOR_SCALE, seed + 1)
            found = shapes.match(sensor.series, sample, self.window_, training_shift(rows)).distance
            if np.isnan(found).all():
                return None
            usual, high = np.nanquantile(np.maximum(found, _LEAST_DISTANCE), [0.5, 0.84])
            return _SensorModel(shapes, usual, max(high - usual, 0.05 * usual, _LEAST_UNIT))

        self.norms_ = parallel_map(learn, self._sensors(rows))
        self._notice_unwatched([norm is None for norm in self.norms_], rows)

    def score_rows(self, rows: Rows) -> Floats:
        return np.nan_to_num(np.fmax.reduce(self._z_scores(rows, self._sensors(rows)), axis=1))

    def explain(self, rows: Rows) -> list[list[Cause]]:
        assert rows.steps is not None
        sensors, unusual = self._sensors(rows), (Symptom.UNUSUAL, self.window_, "shape")
        z_scores = np.nan_to_num(self._z_scores(rows, sensors)).clip(1e-9)
        expected = np.column_stack([m.last for m in self._matches(rows, sensors, rows.steps)])
        errors = [np.hypot(norm.usual, norm.unit) if norm else 1.0 for norm in self.norms_]
        spread = self.scaling_.spread * np.where(np.isnan(expected), 1.0, errors)
        expected = self.scaling_.undo(np.nan_to_num(expected))
        z_scores[np.isnan(rows.table)] = 0.0
        return [
            [Cause(j, float(expected[t, j]), float(spread[t, j]), *unusual) for j in columns]
            for t, columns in enumerate(culprits(z_scores, z_scores))
        ]

    def _z_scores(self, rows: Rows, sensors: list[FilledSensor]) -> Floats:
        usual, unit = np.array([(n.usual, n.unit) if n else (0.0, 1.0) for n in self.norms_]).T

        def excesses(ends: Ints) -> Floats:
            found = np.column_stack([m.distance for m in self._matches(rows, sensors, ends)])
            return (np.maximum(found, _LEAST_DISTANCE) - usual) / unit

        return self._at_rows(rows, excesses)

    def _matches(self, rows: Rows, sensors: list[FilledSensor], ends: Ints) -> list[Match]:
        matches = []
        for norm, (series, usable) in zip(self.norms_, sensors, strict=True):
            found, asked = np.full((2, len(ends)), np.nan), usable[ends]
            if norm is not None and asked.any():
                shift = training_shift(rows)
                found[:, asked] = norm.shapes.match(series, ends[asked], self.window_, shift)
            matches.append(Match(*found))
        return matches


def sample_of(ends: Ints, most: int, seed: int) -> Ints:
    """A random sample, in order. A fixed stride could fall into step with the period."""
    if len(ends) <= most:
        return ends
    return np.sort(np.random.default_rng(seed).choice(ends, most, replace=False))
