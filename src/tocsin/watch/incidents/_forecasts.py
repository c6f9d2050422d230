"""Warn of a column whose trend will reach its limit.

A column is sampled at several spacings, so that both a slow leak and a sudden one are seen in
constant memory. A trend counts if it is steady, which a step is not, and if the column does not
make such climbs and fall back on most days.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median, median_high
from typing import NamedTuple

import numpy as np

from tocsin._types import Floats
from tocsin.watch.incidents._book import IncidentBook
from tocsin.watch.incidents._evidence import Evidence
from tocsin.watch.store import Machine, plain_span, plain_time

_SAMPLES, _QUARTER = 16, 4
# Samples to a `warn_before`, from the finest spacing to the coarsest.
_DENSITIES = (384, 96, 24, 6)
_DAY, _DAYS = 86_400, 8
# In each part of its window, a steady trend climbs by at least this share of its mean.
_STEADY = 0.4
# It climbs by this many times its noise, and is trusted for this many times its own length.
_CLEAR, _REACH = 8, 8
# A forecast ends once the limit has been this many `warn_before` away for that share of one.
_SAFE, _SAFE_FOR = 2, 1 / 8

Samples = list[list[float]]  # Pairs of a time and a value.


class Target(NamedTuple):
    """One limit of one column, with a batch's `samples`. For a lower limit, `side` is −1.

    The limit and the values are multiplied by `side`, so that all the rest can speak of climbing.
    """

    topic: str
    column: str
    side: int
    limit: float
    horizon: float
    samples: Samples


@dataclass
class Climb:
    """One machine's approach to one target.

    Each of the `days` has its number, its highest value and the time of that, its largest fall
    and the value that it fell from.
    """

    scales: list[Samples] = field(default_factory=lambda: [[] for _ in _DENSITIES])
    days: list[list[float]] = field(default_factory=list)

    def add(self, time: float, value: float, horizon: float, machine: int) -> bool:
        """Returns whether a sample was due. The machine's id spreads a fleet's over the rounds."""
        latest, before = self.scales[0][-1] if self.scales[0] else (-math.inf, value)
        spacing, phase = horizon / _DENSITIES[0], machine % 100 / 100
        if math.isnan(value):
            return False
        if time < latest - horizon:  # Its clock was set back.
            self.scales, self.days = [[] for _ in _DENSITIES], []
        elif latest / spacing + phase >= math.floor(time / spacing + phase):
            return False
        if not self.days or self.days[-1][0] != time // _DAY:
            self.days = [*self.days[-_DAYS:], [time // _DAY, before, time, 0.0, value]]
        day = self.days[-1]
        if value >= day[1]:
            day[1:3] = value, time
        elif day[1] - value > day[3]:
            day[3:] = day[1] - value, day[1]
        for at, (samples, density) in enumerate(zip(self.scales, _DENSITIES, strict=True)):
            if not (at and samples) or time - samples[-1][0] >= horizon / density:
                samples[:] = *samples[1 - _SAMPLES :], [time, value]
        return True


class _Trend(NamedTuple):
    slope: float
    level: float  # At the latest sample.
    climb: float
    length: float
    steady: bool


def targets(rows: Evidence, bounds: Floats, horizon: float | None) -> list[Target]:
    found = []
    for upper, at in np.argwhere(np.isfinite(bounds)).tolist():
        column, side = rows.columns[at], 2 * upper - 1
        if horizon:
            samples = np.column_stack([rows.times, side * rows.values[:, at]]).tolist()
            limit = side * float(bounds[upper, at])
            found.append(Target(f"forecast {side} {column}", column, side, limit, horizon, samples))
    return found


def follow_climb(book: IncidentBook, machine: Machine, target: Target, climb: Climb) -> None:
    """Open, renew or end a forecast, after a new sample."""
    (topic, column, side, limit, horizon, _), (time, value) = target, climb.scales[0][-1]
    incident = book.get(machine.id, topic)
    wait, slope = _time_to(limit, climb, horizon, known=incident is not None)
    is_near = value < limit and math.isfinite(wait)
    if incident is None:
        if not is_near:
            return
        incident = book.open(topic, "forecast", machine, time, "")
        incident.columns = [column]
        book.move(incident, "confirm")
    if is_near or value >= limit:
        book.changed(incident).last = time
    elif time - incident.last >= _SAFE_FOR * horizon:
        book.move(incident, "clear")
    if is_near:
        unit, seconds = ("a day", _DAY) if wait > _DAY / 2 else ("an hour", 3_600)
        incident.reason = (
            f"{column} = {side * value:.4g} and {'rising' if side > 0 else 'falling'} by "
            f"{slope * seconds:.3g} {unit}: it will reach its limit of {side * limit:.10g} in "
            f"about {plain_span(wait)}, at {plain_time((time + wait) // 60 * 60, book.zoned)}."
        )


def _time_to(limit: float, climb: Climb, horizon: float, *, known: bool) -> tuple[float, float]:
    """The wait and the slope, by the longest trend that foresees it within the `horizon`.

    Once a climb is `known`, any trend will do that has not turned, so that a warning cannot flap.
    """
    (now, value), days = climb.scales[0][-1], climb.days
    peaks = [[day[2], day[1]] for day in days[:-1]]
    reach = _SAFE * horizon if known else horizon
    for samples in (peaks, *reversed(climb.scales)):
        if (trend := _trend(samples, limit, reach)) is None:
            continue
        # After a clean-up, the older samples no longer say where the column is.
        usual_fall = 2 * median_high(day[3] for day in days) if samples is peaks else 0.0
        if value + usual_fall < trend.level - trend.climb / _QUARTER:
            continue
        if not (known or samples is peaks) and _is_daily(trend, days, value, limit):
            continue
        wait = max((limit - trend.level) / trend.slope - (now - samples[-1][0]), 0.0)
        if wait <= reach and (known or (trend.steady and wait <= _REACH * trend.length)):
            return wait, trend.slope
    return math.inf, 0.0


def _is_daily(trend: _Trend, days: list[list[float]], value: float, limit: float) -> bool:
    """Whether it makes such a climb on most days, and then falls back or rests."""
    fall = median_high(day[3] for day in days)
    peak = max(day[4] for day in days if day[3] >= fall / 2)
    if fall >= trend.climb / 2 and value <= peak + min(fall / 4, (limit - peak) / 2):
        return True
    gains = [later[1] - earlier[1] for earlier, later in pairwise(days[:-1])]
    return len(gains) > 2 and trend.length < _DAY and trend.climb <= 2 * median_high(gains)


def _trend(samples: Samples, limit: float, reach: float) -> _Trend | None:
    """A line through the medians of four quarters. None if it is plainly far from the limit."""
    if len(samples) < _DAYS:
        return None
    (start, first), (end, last) = samples[0], samples[-1]
    if 3 * (last - first) * (reach + end - start) <= max(limit - last, 0) * (end - start):
        return None
    size = len(samples) // _QUARTER
    times, values = np.array(samples[-size * _QUARTER :]).T.reshape(2, _QUARTER, size).tolist()
    points = list(zip(map(median, times), map(median, values), strict=True))
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) if b[0] > a[0] else 0.0 for a, b in pairwise(points)]
    if (slope := min(median(slopes), 1.5 * slopes[-1])) <= 0:  # It may be levelling off.
        return None
    steps = [b[1] - a[1] - slope * (b[0] - a[0]) for a, b in pairwise(samples)]
    noise, climb = sum(map(abs, steps)) / len(steps), slope * (end - start)
    level = points[-1][1] + slope * (end - points[-1][0])
    steady = min(slopes) >= _STEADY * sum(slopes) / len(slopes) and climb >= _CLEAR * noise
    return _Trend(slope, level, climb, end - start, steady)
