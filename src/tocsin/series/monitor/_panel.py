"""The monitor's fitted parts, and how they judge rows together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import LONGEST_RUN, RunLengths
from tocsin.detectors.base import Rows
from tocsin.registry import part
from tocsin.series.base import excerpt_rows, known_median, learning_steps
from tocsin.series.forecasting import (
    Baseline,
    Excerpt,
    Expectation,
    Forecaster,
    Leeway,
    Levels,
    NestedRegression,
    history_of,
)
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._chart import ControlChart
from tocsin.series.monitor._checks import (
    Check,
    ForecastCheck,
    JointForecastCheck,
    LevelCheck,
    NoiseCheck,
    RelationCheck,
    SeasonCheck,
    ShiftCheck,
    Window,
)
from tocsin.series.monitor._findings import Adjustments, CheckResult, Findings, Memory
from tocsin.series.monitor._packing import Packable

_ALL_CHECKS = np.int8(np.iinfo(np.int8).max)


@part("panel")
@dataclass(frozen=True)
class Panel(Packable):
    """A control chart for each check, and the models that the checks consult.

    `strides` are those of the shift checks, longest first, and `drift` is each sensor's steady rise
    per row.
    """

    PACKED = ("stuck", "forecaster", "relations", "charts", "drift")

    baseline: Baseline
    stuck: RunLengths
    forecaster: Forecaster
    relations: NestedRegression
    charts: dict[str, ControlChart]
    strides: tuple[int, ...]
    median_length: int
    drift: Floats

    @classmethod
    def learn(
        cls,
        baseline: Baseline,
        rows: Rows,
        strides: tuple[int, ...],
        order: int | None,
        period: int | None,
    ) -> Self:
        """Each part learns only from the readings that earlier checks let pass."""
        length = tuned.RECENT_READINGS
        strides = tuple(s for s in strides if tuned.FEWEST_WINDOWS * length * s <= len(rows))
        history = (
            length * sum(strides) + history_of(order, period) + (period or 0) + 2 * LONGEST_RUN
        )
        kept, steps = excerpt_rows(learning_steps(rows, history + tuned.BLOCKS * 64), history)
        record = Excerpt.of(rows, kept).without_codes()
        levels, sensors = baseline.levels(record), baseline.transform
        stuck = RunLengths.learn(levels.plain, steps)
        if levels.leeway is not None:
            levels.leeway[Leeway.INEXACT] = 0.0
        window = Window(levels.rest, levels.trusted(stuck.read(levels.plain)[0]), levels.leeway)
        resolution = sensors.resolution * sensors.slope(sensors.undo(np.zeros(1)))
        charts: dict[str, ControlChart] = {}

        def chart(check: Check, fitted: Floats | float = 0.0) -> None:
            signal = check.signal(window, check.expect(window, 0))
            learned = ControlChart.learn(signal, steps, check.finest(resolution), fitted, check.lag)
            if check.signed and not check.reads_others and sensors.knee.any():
                learned = replace(learned, log_unit=check.unit * sensors.unit * (sensors.knee > 0))
            if check.screens:
                window.trusted[learned.outliers(signal)] = np.nan
            charts[check.name] = learned

        drift = _steady_drift(window.levels, steps) * (sensors.turn == 0)
        for check in _screening_checks(strides, length, drift):
            chart(check)
        # Levels are for other checks to judge, so the forecasts follow a sensor wherever it goes.
        trusted, reverts = window.trusted, np.zeros(len(drift), dtype=bool)
        forecaster = Forecaster.learn(trusted, steps, order, period, reverts)
        # Any two sensors that wander look related. Only those that also move together are.
        partners = forecaster.partners()
        relations = NestedRegression.learn(trusted, trusted, steps, partners, 0 * partners)
        # A joint forecast that is no sharper than the relation would only echo its faults.
        own, cross = forecaster.own, forecaster.cross
        sharper = own.full_spread * cross.full_spread < relations.full_spread
        forecaster = replace(forecaster, cross=replace(cross, lengths=cross.lengths * sharper))
        panel = cls(baseline, stuck, forecaster, relations, charts, strides, length, drift)
        wandering = (panel.wandering[partners] & relations.in_use).sum(axis=1)
        for check in panel.checks:
            if not check.screens:
                chart(check, wandering if isinstance(check, RelationCheck) else 0.0)
        return panel

    @cached_property
    def checks(self) -> list[Check]:
        """In the order that they run."""
        checks, forecaster = (
            _screening_checks(self.strides, self.median_length, self.drift),
            self.forecaster,
        )
        if forecaster.period:
            checks.append(SeasonCheck(forecaster.period))
        if self.relations.lengths.any():
            checks.append(RelationCheck(self.relations))
        checks.append(ForecastCheck(forecaster))
        if forecaster.cross.lengths.any():
            checks.append(JointForecastCheck(forecaster))
        return [*checks, NoiseCheck(forecaster)]

    @property
    def wandering(self) -> Bools:
        return self.charts["level"].spreads[-1] > tuned.WANDERING

    @cached_property
    def reaches(self) -> list[int]:
        """For each check, for how many rows before the judged ones it must run."""
        charted = self.charts["level"].reach + 1
        back = charted + max(check.reach for check in self.checks if not check.screens)
        reaches = []
        for check in reversed(self.checks):
            reaches.append(back if check.screens else charted)
            back += check.reach * check.screens
        return reaches[::-1]

    @cached_property
    def history(self) -> int:
        """How many earlier rows can affect a score."""
        return self.reaches[0] + self.stuck.memory + self.baseline.reach

    @cached_property
    def chart_list(self) -> list[ControlChart]:
        """The charts in the order of the checks."""
        return [self.charts[check.name] for check in self.checks]

    @cached_property
    def biased(self) -> Bools:
        """The checks whose expected value stays put, so that a stream has to move it."""
        return np.array([check.recentred for check in self.checks])

    @cached_property
    def units(self) -> Floats:
        """By check and sensor, the size in levels of one unit of the signal."""
        return np.array([np.broadcast_to(check.unit, self.drift.shape) for check in self.checks])

    @cached_property
    def row_spreads(self) -> Floats:
        """By check and sensor, the spread of one row's signal, on its wider side."""
        return np.array([np.maximum(chart.spreads[0], chart.below[0]) for chart in self.chart_list])

    def leaning_on(self, sensors: Bools) -> Bools:
        """The sensors that are judged by their relation to any of these."""
        return np.any(sensors[self.relations.columns] & self.relations.in_use, axis=1)

    def blank_memory(self) -> Memory:
        """That of a stream which has seen no rows."""
        shape = (2 + max(check.reach for check in self.checks), len(self.drift))
        signals = np.full((len(self.checks), self.charts["level"].reach, shape[1]), np.nan, "f4")
        plain = np.full((self.stuck.memory + 2, shape[1]), np.nan)
        return Memory(plain, np.full(shape, np.nan), np.zeros(shape, np.int8), signals)

    def read(
        self,
        levels: Levels,
        count: int,
        adjusted: Adjustments | None = None,
        memory: Memory | None = None,
    ) -> Findings:
        """Judge the last `count` rows. With a `memory`, earlier ones are not checked again."""
        plain = levels.plain
        if memory:
            levels, plain = levels.last(count + 2), np.concatenate([memory.plain, plain[-count:]])
        stuck, run_lengths = self._stuck(plain, levels)
        rest = levels.rest
        if adjusted:
            stuck /= adjusted.gain[-1, 0]
            for low, high in adjusted.excused:
                excused = (rest >= low) & (rest <= high)
                rest, stuck = np.where(excused, np.nan, rest), stuck * ~excused
        passed = (~np.isnan(levels.trusted(stuck) + rest)).astype(np.int8) * _ALL_CHECKS
        seen = Memory(plain, rest, passed, np.empty((len(self.checks), 0, rest.shape[1]), "f4"))
        leeway = levels.leeway
        if memory:
            rest = np.concatenate([memory.levels, rest[-count:]])
            seen = Memory(
                plain, rest, np.concatenate([memory.passed, passed[-count:]]), memory.signals
            )
            leeway = None if leeway is None else _padded(leeway, len(seen.levels))
        firsts = [len(seen.levels) - count - (0 if memory else reach) for reach in self.reaches]
        results = list(
            self._results(seen, leeway, levels.learned, np.maximum(firsts, 0), count, adjusted)
        )
        departures = np.array([*(result.departure for result in results), stuck[-count:]])
        return Findings(levels.last(count), results, departures, run_lengths[-count:], seen)

    def _stuck(self, plain: Floats, levels: Levels) -> tuple[Floats, Ints]:
        """For the rows of `levels`, which are the last of `plain`."""
        stuck, held = self.stuck.read(plain)
        stuck, held = stuck[-len(levels.plain) :], held[-len(levels.plain) :]
        if levels.rounding is not None:
            # Coarse rounding makes a sensor rest. It is stuck only if chance cannot explain that.
            repeats = np.minimum(levels.rounding / self.forecaster.own.spreads[:, 0], 1.0)
            stuck[repeats ** np.maximum(held - 1, 1) > ndtr(-tuned.OUTLIER)] = 0.0
        return stuck, held

    def _results(
        self,
        seen: Memory,
        leeway: Floats | None,
        learned: Floats | None,
        firsts: Ints,
        count: int,
        adjusted: Adjustments | None,
    ) -> Iterator[CheckResult]:
        """Run the checks in order, each from its row in `firsts`. Marks outliers in `seen`."""
        window = Window(seen.levels, np.where(seen.passed > 0, seen.levels, np.nan), leeway)
        for at, (check, chart) in enumerate(zip(self.checks, self.chart_list, strict=True)):
            first, move = int(firsts[at]), np.zeros(1)
            if adjusted:
                chart, move = chart.widened(adjusted.gain[at]), adjusted.bias[at] * self.units[at]
            # The noise check compares each error with the one before it.
            start = max(0, first - (not check.signed))
            expected = check.expect(window, start, move)
            if isinstance(check, RelationCheck) and adjusted:
                if learned is not None:
                    expected = _nearer(check, window, expected, move, learned[-count:])
                if adjusted.changed.any():
                    expected.value[-count:, self.leaning_on(adjusted.changed)] = np.nan
            signal = check.signal(window, expected)[first - start :]
            if adjusted:  # As a stream will remember it, or it would matter where a batch ended.
                signal = signal.clip(-1e30, 1e30).astype(np.float32).astype(float)
            if check.screens:
                passed = seen.passed[first:]
                passed[chart.outliers(signal) & (passed > at)] = at + 1
                window.trusted[seen.passed == at + 1] = np.nan
            departure, span = chart.read(np.concatenate([seen.signals[at], signal]), count)
            if not check.signed:
                # Calm is no fault, and one large error is the forecast's to report.
                departure[(departure < 0) | (span == 1)] = 0.0
            expected = Expectation(expected.value[-count:], expected.spread[-count:])
            yield CheckResult(check, chart, expected, signal[-count:], departure, span)


