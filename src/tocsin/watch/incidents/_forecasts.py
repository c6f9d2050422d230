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

from tocsin.watch.incidents._book import IncidentBook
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


@dataclass
class Climb:
    """One column's approach to one limit. For a lower limit, values are negated.

    Each of the `days` has its number, its highest value and the time of that, its largest fall
    and the value that it fell from.
    """

    scales: list[Samples] = field(default_factory=lambda: [[] for _ in _DENSITIES])
    days: list[list[float]] = field(default_factory=list)

    @property
    def latest(self) -> float:
        return self.scales[0][-1][0] if self.scales[0] else -math.inf

    def add(self, time: float, value: float, horizon: float) -> None:
        if time < self.latest:  # Its clock was set back.
            self.scales, self.days = [[] for _ in _DENSITIES], []
        if not self.days or self.days[-1][0] != time // _DAY:
            before = self.scales[0][-1][1] if self.scales[0] else value
            self.days = [*self.days[-_DAYS:], [time // _DAY, before, time, 0.0, value]]
        day = self.days[-1]
        if value >= day[1]:
            day[1:3] = value, time
        elif day[1] - value > day[3]:
            day[3:] = day[1] - value, day[1]
        for samples, density in zip(self.scales, _DENSITIES, strict=True):
            if (
                not samples
                or samples is self.scales[0]
                or time - samples[-1][0] >= horizon / density
            ):
                samples[:] = *samples[1 - _SAMPLES :], [time, value]


class _Trend(NamedTuple):
    slope: float
    level: float  # At the latest sample.
    climb: float
    length: float
    steady: bool


def is_due(climb: Climb, time: float, horizon: float, machine: int) -> bool:
    """The machine's id staggers the samples, so that a fleet's do not all fall in one round.

    A row that is a little late is no sample, but a clock that was set back starts anew.
    """
    spacing, phase = horizon / _DENSITIES[0], machine % 100 / 100
    is_next = climb.latest / spacing + phase < math.floor(time / spacing + phase)
    return is_next or time < climb.latest - horizon


def follow_climb(
    book: IncidentBook,
    machine: Machine,
    topic: str,
    column: str,
    limit: float,
    side: int,
    climb: Climb,
    samples: Samples,
    horizon: float,
    learning: bool,
) -> None:
    """`samples` are rows of a time and a value. `side` is 1 for an upper limit, and else −1."""
    for time, value in samples:
        if math.isnan(value) or not is_due(climb, time, horizon, machine.id):
            continue
        climb.add(time, side * value, horizon)
        if learning and len(climb.days) < 4:  # It has yet to show what it does each day.
            continue
        gap, incident = side * (limit - value), book.get(machine.id, topic)
        wait, slope = _time_to(side * limit, climb, horizon, known=incident is not None)
        if incident is None and gap > 0 and wait <= horizon:
            incident = book.open(topic, "forecast", machine, time, "")
            incident.columns = [column]
            book.move(incident, "confirm")
        if incident is None:
            continue
        if gap <= 0 or wait <= _SAFE * horizon:
            book.changed(incident).last = time
        elif time - incident.last >= _SAFE_FOR * horizon:
            book.move(incident, "clear")
        if gap > 0 and wait <= _SAFE * horizon:
            unit, seconds = ("a day", _DAY) if wait > _DAY / 2 else ("an hour", 3_600)
            incident.reason = (
                f"{column} = {value:.4g} and {'rising' if side > 0 else 'falling'} by "
                f"{slope * seconds:.3g} {unit}: it will reach its limit of {limit:.10g} in about "
                f"{plain_span(wait)}, at {plain_time(round((time + wait) / 60) * 60, book.zoned)}."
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
