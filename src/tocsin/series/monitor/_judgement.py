"""From what the checks found to scores, their causes and the expected band."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.calibration import PLAINLY_STUCK
from tocsin.detectors.base import Band, Cause, Constraints, Symptom
from tocsin.series.base import culprits
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._panel import CheckResult, Findings, Panel


@dataclass(frozen=True)
class Judgement:
    """The findings on some rows, less what the `given` direction, tolerance and context excuse."""

    panel: Panel
    found: Findings
    given: Constraints | None

    @cached_property
    def departures(self) -> Floats:
        """As in `Findings`, with 0 for those that are excused."""
        if self.given is None or not self.given.excuses_any:
            return self.found.departures
        given, departures = self.given, self.found.departures.copy()
        observed = self._in_units(self.found.levels.rest)
        errors = observed - self._in_units(self._expectations[0])
        # A stuck sensor is as far off as its level is, and a noisy one as its last reading.
        errors = np.concatenate([errors, errors[:1]])
        signed = np.array([*(each.check.signed for each in self.found.results), False])
        sides = np.where(signed[:, None, None], departures, errors)
        excused = (sides * given.direction < 0) | (
            np.abs(errors) < given.tolerated(observed - errors)
        )
        departures[excused | given.context] = 0.0
        return departures

    @cached_property
    def by_sensor(self) -> Floats:
        """Each sensor's strongest departure in each row."""
        return np.abs(self.departures).max(axis=0)

    @cached_property
    def scores(self) -> Floats:
        """The strongest departure, and more where several sensors depart at once."""
        sensors = softened(self.by_sensor)
        # Summed in order, so that the batch's shape cannot change the last bit.
        excess = np.cumsum(np.maximum(sensors - tuned.JOINT_FROM, 0.0) ** 2, axis=1)[:, -1]
        return np.minimum(sensors.max(axis=1), tuned.JOINT_FROM) + np.sqrt(excess)

    def causes(self, rows: Ints) -> list[list[Cause]]:
        """The sensors to blame for each of these rows, worst first."""
        results, strength = self.found.results, np.abs(self.departures[:, rows])
        alone = [not result.check.reads_others for result in results] + [True]
        blamed = culprits(strength.max(axis=0), strength[alone].max(axis=0))
        # A plain rest is the reason, even if the forecasts that it spoils look stranger.
        stuck = (strength[-1] > PLAINLY_STUCK) | (strength[-1] > strength[:-1].max(axis=0))
        expected, spreads = self._expectations
        # A stuck sensor's last readings say nothing of what it should read.
        lasting = np.array([result.check.lag > 1 for result in results])[:, None, None]
        tightest = np.where(lasting, spreads[:, rows], np.inf).argmin(axis=0)
        chosen = np.zeros(expected.shape[1:], dtype=np.int64)
        chosen[rows] = np.where(stuck, tightest, strength[:-1].argmax(axis=0))
        level, spread = _pick(expected, chosen), _pick(spreads, chosen)
        value, low, high = self._in_units(np.array([level, level - spread, level + spread]))
        possible = np.array(self.panel.baseline.possible(self.found.levels, value, low, high))

        def cause(at: int, row: int, j: int) -> Cause:
            plain = Cause(j, float(value[row, j]), float(high[row, j] - low[row, j]) / 2)
            plain = plain.within(*possible[:, row, j].tolist())
            if stuck[at, j]:
                held = int(self.found.run_lengths[row, j])
                symptom = Symptom.STILL_STUCK if held >= self.panel.stuck.memory else Symptom.STUCK
                symptom = Symptom.NO_PAUSE if held < 0 else symptom
                return plain._replace(symptom=symptom, span=abs(held))
            result = results[chosen[row, j]]
            spanned = plain._replace(span=int(result.span[row, j]))
            return result.check.describe(spanned, result.departure[row, j])

        return [
            [cause(at, row, j) for j in sensors]
            for at, (row, sensors) in enumerate(zip(rows.tolist(), blamed, strict=True))
        ]

    def band(self, threshold: float) -> Band:
        """The readings that no check would alarm on alone, around the sharpest expectation."""
        reach = hardened(threshold)
        (expected, spreads), (values, units) = self._expectations, self._predictions
        limits = np.array([result.chart.interval(reach) for result in self._sources])
        lows, highs = values + units * limits.swapaxes(0, 1)[:, :, None]
        low, high = np.fmax.reduce(lows), np.fmin.reduce(highs)
        # Where the checks disagree, the one that the reading departs from most has the say.
        leading, agreed = np.abs(self.departures[:-1]).argmax(axis=0), low < high
        if not agreed.all():
            low = np.where(agreed, low, _pick(lows, leading))
            high = np.where(agreed, high, _pick(highs, leading))
        # An alarm shows the expectation that its reason quotes, also if it took several sensors.
        worst = self.by_sensor == self.by_sensor.max(axis=1, keepdims=True)
        blamed = (self.by_sensor > reach) | (worst & (self.scores > threshold)[:, None])
        level = _pick(expected, np.where(blamed, leading, spreads.argmin(axis=0)))
        value, low, high = self._in_units(np.array([level.clip(low, high), low, high]))
        value, low, high = self.panel.baseline.possible(self.found.levels, value, low, high)
        if (given := self.given) is None or not given.excuses_any:
            return Band(value, low, high)
        low = np.minimum(low, value - given.tolerated(value))
        high = np.maximum(high, value + given.tolerated(value))
        low[:, given.context | (given.direction > 0)] = -np.inf
        high[:, given.context | (given.direction < 0)] = np.inf
        return Band(value, low, high)

    @cached_property
    def _sources(self) -> list[CheckResult]:
        """For each check, the one that says what a sensor should read. For noise, the forecast."""
        results = self.found.results
        return [each if each.check.signed else results[at - 1] for at, each in enumerate(results)]

    @cached_property
    def _predictions(self) -> Floats:
        """The values of the `_sources`, then the spreads that their signals are measured in."""
        return np.array([result.expected for result in self._sources]).swapaxes(0, 1)

    @cached_property
    def _expectations(self) -> tuple[Floats, Floats]:
        """Each check's expected levels and their spreads. Where it has none, the first's."""
        values, units = self._predictions
        charts = [result.chart for result in self._sources]
        expected = values + units * np.array([chart.centre for chart in charts])[:, None]
        spreads = units * np.array([chart.sides for chart in charts])[:, :, :1].min(axis=1)
        unknown = np.isnan(expected)
        return np.where(unknown, expected[0], expected), np.where(unknown, spreads[0], spreads)

    def _in_units(self, rest: Floats) -> Floats:
        return self.panel.baseline.readings(self.found.levels, rest)


def softened(strength: Floats) -> Floats:
    """A score from a departure. It grows slowly past `GROSS`, so that no tail is fitted to 1e9."""
    excess = np.log(np.maximum(strength / tuned.GROSS, 1.0))
    return np.minimum(strength, tuned.GROSS * (1 + excess))


def hardened(score: float) -> float:
    """The departure that has this score."""
    return min(score, tuned.GROSS) * math.exp(min(max(score / tuned.GROSS - 1, 0.0), 50.0))


def _pick(by_check: Floats, checks: Ints) -> Floats:
    """For each row and sensor, the entry of the check that is named for it."""
    rows, width = checks.shape
    return by_check[checks, np.arange(rows)[:, None], np.arange(width)]