def _nearer(
    check: Check, window: Window, expected: Expectation, move: Floats, learned: Floats
) -> Expectation:
    """Predict with and without the `learned` calendar, and keep the smaller error.

    That calendar is coarse, and fitted to each sensor alone, so it can spoil a tight relation.
    """
    rows, value = slice(-len(learned), None), expected.value.copy()
    levels, leeway = window.levels[rows], None if window.leeway is None else window.leeway[:, rows]
    plain = Window(levels + learned, window.trusted[rows] + learned, leeway)
    other = check.expect(plain, 0, move).value - learned
    value[rows] = np.where(
        np.abs(other - levels) < np.abs(value[rows] - levels), other, value[rows]
    )
    return Expectation(value, expected.spread)


def _padded(leeway: Floats, rows: int) -> Floats:
    """With so many rows. The checks read only those that they judge, and the two before."""
    padded, kept = np.zeros((len(leeway), rows, leeway.shape[2])), min(rows, leeway.shape[1])
    padded[: Leeway.INEXACT, -kept - 2 :] = 1.0
    padded[:, -kept:] = leeway[:, -kept:]
    return padded


def _screening_checks(strides: tuple[int, ...], length: int, drift: Floats) -> list[Check]:
    return [LevelCheck(), *(ShiftCheck(stride, length, drift) for stride in strides)]


def _steady_drift(levels: Floats, steps: Ints) -> Floats:
    """Each sensor's rise per row, or 0 unless it rose or fell through nearly all the history."""
    lag = max(1, min(len(steps) // tuned.BLOCKS, tuned.BLOCK_ROWS))
    later = steps[steps >= lag]
    rises = (levels[later] - levels[later - lag]) / lag
    rise = np.nan_to_num(known_median(rises))
    against = (rises * rise <= 0).sum(axis=0)
    return np.where(against < tuned.FAULTY_SHARE * np.isfinite(rises).sum(axis=0), rise, 0.0)
