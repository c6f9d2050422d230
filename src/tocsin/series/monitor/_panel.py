"""The monitor's fitted parts, and how they judge rows together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import LONGEST_RUN, RunLengths
from tocsin.detectors.base import Rows
from tocsin.registry import part
from tocsin.series.base import Calendar, excerpt_rows, known_median, learning_steps
from tocsin.series.forecasting import (
    Baseline,
    Expectation,
    Forecaster,
    Leeway,
    Levels,
    NestedRegression,
    Record,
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


class CheckResult(NamedTuple):
    """One check of every sensor in the judged rows.

    `departure` is in spreads, signed, and is that of the signal's mean over `span` rows.
    """

    check: Check
    chart: ControlChart
    expected: Expectation
    signal: Floats
    departure: Floats
    span: Ints


class Findings(NamedTuple):
    """All that the checks say of the judged rows.

    `departures` are by check, row and sensor. After those of the `results` come those of the check
    for stuck sensors, whose `run_lengths` say for how many rows each has held its value.
    """

    levels: Levels
    results: list[CheckResult]
    departures: Floats
    run_lengths: Ints


class Adjustments(NamedTuple):
    """What a stream that adapts has learned. Levels in an `excused` range count as missing."""

    charts: list[ControlChart]
    stuck_gain: Floats
    calendar: Calendar | None
    excused: Floats


@part("panel")
@dataclass(frozen=True)
class Panel:
    """A control chart for each check, and the models that the checks consult.

    `strides` are those of the shift checks, longest first, and `drift` is each sensor's steady rise
    per row.
    """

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
        record = Record.of(rows, kept).without_codes()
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

    def read(self, record: Record, count: int, adjusted: Adjustments | None = None) -> Findings:
        """Judge the last `count` rows."""
        levels = self.baseline.levels(record, adjusted.calendar if adjusted else None)
        stuck, held = self.stuck.read(levels.plain)
        if levels.rounding is not None:
            # Coarse rounding makes a sensor rest. It is stuck only if chance cannot explain that.
            repeats = np.minimum(levels.rounding / self.forecaster.own.spreads[:, 0], 1.0)
            stuck[repeats ** np.maximum(held - 1, 1) > ndtr(-tuned.OUTLIER)] = 0.0
        charts = adjusted.charts if adjusted else [self.charts[each.name] for each in self.checks]
        if adjusted:
            stuck /= adjusted.stuck_gain
            for low, high in adjusted.excused:
                excused = (levels.rest >= low) & (levels.rest <= high)
                levels.rest[excused], stuck[excused] = np.nan, 0.0
        window = Window(levels.rest, levels.trusted(stuck), levels.leeway, levels.learned)
        results = list(self._results(window, count, charts))
        departures = np.array([*(result.departure for result in results), stuck[-count:]])
        return Findings(levels.last(count), results, departures, held[-count:])

    def _results(
        self, window: Window, count: int, charts: list[ControlChart]
    ) -> Iterator[CheckResult]:
        for check, chart, reach in zip(self.checks, charts, self.reaches, strict=True):
            first = max(0, len(window.levels) - count - reach)
            expected = check.expect(window, first)
            signal = check.signal(window, expected)
            if check.regresses and window.learned is not None:
                expected, signal = _with_or_without_learned(check, chart, window, expected, signal)
            if check.screens:
                window.trusted[first:][chart.outliers(signal)] = np.nan
            departure, span = chart.read(signal, count)
            if not check.signed:
                # Calm is no fault, and one large error is the forecast's to report.
                departure[(departure < 0) | (span == 1)] = 0.0
            expected = Expectation(expected.value[-count:], expected.spread[-count:])
            yield CheckResult(check, chart, expected, signal[-count:], departure, span)


def _with_or_without_learned(
    check: Check, chart: ControlChart, window: Window, expected: Expectation, signal: Floats
) -> tuple[Expectation, Floats]:
    """A stream's calendar is coarse, and each sensor's own. It must not spoil a fine regression."""
    assert window.learned is not None
    first, plain = len(window.levels) - len(signal), window.unlearned
    other = check.expect(plain, first)
    other_signal = check.signal(plain, other)
    nearer = np.abs(other_signal - chart.centre) < np.abs(signal - chart.centre)
    value = np.where(nearer, other.value - window.learned[first:], expected.value)
    return Expectation(value, expected.spread), np.where(nearer, other_signal, signal)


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
