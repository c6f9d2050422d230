"""The monitor's checks. Each says what every sensor should read, on one kind of evidence."""

from dataclasses import dataclass, field

import numpy as np

from tocsin._types import Floats
from tocsin.detectors.base import Basis, Cause, Symptom
from tocsin.kernels import nearest_allowed, trailing_medians
from tocsin.series.base import CYCLES, seasonal_swing
from tocsin.series.forecasting import (
    FINEST,
    Expectation,
    Forecaster,
    Leeway,
    NestedRegression,
    delayed,
)


@dataclass
class Window:
    """The rows being checked, and those before them.

    Attributes:
        levels: Standardised readings, less what the calendar and the context explain.
        trusted: The same, with NaN for each reading that a check has found false so far.
        leeway: The planes of `Leeway`, or None if they would change nothing.
    """

    levels: Floats
    trusted: Floats
    leeway: Floats | None = None
    _forecasts: dict[int, tuple[Expectation, Expectation]] = field(default_factory=dict)

    def forecasts(self, forecaster: Forecaster, first: int) -> tuple[Expectation, Expectation]:
        if first not in self._forecasts:
            self._forecasts[first] = forecaster.expect_despite_spikes(self.trusted, first)
        return self._forecasts[first]


class Check:
    """A source of expected values, whose errors a control chart watches.

    Attributes:
        name: The key of its chart in a model file.
        reach: How many earlier rows an expected value reads.
        screens: Later checks do not read its outliers.
        reads_others: It leans on other sensors, so it cannot tell which of them is wrong.
        lag: For about how many rows after a step it goes on expecting the old level.
        unit: The spread in levels that its signal is measured in.
        recentred: A stream that adapts moves its chart's centre. Other checks follow by themselves.
        signed: Its signal is high when the reading is.
    """

    name: str
    reach = 0
    screens = False
    reads_others = False
    lag = np.inf
    unit: Floats | float = 1.0
    recentred = True
    signed = True

    def predict(self, window: Window, first: int) -> Expectation:
        """What each sensor should read in an ordinary row, from row `first` on."""
        raise NotImplementedError

    def expect(self, window: Window, first: int, move: Floats | float = 0.0) -> Expectation:
        """The prediction, raised by a stream's `move`, with each row's own leeway."""
        value, spread = self.predict(window, first)
        if window.leeway is None:
            return Expectation(value + move, spread)
        leeway = window.leeway[:, first:]
        value = nearest_allowed(value + move, window.levels[first:], *leeway[Leeway.BELOW :])
        return Expectation(value, spread * self.widening(*leeway[: Leeway.INEXACT]))

    def widening(self, spread: Floats, noise: Floats) -> Floats:
        """The factor on this check's spread, given those on the level's and on its changes'."""
        return np.maximum(spread, noise)

    def signal(self, window: Window, expected: Expectation) -> Floats:
        """What the chart watches: the errors, less what inexact levels could account for."""
        errors = expected.errors(window.levels)
        first = len(window.levels) - len(errors)
        if window.leeway is None or not window.leeway[Leeway.INEXACT, max(0, first - 1) :].any():
            return errors
        bound = self.error_bound(window.leeway[Leeway.INEXACT], first) / expected.spread
        return errors - errors.clip(-bound, bound)

    def error_bound(self, inexact: Floats, first: int) -> Floats:
        """How far each error may be off, if its level and the expected one both are."""
        return 2 * inexact[first:]

    def finest(self, resolution: Floats) -> tuple[Floats, Floats]:
        """The least spread of a row's signal and of its means, given each sensor's least step."""
        return np.maximum(resolution / 2, FINEST), resolution / 2

    def describe(self, cause: Cause, departure: float) -> Cause:
        if cause.span == 1:
            return cause
        return cause._replace(symptom=Symptom.HIGH if departure > 0 else Symptom.LOW)


class LevelCheck(Check):
    """A reading against the sensor's usual level at this time."""

    name, screens = "level", True

    def predict(self, window: Window, first: int) -> Expectation:
        shape = window.levels[first:].shape
        return Expectation(np.zeros(shape), np.ones(shape))

    def widening(self, spread: Floats, noise: Floats) -> Floats:
        return spread


class ShiftCheck(Check):
    """A reading against the sensor's recent level, which sees faults in a sensor that wanders."""

    screens, recentred = True, False

    def __init__(self, stride: int, length: int, drift: Floats) -> None:
        self.name, self.reach = f"shift_{stride}", stride * length
        self.lag = stride * (length + 1) // 2
        self.stride, self.length, self.drift = stride, length, drift

    def predict(self, window: Window, first: int) -> Expectation:
        level = trailing_medians(window.trusted, first, self.stride, self.length, self.drift)
        if window.leeway is not None and (angle := window.leeway[Leeway.TURN, -1] > 0).any():
            # The median of angles on both sides of a wrap would lie opposite to them.
            radian = window.leeway[Leeway.TURN, -1, angle] / (2 * np.pi)
            radians, still = np.ascontiguousarray(window.trusted[:, angle] / radian), 0 * radian
            sine, cosine = (
                trailing_medians(part(radians), first, self.stride, self.length, still)
                for part in (np.sin, np.cos)
            )
            level[:, angle] = np.arctan2(sine, cosine) * radian
        return Expectation(level, np.ones(level.shape))


