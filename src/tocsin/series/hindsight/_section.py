"""Judge one stretch of a record by its own standards, sensor by sensor."""

import numpy as np

from tocsin._feedback import Advance
from tocsin._types import Bools, Floats
from tocsin.detectors.base import Rows
from tocsin.kernels import blocks, parallel_map
from tocsin.series.base import Calendar, Transform, bridged
from tocsin.series.hindsight._evidence import (
    Finding,
    Sensor,
    own_findings,
    relation_findings,
)
from tocsin.series.hindsight._expectations import context_effect, find_relations, still_repeats
from tocsin.series.hindsight._robust import Norm, scattered
from tocsin.series.hindsight._scale import Scale
from tocsin.series.hindsight._suspects import SUSPECT, SUSPICIOUS, Suspects, leading, priority

_RELATION_ROWS = 2048
_COLUMNS_PER_TASK = 16
# No spread is under this share of the step between a sensor's values.
_ROUNDING_SPREAD = 0.4


class Section:
    """`levels` are the readings on an even scale, less the effect of context, by column."""

    def __init__(self, rows: Rows, sensors: Transform, periods: Floats, sample_size: int) -> None:
        self.values, self.periods, self.given = rows.values, periods, rows.constraints
        self.sample_size, context = sample_size, self.given.context
        self.amounts = np.ascontiguousarray(sensors.amounts(rows.values, rows.times).T)
        self.scales = list(map(Scale.learn, self.amounts, sensors.knee))
        self.levels = np.array(list(map(Scale.levels, self.scales, self.amounts)))
        self.resolution, self.counter = sensors.resolution, sensors.counter

        self.effects = np.broadcast_to(0.0, self.levels.shape)
        if inputs := [bridged(x, k) for x in self.levels[context] if (k := np.isfinite(x)).any()]:
            self.effects = np.array([context_effect(x, np.array(inputs).T) for x in self.levels])
            self.levels -= self.effects
        self.levels[context] = np.nan
        self.relations = find_relations(self.levels.T[scattered(len(self.values), _RELATION_ROWS)])
        times = rows.local_times
        calendar = None if times is None else Calendar.learn(self.levels.T, times)
        self.calendar = np.broadcast_to(0.0, self.levels.shape)
        if calendar is not None and times is not None:
            self.calendar = calendar.at(times).T

    def judge(self, asked: Bools, advance: Advance) -> tuple[Floats, Suspects]:
        """Each row's evidence, and the suspects where that is high or the row is `asked`."""

        def judge(columns: slice) -> tuple[Floats, Suspects]:
            most, suspects = np.zeros(len(asked)), [np.empty(0, SUSPECT)]
            for column in range(columns.start, columns.stop):
                if findings := self.findings(column):
                    evidence = np.max([finding.evidence for finding in findings], axis=0)
                    np.maximum(most, evidence, out=most)
                    suspects.append(self._suspects(column, findings, evidence, asked))
                advance(1)
            return most, leading(suspects)

        found = parallel_map(judge, blocks(len(self.levels), _COLUMNS_PER_TASK))
        return np.max([most for most, _ in found], axis=0), leading([own for _, own in found])

    def findings(self, column: int) -> list[Finding]:
        levels, calendar = self.levels[column], self.calendar[column]
        if not np.isfinite(levels).any():
            return []
        kind = self.given.kinds[column] if self.given.kinds else "number"
        norm = Norm.of(
            levels,
            _ROUNDING_SPREAD * self.resolution[column] / self.scales[column].unit,
            categorical=kind != "number",
        )
        sensor = Sensor(levels, norm, int(self.given.direction[column]))
        period, readings = float(self.periods[column]), self.amounts[column]
        series = levels - calendar
        if period and calendar.any() and not still_repeats(series, period):
            period = 0.0
        relation, related = self.relations[column], []
        if relation is not None:
            implied = relation.weights @ self.levels[relation.peers] + relation.bias
            related = relation_findings(sensor, implied)
        own = own_findings(
            sensor._replace(series=series), readings, period, self.sample_size, related
        )
        findings = [found._replace(expected=found.expected + calendar) for found in own] + related
        if relation and (self.given.direction | (self.given.tolerance > 0))[relation.peers].any():
            # A peer's harmless departure breaks the relation too, so this sensor must itself move.
            moved = levels - findings[0].expected
            for found in related:
                departure = levels - found.expected
                found.evidence[~(moved * departure > departure**2 / 2)] = 0.0
        if sensor.direction or self.given.tolerance[column]:
            for found in findings:
                expected = self.scales[column].amounts(found.expected + self.effects[column])
                departure = readings - expected
                small = np.abs(departure) < self.given.tolerance[column]
                found.evidence[small | (departure * sensor.direction < 0)] = 0.0
        return findings

    def _suspects(
        self, column: int, findings: list[Finding], evidence: Floats, asked: Bools
    ) -> Suspects:
        rows = np.flatnonzero((asked | (evidence >= SUSPICIOUS)) & np.isfinite(self.levels[column]))
        weights = np.array([priority(found.test, found.evidence[rows]) for found in findings])
        chosen = weights.argmax(axis=0)
        levels = np.choose(chosen, [found.expected[rows] for found in findings])
        levels += self.effects[column, rows]
        spreads = np.array([found.spread for found in findings])[chosen]
        expected, high = self.scales[column].amounts(np.array([levels, levels + spreads]))
        suspects = np.empty(len(rows), SUSPECT)
        suspects["row"], suspects["feature"] = rows, column
        suspects["expected"], suspects["spread"] = expected, high - expected
        if self.counter[column]:
            suspects["expected"] += self.values[rows, column] - self.amounts[column, rows]
        suspects["test"] = np.array([found.test for found in findings])[chosen]
        # A sensor that is not suspicious ranks below all that are, whatever its test's priority.
        suspects["weight"] = weights.max(axis=0) - SUSPICIOUS * (evidence[rows] < SUSPICIOUS)
        return suspects
