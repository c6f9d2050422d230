"""Additive Holt-Winters smoothing of one sensor. NaN is a missing value, which moves no state.

The gains are the shares of an error that go to the level, the trend and the season. Level and
trend start at 0. Each phase of the season starts at its first reading, less the climb of the level
through that cycle, which would otherwise leave a step in the season. With a period of 1 and no
seasonal gain, this is Holt's method.
"""

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.kernels._compile import kernel

_LANES = 64


@kernel
def _first_climb(run: Floats, period: int) -> float:
    """The change per row between the first two readings a cycle apart, or NaN."""
    for t in range(period, len(run)):
        change = run[t] - run[t - period]
        if change == change:
            return change / period
    return np.nan


@kernel
def _step(
    x: float,
    level: float,
    trend: float,
    season: float,
    climb: float,
    gains: tuple[float, float, float],
) -> tuple[float, float, float]:
    level += climb if (x == x) & (season != season) else trend
    error = x - level - season
    error = error if error == error else 0.0
    season = season + gains[2] * error if season == season else x - level
    return level + gains[0] * error, trend + gains[1] * error, season


@kernel
def smoothed_forecasts(
    values: Floats, first: int, period: int, memory: int, gains: Floats
) -> Floats:
    """For each row from `first` on, the forecast of a run over the `memory` rows before it.

    A run of its own keeps a forecast from depending on where the batch began. The runs of
    neighbouring rows advance side by side, which vectorises.
    """
    padded = np.full(memory + len(values) + _LANES, np.nan)
    padded[memory : memory + len(values)] = values
    forecasts = np.empty(len(values) - first)
    shares = (gains[0], gains[1], gains[2])
    for start in range(first, len(values), _LANES):
        lanes = min(_LANES, len(values) - start)
        level, trend, seasons = np.zeros(lanes), np.zeros(lanes), np.full((period, lanes), np.nan)
        climb = np.empty(lanes)
        for k in range(lanes):
            climb[k] = _first_climb(padded[start + k : start + k + memory], period)
        for i in range(memory):
            readings, season = padded[start + i : start + i + lanes], seasons[i % period]
            for k in range(lanes):
                level[k], trend[k], season[k] = _step(
                    readings[k], level[k], trend[k], season[k], climb[k], shares
                )
        for k in range(lanes):
            forecasts[start - first + k] = level[k] + trend[k] + seasons[memory % period, k]
    return forecasts


@kernel
def smoothing_losses(
    values: Floats, counted: Bools, period: int, memory: int, gains: Floats
) -> Floats:
    """For each row of `gains`, the absolute errors on the `counted` rows, added up.

    The run restarts every `memory` rows. An error weighs more the later it comes in its run, since
    that is where forecasts are taken.
    """
    losses = np.zeros(len(gains))
    seasons = np.empty(period)
    for g in range(len(gains)):
        shares = (gains[g, 0], gains[g, 1], gains[g, 2])
        for start in range(0, len(values), memory):
            level, trend, phase = 0.0, 0.0, 0
            climb = _first_climb(values[start : start + memory], period)
            seasons.fill(np.nan)
            for t in range(start, min(start + memory, len(values))):
                error = abs(values[t] - level - trend - seasons[phase])
                if counted[t] and error == error:
                    losses[g] += error * (t - start)
                level, trend, seasons[phase] = _step(
                    values[t], level, trend, seasons[phase], climb, shares
                )
                phase = phase + 1 if phase + 1 < period else 0
    return losses
