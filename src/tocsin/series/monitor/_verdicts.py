"""From what the checks found to scores, their causes and the expected band."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Band, Cause, Constraints, Symptom
from tocsin.series.base import culprits
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._panel import Findings, Panel, Reading


@dataclass(frozen=True)
class Verdicts:
    """The findings on some rows, less the departures that the user has `given` leave for."""

    panel: Panel
    found: Findings
    given: Constraints | None

    @cached_property
    def departures(self) -> Floats:
        """As in `Findings`, with 0 for those that are excused."""
        if self.given is None or not self.given.excuses_any:
            return self.found.departures
        readings, departures = self.found.readings, self.found.departures.copy()
        given, observed = self.given, self._in_units(self.found.levels.rest)
        # A stuck sensor is as far off as its level is.
        sources = [*((each, each.check.signed) for each in readings), (readings[0], False)]
        for departure, (reading, signed) in zip(departures, sources, strict=True):
            error = observed - self._in_units(_expected(reading))
            side = departure if signed else error
            excused = (side * given.direction < 0) | (np.abs(error) < given.tolerance)
            departure[excused | given.context] = 0.0
        return departures

    @cached_property
    def by_sensor(self) -> Floats:
        """Each sensor's strongest departure in each row."""
        return np.abs(self.departures).max(axis=0)

    @cached_property
    def scores(self) -> Floats:
        """The strongest departure, and more where several sensors depart at once."""
        if not self.panel.screened:
            return self.by_sensor.max(axis=1)
        sensors = softened(self.by_sensor)
        # Summed in order, so that the batch's shape cannot change the last bit.
        excess = np.cumsum(np.maximum(sensors - tuned.JOINT_FROM, 0.0) ** 2, axis=1)[:, -1]
        return np.minimum(sensors.max(axis=1), tuned.JOINT_FROM) + np.sqrt(excess)

    def causes(self, rows: Ints) -> list[list[Cause]]:
        """The sensors to blame for each of these rows, worst first."""
        readings, strength = self.found.readings, np.abs(self.departures[:, rows])
        alone = [not reading.check.reads_others for reading in readings] + [True]
        blamed = culprits(strength.max(axis=0), strength[alone].max(axis=0))
        # A plain rest is the reason, even if the forecasts that it spoils look stranger.
        stuck = (strength[-1] > tuned.PLAINLY_STUCK) | (strength[-1] > strength[:-1].max(axis=0))
        strongest = strength[:-1].argmax(axis=0)
        expected, spreads = self._expectations
        lasting = np.array([reading.check.lag > 1 for reading in readings])[:, None, None]
        tightest = np.where(lasting, spreads[:, rows], np.inf).argmin(axis=0)
        chosen = np.zeros(expected.shape[1:], dtype=np.int64)
        chosen[rows] = np.where(stuck, tightest, strongest)
        level, spread = (
            np.take_along_axis(part, chosen[None], 0)[0] for part in (expected, spreads)
        )
        value, width = (
            self._in_units(level),
            (self._in_units(level + spread) - self._in_units(level - spread)) / 2,
        )

        def cause(at: int, row: int, j: int) -> Cause:
            plain, reading = (
                Cause(j, float(value[row, j]), float(width[row, j])),
                readings[chosen[row, j]],
            )
            if not stuck[at, j]:
                spanned = plain._replace(span=int(reading.span[row, j]))
                return reading.check.describe(spanned, reading.departure[row, j])
            held = int(self.found.held[row, j])
            symptom = Symptom.STILL_STUCK if held >= self.panel.stuck.memory else Symptom.STUCK
            return plain._replace(symptom=symptom, span=held)

        return [
            [cause(at, row, j) for j in sensors]
            for at, (row, sensors) in enumerate(zip(rows.tolist(), blamed, strict=True))
        ]

    def band(self, threshold: float) -> Band:
        """The readings that no check would alarm on alone, around the sharpest expectation."""
        reach = hardened(threshold) if self.panel.screened else threshold
        expected, spreads = self._expectations
        lows, highs = np.array(
            [_interval(reading, reach) for reading in self.found.readings if reading.check.signed]
        ).swapaxes(0, 1)
        # Where the checks disagree, the one that the reading departs from most has the say.
        leading = np.abs(self.departures[: len(lows)]).argmax(axis=0)[None]
        low, high = np.fmax.reduce(lows), np.fmin.reduce(highs)
        low, high = (
            np.where(low < high, joint, np.take_along_axis(each, leading, 0)[0])
            for joint, each in ((low, lows), (high, highs))
        )
        alarming = self.by_sensor > reach
        level = np.take_along_axis(
            expected, np.where(alarming, leading, spreads.argmin(axis=0)), 0
        )[0]
        value, low, high = map(self._in_units, (level.clip(low, high), low, high))
        if (given := self.given) is None:
            return Band(value, low, high)
        low = np.where(
            given.context | (given.direction > 0), -np.inf, np.minimum(low, value - given.tolerance)
        )
        high = np.where(
            given.context | (given.direction < 0), np.inf, np.maximum(high, value + given.tolerance)
        )
        return Band(value, low, high)

    @cached_property
    def _expectations(self) -> tuple[Floats, Floats]:
        """Each check's expected levels and their spreads. Where it has none, the first's."""
        readings = self.found.readings
        # The noise check has the forecast before it to say what a sensor should read.
        sources = [
            each if each.check.signed else readings[at - 1] for at, each in enumerate(readings)
        ]
        expected = np.array([_expected(reading) for reading in sources])
        spreads = np.array(
            [each.expected.spread * np.minimum(*each.chart.sides)[0] for each in sources]
        )
        unknown = np.isnan(expected)
        return np.where(unknown, expected[0], expected), np.where(unknown, spreads[0], spreads)

    def _in_units(self, rest: Floats) -> Floats:
        levels = self.found.levels
        return self.panel.baseline.undo(rest + levels.explained) + levels.origin


def softened(strength: Floats) -> Floats:
    """A score from a departure. It grows slowly past `GROSS`, so that no tail is fitted to 1e9."""
    excess = np.log(np.maximum(strength / tuned.GROSS, 1.0))
    return np.minimum(strength, tuned.GROSS * (1 + excess))


def hardened(score: float) -> float:
    """The departure that has this score."""
    return min(score, tuned.GROSS) * float(np.exp(np.clip(score / tuned.GROSS - 1, 0.0, 50.0)))


def _expected(reading: Reading) -> Floats:
    centre = reading.chart.centre if reading.check.signed else 0.0
    return reading.expected.value + reading.expected.spread * centre


def _interval(reading: Reading, reach: float) -> tuple[Floats, Floats]:
    (value, spread), (low, high) = reading.expected, reading.chart.interval(reach)
    return value + spread * low, value + spread * high
