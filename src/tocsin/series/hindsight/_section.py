"""Judge one stretch of a record by its own standards, sensor by sensor."""

from dataclasses import replace

import numpy as np

from tocsin._feedback import OnProgress
from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.kernels import blocks, parallel_map
from tocsin.series.base import bridged
from tocsin.series.forecasting import Baseline, Excerpt, Leeway
from tocsin.series.hindsight._evidence import (
    Finding,
    Sensor,
    gross_values,
    own_findings,
    relation_findings,
)
from tocsin.series.hindsight._expectations import still_repeats
from tocsin.series.hindsight._relations import find_relations
from tocsin.series.hindsight._robust import Norm, discounted
from tocsin.series.hindsight._scale import Scale
from tocsin.series.hindsight._suspects import SUSPECT, SUSPICIOUS, Suspects, leading, priority
from tocsin.series.hindsight._tempering import temper

_COLUMNS_PER_TASK = 16
# No spread is under this share of the step between a sensor's values.
_ROUNDING_SPREAD = 0.4


class Section:
    """`levels` are the readings on an even scale, less the effect of context, by column."""

    def __init__(self, rows: Rows, periods: Floats, sample_size: int, holidays: str | None) -> None:
        self.periods, self.given, self.sample_size = periods, rows.constraints, sample_size
        baseline = Baseline.learn(rows, cycles=True, holidays=holidays, spreads=False)
        found = baseline.levels(Excerpt.of(rows, slice(None)))
        self.transform, self.origin, explained = baseline.transform, found.origin, found.explained
        if holidays and found.leeway is not None:
            explained = explained + np.nan_to_num(found.rest).clip(
                -found.leeway[Leeway.BELOW], found.leeway[Leeway.ABOVE]
            )
        self.amounts = np.ascontiguousarray(self.transform.amounts(rows.values, rows.times).T)
        self.scales = list(map(Scale.learn, self.amounts, self.transform.knee))
        self.levels = np.array(list(map(Scale.levels, self.scales, self.amounts)))

        self.effects = self.calendar = np.broadcast_to(0.0, self.levels.shape)
        if (varies := np.ptp(explained, axis=0) > 0).any():
            expected = map(Scale.levels, self.scales, self.transform.undo(explained).T)
            effects = np.array(list(expected)) * varies[:, None]
            if baseline.context is None:
                self.calendar = effects  # Sensors that share a calendar still vouch for each other.
            else:
                self.effects, self.levels = effects, self.levels - effects
        self.levels[self.given.context] = np.nan
        self.gross = np.array(parallel_map(self._gross, range(len(self.levels))))
        self.trusted = np.where(self.gross, np.nan, self.levels)
        self.relations = find_relations(self.trusted.T)

    def _norm(self, column: int) -> Norm:
        kind = self.given.kinds[column] if self.given.kinds else "number"
        floor = _ROUNDING_SPREAD * self.transform.resolution[column] / self.scales[column].unit
        return Norm.of(self.levels[column], floor, categorical=kind != "number")

    def _gross(self, column: int) -> Bools:
        if not np.isfinite(levels := self.levels[column]).any():
            return np.zeros(len(levels), dtype=bool)
        norm = self._norm(column).over(self.periods[column])
        return gross_values(levels - self.calendar[column], norm)

    def judge(self, asked: Bools, advance: OnProgress) -> tuple[Floats, Suspects]:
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
        levels, calendar = self.trusted[column], self.calendar[column]
        if not np.isfinite(levels).any():
            return []
        norm, gross = self._norm(column), self.gross[column]
        sensor = Sensor(levels, norm, int(self.given.direction[column]))
        period, readings = float(self.periods[column]), self.amounts[column]
        series = levels - calendar
        if period and calendar.any() and not still_repeats(series, period):
            period = 0.0
        relation, related = self.relations[column], []
        if relation is not None:
            related = relation_findings(sensor, relation.implied)
        own = own_findings(
            sensor._replace(series=series), readings, period, self.sample_size, related
        )
        findings = [found._replace(expected=found.expected + calendar) for found in own] + related
        if gross.any():
            level = findings[0]
            level.expected[gross] = bridged(level.expected, np.isfinite(level.expected))[gross]
            sizes = np.abs(self.levels[column] - level.expected)[gross] / level.spread
            level.evidence[gross] = discounted(sizes, len(levels))
        temper([found.evidence for found in findings], period)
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
                small = np.abs(departure) < self.given.tolerated(expected, column)
                found.evidence[small | (departure * sensor.direction < 0)] = 0.0
        return findings

    def _possible(self, column: int, rows: Ints, amounts: Floats, spreads: Floats) -> Floats:
        """Expected readings and their ranges, kept to the values that the column can have."""
        bounds = {name: getattr(self.transform, name)[[column]] for name in ("low", "high", "turn")}
        readings, expected = (
            np.array([self.amounts[column, rows], amounts]) + self.origin[rows, column]
        )
        one = replace(self.transform, **bounds)
        return np.array(one.possible(readings, expected, expected - spreads, expected + spreads))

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
        suspects["spread"] = high - expected
        possible = self._possible(column, rows, expected, suspects["spread"])
        suspects["expected"], suspects["low"], suspects["high"] = possible
        suspects["test"] = np.array([found.test for found in findings])[chosen]
        # A sensor that is not suspicious ranks below all that are, whatever its test's priority.
        suspects["weight"] = weights.max(axis=0) - SUSPICIOUS * (evidence[rows] < SUSPICIOUS)
        return suspects
