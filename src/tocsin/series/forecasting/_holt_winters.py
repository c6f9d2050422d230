"""Forecast each sensor from a level, a trend and a season that follow its readings."""

from itertools import product
from numbers import Real

import numpy as np

from tocsin._types import Floats
from tocsin.detectors.base import Cause, Rows, SeriesDetector, Tags
from tocsin.errors import TocsinError
from tocsin.kernels import seasonal_medians, smoothed_forecasts, smoothing_losses
from tocsin.series.base import (
    CYCLES,
    choose_period,
    culprits,
    excerpt,
    known_mean,
    learning_steps,
    pieces,
    unseen_range,
    widening,
)
from tocsin.series.forecasting._forecaster import Expectation
from tocsin.series.forecasting._regression import FINEST

_REMEMBERED_CYCLES = 8
_ALPHAS = (0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1.0)
_BETAS = (0.0, 0.02, 0.1, 0.4)
# As shares of what the level leaves of an error.
_GAMMAS = (0.1, 0.2, 0.35, 0.6, 1.0)
_MOST_MEASURED = 2**24


class HoltWinters(SeriesDetector):
    """The size of the one-step errors of additive exponential smoothing (Winters 1960).

    Each forecast comes from the last 8 cycles, and at least 128 rows. A missing value is skipped.
    Sensors are forecast one by one, and the score is the length of the vector of errors, each in
    its own spreads.

    Parameters:
        period: The cycle in rows, "auto" to find it, or None for level and trend alone.
        alpha: How fast the level follows, from 0 to 1. "auto" takes the best for each sensor.
        beta: The same for the trend.
        gamma: The same for the season.

    Attributes:
        period_: The cycle in use, or None.
        smoothing_: Alpha, beta and gamma, in one row for each sensor.

    >>> wave = np.sin(np.arange(800) * np.pi / 10) + np.random.default_rng(0).normal(0, 0.05, 800)
    >>> wave[705] = -1  # a trough's value, at a crest
    >>> detector = HoltWinters(period=20, alpha=0.2, beta=0, gamma=0.2).fit(wave[:600, None])
    >>> detector.predict(wave[:, None])[[695, 705]]
    array([ 1, -1])
    """

    period: int | str | None = "auto"
    alpha: float | str = "auto"
    beta: float | str = "auto"
    gamma: float | str = "auto"

    tags = Tags(series=True, explains=True, chunk_rows=2**13, found_at_fit=("period",))

    def learn(self, rows: Rows) -> None:
        self.period_ = choose_period(self.period, rows)
        self.scaling_ = rows.scaling()
        candidates = self._candidates()
        values, steps = excerpt(rows.values, learning_steps(rows, self.history), self.history)
        levels = self.scaling_.apply(values, missing=np.nan)
        counted = np.isin(np.arange(len(levels)), steps)
        losses = np.array([
            smoothing_losses(sensor, counted, self.period_ or 1, self.history, _gains(candidates))
            for sensor in np.ascontiguousarray(levels.T)
        ])  # fmt: skip
        # The margin gives a tie to the first candidate, whatever the rounding.
        best = losses <= (1 + 1e-6) * losses.min(axis=1, keepdims=True) + 1e-6
        self.smoothing_ = candidates[best.argmax(axis=1)]
        self.level_spread_ = np.hypot(1.0, unseen_range(levels[steps]))
        # A forecast costs a run through its history, so the latest steps stand for the rest.
        steps = steps[-max(500, _MOST_MEASURED // (self.history * rows.width)) :]
        errors = self._forecast(levels, steps[0]).errors(levels)[steps - steps[0]]
        spread = np.sqrt(known_mean(errors**2) + FINEST**2)
        self.spread_ = np.where(np.isfinite(errors).sum(axis=0) > 1, spread, self.level_spread_)

    def score_rows(self, rows: Rows) -> Floats:
        # Summed in order, so that the batch's shape cannot change the last bit.
        return np.sqrt(np.cumsum(self._errors(rows)[1] ** 2, axis=1)[:, -1])

    def explain(self, rows: Rows) -> list[list[Cause]]:
        causes = []
        for piece in pieces(rows, self.history):
            (value, spread), errors = self._errors(piece)
            value, spread = self.scaling_.undo(value), self.scaling_.spread * spread
            for t, columns in enumerate(culprits(np.abs(errors), np.abs(errors))):
                causes.append([Cause(j, float(value[t, j]), float(spread[t, j])) for j in columns])
        return causes

    def _errors(self, rows: Rows) -> tuple[Expectation, Floats]:
        """The forecasts and their errors. In its first cycle, a sensor has only its mean."""
        assert rows.steps is not None
        values, steps = excerpt(rows.values, rows.steps, self.history)
        levels, first = self.scaling_.apply(values, missing=np.nan), int(steps.min())
        value, widened = (part[steps - first] for part in self._forecast(levels, first))
        blind = np.isnan(value)
        expected = Expectation(
            np.where(blind, 0.0, value), np.where(blind, self.level_spread_, widened * self.spread_)
        )
        return expected, np.nan_to_num(expected.errors(levels[steps]))

    def _forecast(self, levels: Floats, first: int) -> Expectation:
        """From row `first` on. The spread is a factor, above 1 while few cycles have passed."""
        period = self.period_ or 1
        forecasts = [
            smoothed_forecasts(sensor, first, period, self.history, gains)
            for sensor, gains in zip(
                np.ascontiguousarray(levels.T), _gains(self.smoothing_), strict=True
            )
        ]
        _, cycles = seasonal_medians(levels, first, period, CYCLES)
        return Expectation(np.column_stack(forecasts), widening(cycles))

    def _candidates(self) -> Floats:
        alphas, betas = _choices("alpha", self.alpha, _ALPHAS), _choices("beta", self.beta, _BETAS)
        gammas = _choices("gamma", self.gamma, _GAMMAS)
        candidates = np.array(list(product(alphas, betas, gammas if self.period_ else [0.0])))
        if self.gamma == "auto":
            candidates[:, 2] *= 1 - candidates[:, 0]
        return candidates

    @property
    def history(self) -> int:
        return _REMEMBERED_CYCLES * max(16, self.period_ or 0)

    @property
    def warm_up(self) -> int:
        return (self.period_ or 1) + 2


def _choices(name: str, given: float | str, grid: tuple[float, ...]) -> tuple[float, ...]:
    if given == "auto":
        return grid
    if not isinstance(given, Real) or not 0 <= float(given) <= 1:
        raise TocsinError(f"{name} must be 'auto' or a number from 0 to 1; got {given!r}.")
    return (float(given),)


def _gains(smoothing: Floats) -> Floats:
    """Beta is a share of the level's move, and a gain is a share of the error."""
    alpha, beta, gamma = smoothing.T
    return np.column_stack([alpha, alpha * beta, gamma])