class SeasonCheck(Check):
    """A reading against the same phase of earlier cycles, for a cycle that is not the clock's."""

    name = "season"

    def __init__(self, period: int) -> None:
        self.period, self.reach = period, (CYCLES + 1) * period

    def predict(self, window: Window, first: int) -> Expectation:
        swing = seasonal_swing(window.trusted, first, self.period)[0]
        return Expectation(swing, np.ones(swing.shape))

    def describe(self, cause: Cause, departure: float) -> Cause:
        return super().describe(cause, departure)._replace(basis=Basis.CYCLE)


class _RegressionCheck(Check):
    """A check whose errors come in the spreads of a regression."""

    def __init__(self, regression: NestedRegression) -> None:
        self.regression, self.unit = regression, regression.full_spread

    def finest(self, resolution: Floats) -> tuple[Floats, Floats]:
        half_step = resolution / 2 / self.unit
        return np.maximum(half_step, 0.9), half_step * (self.lag > 1)

    def describe(self, cause: Cause, departure: float) -> Cause:
        cause, regression = super().describe(cause, departure), self.regression
        terms = regression.columns[cause.feature, : regression.lengths[cause.feature]].tolist()
        if not (self.reads_others and terms):
            return cause
        return cause._replace(basis=Basis.OTHERS, given=tuple(dict.fromkeys(terms)))


class RelationCheck(_RegressionCheck):
    """A reading against the level that related sensors imply."""

    name, reads_others = "relation", True

    def predict(self, window: Window, first: int) -> Expectation:
        value, spread = self.regression.predict(window.trusted, first)
        # With no partner to go by, the level's own check applies.
        value[spread == self.regression.spreads[:, 0]] = np.nan
        return Expectation(value, spread)

    def widening(self, spread: Floats, noise: Floats) -> Floats:
        # What varies in step with the partners is no part of this error.
        unshared = (self.unit / self.regression.spreads[:, 0]) ** 2
        return 1 + unshared.clip(0, 1) * (np.maximum(spread, noise) - 1)

    def error_bound(self, inexact: Floats, first: int) -> Floats:
        return inexact[first:] + self.regression.error_bound(inexact, first)


class ForecastCheck(_RegressionCheck):
    """A reading against its forecast from the sensor's own last changes."""

    name, lag, recentred = "forecast", 1, False

    def __init__(self, forecaster: Forecaster) -> None:
        super().__init__(forecaster.own)
        self.forecaster, self.reach = forecaster, forecaster.history + forecaster.spike_reach

    def predict(self, window: Window, first: int) -> Expectation:
        return window.forecasts(self.forecaster, first)[0]

    def widening(self, spread: Floats, noise: Floats) -> Floats:
        return noise


class JointForecastCheck(ForecastCheck):
    """A reading against that forecast, corrected by the errors of related sensors."""

    name, reads_others = "joint", True

    def __init__(self, forecaster: Forecaster) -> None:
        super().__init__(forecaster)
        self.regression, self.unit = forecaster.cross, self.unit * forecaster.cross.full_spread

    def predict(self, window: Window, first: int) -> Expectation:
        return window.forecasts(self.forecaster, first)[1]

    def widening(self, spread: Floats, noise: Floats) -> Floats:
        return 1 + self.regression.full_spread.clip(0, 1) ** 2 * (noise - 1)

    def error_bound(self, inexact: Floats, first: int) -> Floats:
        alone, spread = super().error_bound(inexact, 0), self.forecaster.own.full_spread
        return alone[first:] + spread * self.regression.error_bound(alone / spread, first)


class NoiseCheck(JointForecastCheck):
    """The size of the joint forecast's errors against their usual size."""

    name, signed = "noise", False

    def signal(self, window: Window, expected: Expectation) -> Floats:
        # The moving range ignores the run of like errors after a step. Its root is near normal.
        errors = super().signal(window, expected)
        return np.sqrt(np.abs(errors - delayed(errors)))

    def finest(self, resolution: Floats) -> tuple[Floats, Floats]:
        row, means = super().finest(resolution)
        return np.sqrt(row / 10), means

    def describe(self, cause: Cause, departure: float) -> Cause:
        return cause._replace(symptom=Symptom.ERRATIC)
