"""The default for watching a series: a panel of control charts on every sensor."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from tocsin._feedback import listing, notice
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Basis, Cause, Rows, SeriesDetector, Symptom, Tags
from tocsin.kernels import parallel_map
from tocsin.series.base import (
    choose_period,
    culprits,
    excerpt,
    learning_steps,
    pieces,
    seasonal_swing,
    unseen_range,
    widening,
)
from tocsin.series.forecasting import (
    FINEST,
    Expectation,
    Forecaster,
    NestedRegression,
    checked_order,
    delayed,
    history_of,
    warm_up,
)
from tocsin.series.monitor._chart import SPANS, ControlChart
from tocsin.series.monitor._stuck import LONGEST_REST, RunLengths

_REACH = int(SPANS[-1])
# The checks that do not lean on other sensors.
_ALONE = ("level", "season", "forecast", "stuck")
# The checks that do not lean on a sensor's last readings, which say nothing once it is stuck.
_LASTING = ("level", "season", "relation")
# The least spread of each check's signal. Errors of a regression come in its own spreads.
_FINEST = {
    "level": FINEST,
    "season": FINEST,
    "forecast": 0.9,
    "joint": 0.9,
    "relation": 0.9,
    "noise": 0.3,
}
# In normal deviates. A rest this strange is no chance.
_PLAINLY_STUCK = 5.0
# A sensor wanders if its level is expected to spread this many times as far as it was seen to.
_WANDERING = 10.0


class _Reading(NamedTuple):
    """One check of every sensor: the departure in spreads, signed, and the rows it spans."""

    departure: Floats
    span: Ints


class Monitor(SeriesDetector):
    """Sees spikes, level shifts, drifts, stuck sensors, changes of shape and broken relations.

    Each sensor is compared with its usual level, the same phase of earlier cycles, the level that
    related sensors imply, and its forecasts without and with them. These errors, and the size of
    the last, are watched row by row and as moving means (Shewhart 1931; Roberts 1966), each with a
    spread that allows for the range a short history cannot have shown. The score is the largest
    departure in spreads.

    Parameters:
        order: How many of its own last changes predict a sensor, at most 32. "auto" takes the
            best number up to 8 for each sensor.
        period: The cycle in rows, "auto" to find it, or None for no cycle.

    Attributes:
        period_: The cycle in use, or None.
    """

    order: int | str = "auto"
    period: int | str | None = "auto"

    tags = Tags(series=True, explains=True, chunk_rows=2**13, found_at_fit=("period",))

    def learn(self, rows: Rows) -> None:
        order = checked_order(self.order)
        self.period_ = choose_period(self.period, rows)
        self.scaling_ = rows.scaling()
        self.names_ = rows.names or tuple(f"x{j}" for j in range(rows.width))
        history = max(LONGEST_REST, _REACH + history_of(order, self.period_) + (self.period_ or 0))
        values, steps = excerpt(rows.values, learning_steps(rows, history), history)
        levels = self.scaling_.apply(values, missing=np.nan)
        # Levels are for the gauges to judge, so the forecasts follow a sensor wherever it goes.
        reverts = np.zeros(rows.width, dtype=bool)
        self.forecaster_ = Forecaster.learn(levels, steps, order, self.period_, reverts)
        # Any two sensors that wander look related. Only those that also move together are.
        partners = self.forecaster_.partners()
        self.relations_ = NestedRegression.learn(
            levels, levels, steps, partners, np.zeros_like(partners)
        )
        self.stuck_ = RunLengths.learn(levels, steps)
        signals = _signals(levels, self._expectations(levels, 0))
        unseen = {check: unseen_range(signal[steps]) for check, signal in signals.items()}
        if self.period_:
            # A strong cycle hides the slow movement beneath it.
            unseen["level"] = np.maximum(unseen["level"], unseen["season"])
        wandering = unseen["level"] > _WANDERING
        if wandering.any():
            sensors = listing(compress(self.names_, wandering))
            notice(
                f"The history shows no settled level for {sensors}. A shift there alarms as it "
                "happens, but may then pass for normal."
            )
        if "relation" in signals:
            fitted = (wandering[partners] & self.relations_.in_use).sum(axis=1)
            unseen["relation"] = unseen_range(signals["relation"][steps], fitted)
        self.gauges_ = {
            check: ControlChart.learn(signal, steps, unseen[check], _FINEST[check])
            for check, signal in signals.items()
        }

    def score_rows(self, rows: Rows) -> Floats:
        levels, places = self._levels(rows)
        readings, _ = self._read(levels, places.max() + 1)
        strongest = np.zeros_like(readings["level"].departure)
        for reading in readings.values():
            np.maximum(strongest, np.abs(reading.departure), out=strongest)
        return strongest.max(axis=1)[places]

    def explain(self, rows: Rows) -> list[list[Cause]]:
        explained = parallel_map(self._explain_some, pieces(rows, self.history))
        return [causes for piece in explained for causes in piece]

    def _explain_some(self, rows: Rows) -> list[list[Cause]]:
        levels, places = self._levels(rows)
        count = places.max() + 1
        readings, expectations = self._read(levels, count)
        checks = list(readings)
        strength = np.abs([readings[check].departure[places] for check in checks])
        alone = strength[np.isin(checks, _ALONE)].max(axis=0)
        # A plain rest is the reason, even if the forecasts that it spoils look stranger.
        strongest = np.where(
            strength[-1] > _PLAINLY_STUCK, len(checks) - 1, strength.argmax(axis=0)
        )

        def expected(source: str, place: int, j: int) -> tuple[float, float]:
            value, spread = (part[place - count, j] for part in expectations[source])
            gauge = self.gauges_[source]
            return float(value + spread * gauge.centre[j]), float(spread * gauge.spreads[0, j])

        def cause(check: str, place: int, j: int) -> Cause:
            departure, span = (part[place, j] for part in readings[check])
            sources = {"stuck": _LASTING, "noise": ("joint",)}.get(check, (check,))
            offers = [expected(source, place, j) for source in sources if source in expectations]
            known = [offer for offer in offers if not math.isnan(offer[0])]
            value, spread = min(known or [expected("level", place, j)], key=lambda offer: offer[1])
            centre, unit = float(self.scaling_.centre[j]), float(self.scaling_.spread[j])
            plain = Cause(j, centre + unit * value, unit * spread, span=int(span))
            return self._described(plain, check, departure)

        return [
            [cause(checks[strongest[t, j]], places[t], j) for j in columns]
            for t, columns in enumerate(culprits(strength.max(axis=0), alone))
        ]

    def _described(self, cause: Cause, check: str, departure: float) -> Cause:
        if check == "stuck":
            longer = cause.span >= self.stuck_.memory
            return cause._replace(symptom=Symptom.STILL_STUCK if longer else Symptom.STUCK)
        if check == "noise":
            return cause._replace(symptom=Symptom.ERRATIC)
        if cause.span > 1:
            cause = cause._replace(symptom=Symptom.HIGH if departure > 0 else Symptom.LOW)
        regression = {"relation": self.relations_, "joint": self.forecaster_.cross}.get(check)
        if regression is not None and (count := regression.lengths[cause.feature]):
            given = dict.fromkeys(regression.columns[cause.feature, :count].tolist())
            return cause._replace(basis=Basis.OTHERS, given=tuple(given))
        return cause._replace(basis=Basis.CYCLE) if check == "season" else cause

    def _levels(self, rows: Rows) -> tuple[Floats, Ints]:
        """The standardised rows that matter, and each step's place counted from the earliest."""
        assert rows.steps is not None
        values, steps = excerpt(rows.values, rows.steps, self.history)
        return self.scaling_.apply(values, missing=np.nan), steps - steps.min()

    def _read(
        self, levels: Floats, count: int
    ) -> tuple[dict[str, _Reading], dict[str, Expectation]]:
        """Every check of the last `count` rows."""
        first = len(levels) - count
        expectations = self._expectations(levels, max(0, first - _REACH))
        readings = {
            check: _Reading(*self.gauges_[check].read(signal, count))
            for check, signal in _signals(levels, expectations).items()
        }
        # Calm is no fault, and one large error is the forecast's to report.
        noise = readings["noise"]
        noise.departure[(noise.departure < 0) | (noise.span == 1)] = 0.0
        readings["stuck"] = _Reading(*self.stuck_.read(levels, first))
        return readings, expectations

    def _expectations(self, levels: Floats, first: int) -> dict[str, Expectation]:
        shape = levels[first:].shape
        expectations = {"level": Expectation(np.zeros(shape), np.ones(shape))}
        trusted = levels
        if self.period_:
            # Otherwise a sensor that stuck for cycles would look wrong for as long once mended.
            trusted = self.stuck_.without_stuck(levels)
            swing, cycles = seasonal_swing(trusted, first, self.period_)
            expectations["season"] = Expectation(swing, widening(cycles))
        expectations["forecast"], expectations["joint"] = self.forecaster_.expect(
            levels, trusted, first
        )
        if self.relations_.lengths.any():
            value, spread = self.relations_.predict(levels, first)
            # With no partner to go by, the level's own check applies.
            value[spread == self.relations_.spreads[:, 0]] = np.nan
            expectations["relation"] = Expectation(value, spread)
        return expectations

    @property
    def history(self) -> int:
        forecasts = _REACH + self.forecaster_.history
        if self.period_:
            return forecasts + self.period_ + self.stuck_.memory
        return max(forecasts, self.stuck_.memory)

    @property
    def warm_up(self) -> int:
        return warm_up(self.order)


def _signals(levels: Floats, expectations: dict[str, Expectation]) -> dict[str, Floats]:
    signals = {check: expected.errors(levels) for check, expected in expectations.items()}
    # The moving range ignores the run of like errors after a step. Its root is near normal.
    signals["noise"] = np.sqrt(np.abs(signals["joint"] - delayed(signals["joint"])))
    return signals
