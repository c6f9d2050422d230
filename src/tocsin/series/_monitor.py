"""The default for watching a series: a panel of control charts on every sensor."""

from typing import ClassVar, NamedTuple

import numpy as np

from tocsin._feedback import listing
from tocsin._types import Floats, Ints
from tocsin.detectors._base import Detector
from tocsin.detectors._rows import Cause, Rows
from tocsin.series._autoregression import checked_order, warm_up
from tocsin.series._causes import culprits
from tocsin.series._forecaster import Expectation, Forecaster, delayed, history_of
from tocsin.series._gauge import SPANS, Gauge
from tocsin.series._ladder import Ladder
from tocsin.series._season import choose_period, seasonal_swing, widening
from tocsin.series._stretches import excerpt, learning_steps
from tocsin.series._stuck import LONGEST_REST, StuckWatch

_REACH = int(SPANS[-1])
# The checks that do not lean on other sensors.
_ALONE = ("level", "season", "forecast", "stuck")
# A rest this strange is the reason, even if the forecasts it spoils look stranger.
_PLAINLY_STUCK = 5.0
# A sensor wanders if its level is expected to spread this many times as far as it was seen to.
_WANDERING = 10.0


class _Reading(NamedTuple):
    """One check of every sensor: the departure in spreads, signed, and the rows it spans."""

    departure: Floats
    span: Ints


class Monitor(Detector):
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

    _chunk_rows: ClassVar[int] = 2**13

    def _learn(self, rows: Rows) -> None:
        order = checked_order(self.order)
        self.period_ = choose_period(self.period, rows)
        self.scaling_ = rows.scaling()
        history = max(LONGEST_REST, _REACH + history_of(order, self.period_) + (self.period_ or 0))
        values, steps = excerpt(rows.values, learning_steps(rows, history), history)
        levels = self.scaling_.apply(values, missing=np.nan)
        # Levels are for the gauges to judge, so the forecasts follow a sensor wherever it goes.
        reverts = np.zeros(rows.width, dtype=bool)
        self.forecaster_ = Forecaster.learn(levels, steps, order, self.period_, reverts)
        # Any two sensors that wander look related. Only those that also move together are.
        partners = self.forecaster_.partners()
        self.relations_ = Ladder.learn(levels, levels, steps, partners, np.zeros_like(partners))
        signals = _signals(levels, self._expectations(levels, 0))
        self.gauges_ = {"level": Gauge.learn(signals.pop("level"), steps)}
        wandering = self.gauges_["level"].spreads[0] > _WANDERING
        fitted = {"relation": (wandering[partners] & self.relations_.in_use).sum(axis=1)}
        for check, signal in signals.items():
            self.gauges_[check] = Gauge.learn(signal, steps, fitted.get(check, 0.0))
        self.stuck_ = StuckWatch.learn(levels, steps)

    def _score(self, rows: Rows) -> Floats:
        levels, places = self._levels(rows)
        readings, _ = self._read(levels, places.max() + 1)
        strongest = np.zeros_like(readings["level"].departure)
        for reading in readings.values():
            np.maximum(strongest, np.abs(reading.departure), out=strongest)
        return strongest.max(axis=1)[places]

    def _explain(self, rows: Rows) -> list[list[Cause]]:
        causes = []
        size = max(1, 2**18 // (rows.width * (1 if _unbroken(rows) else _REACH)))
        for start in range(0, len(rows), size):
            causes += self._explain_some(rows.take(slice(start, start + size)))
        return causes

    def _explain_some(self, rows: Rows) -> list[list[Cause]]:
        levels, places = self._levels(rows)
        count = places.max() + 1
        readings, expectations = self._read(levels, count)
        checks = list(readings)
        strength = np.abs([readings[check].departure[places] for check in checks])
        alone = strength[np.isin(checks, _ALONE)].max(axis=0)
        strongest = np.where(
            strength[-1] > _PLAINLY_STUCK, len(checks) - 1, strength.argmax(axis=0)
        )

        def cause(check: str, place: int, j: int) -> Cause:
            departure, span = (part[place, j] for part in readings[check])
            source = {"stuck": "forecast", "noise": "joint"}.get(check, check)
            if np.isnan(expectations[source].value[place - count, j]):
                source = "level"
            value, spread = (part[place - count, j] for part in expectations[source])
            gauge, unit = self.gauges_[source], self.scaling_.spread[j]
            expected = self.scaling_.centre[j] + unit * (value + spread * gauge.centre[j])
            note = self._note(check, j, departure, span, rows.names)
            return Cause(j, float(expected), float(unit * spread * gauge.spreads[0, j]), note)

        return [
            [cause(checks[strongest[t, j]], places[t], j) for j in columns]
            for t, columns in enumerate(culprits(strength.max(axis=0), alone))
        ]

    def _note(
        self, check: str, j: int, departure: float, span: int, names: tuple[str, ...] | None
    ) -> str:
        if check == "stuck":
            return f"stuck for {'at least ' * int(span >= self.stuck_.memory)}{span} rows"
        if check == "noise":
            return f"erratic over the last {span} rows"
        parts = [f"{'high' if departure > 0 else 'low'} over the last {span} rows"] * int(span > 1)
        if check == "season":
            parts.append("for this point of the cycle")
        ladder = {"relation": self.relations_, "joint": self.forecaster_.cross}.get(check)
        if ladder is not None and ladder.lengths[j]:
            partners = dict.fromkeys(ladder.columns[j, : ladder.lengths[j]])
            given = listing((names[k] for k in partners), 2) if names else "the other sensors"
            parts.append(f"given {given}")
        return " ".join(parts)

    def _levels(self, rows: Rows) -> tuple[Floats, Ints]:
        """The standardised rows that matter, and each step's place counted from the earliest."""
        assert rows.steps is not None
        values, steps = excerpt(rows.values, rows.steps, self._history)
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
        if self.period_:
            swing, cycles = seasonal_swing(levels, first, self.period_)
            expectations["season"] = Expectation(swing, widening(cycles))
        expectations["forecast"], expectations["joint"] = self.forecaster_.expect(levels, first)
        if self.relations_.lengths.any():
            value, spread = self.relations_.predict(levels, first)
            # With no partner to go by, the level's own check applies.
            value[spread == self.relations_.spreads[:, 0]] = np.nan
            expectations["relation"] = Expectation(value, spread)
        return expectations

    @property
    def _needs_time(self) -> bool:
        return True

    @property
    def _history(self) -> int:
        return max(self.stuck_.memory, _REACH + self.forecaster_.history + (self.period_ or 0))

    @property
    def _warm_up(self) -> int:
        return warm_up(self.order)


def _signals(levels: Floats, expectations: dict[str, Expectation]) -> dict[str, Floats]:
    signals = {check: expected.errors(levels) for check, expected in expectations.items()}
    # The moving range ignores a run of like errors, such as follows a step. Its root is near normal.
    signals["noise"] = np.sqrt(np.abs(signals["joint"] - delayed(signals["joint"])))
    return signals


def _unbroken(rows: Rows) -> bool:
    assert rows.steps is not None
    return bool((np.diff(rows.steps) == 1).all())
