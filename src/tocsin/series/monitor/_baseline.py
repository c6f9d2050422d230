"""From readings to the levels that the checks judge, and back."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.registry import part
from tocsin.series.base import DAY, Calendar, Sensors, excerpt_rows, in_order, learning_steps
from tocsin.series.forecasting import NestedRegression, choose_partners
from tocsin.series.monitor import _constants as tuned

_MOST_CELLS = 1_000_000


class Record(NamedTuple):
    """Consecutive rows, with their times in UTC and on the wall clock if they have any."""

    values: Floats
    times: Floats | None = None
    local_times: Floats | None = None

    @classmethod
    def of(cls, rows: Rows, kept: Ints | slice) -> "Record":
        if rows.clock is None:
            return cls(rows.values[kept])
        times = rows.clock.times[kept]
        return cls(rows.values[kept], times, times + rows.clock.offsets[kept])


class Levels(NamedTuple):
    """Standardised readings: `plain`, the part that is `explained`, and the `rest`.

    Attributes:
        origin: What a counter's rate must be added to, to give its reading. 0 for other sensors.
        rounding: The step that a level was rounded to, if that is coarser than in the history.
        doubt: How far the rest may be off, by rounding or for want of a time or a context.
        learned: The part of what is explained that a stream has learned since the history.
    """

    plain: Floats
    explained: Floats
    rest: Floats
    origin: Floats
    rounding: Floats | None = None
    doubt: Floats | None = None
    learned: Floats | None = None

    def last(self, count: int) -> "Levels":
        return Levels._make(part if part is None else part[-count:] for part in self)


@part("baseline")
@dataclass(frozen=True)
class Baseline:
    """What each sensor is, and what the calendar and the context columns add to its level."""

    sensors: Sensors
    calendar: Calendar | None = None
    context: NestedRegression | None = None

    @classmethod
    def learn(cls, rows: Rows, *, cycles: bool) -> Self:
        assert rows.steps is not None
        context, counter = rows.constraints.context, rows.constraints.counter
        kept, steps = excerpt_rows(learning_steps(rows, tuned.BLOCK_ROWS), 1)
        record = Record.of(rows, kept)
        values = np.full(record.values.shape, np.nan)
        values[steps] = record.values[steps]
        # A logarithm would bend a sensor's line against its context.
        linear = bool(context.any())
        baseline = cls(Sensors.learn(values, record.times, counter=counter, linear=linear))
        # The calendar needs many days, but no more than a row a minute.
        steps, most = in_order(rows.steps), max(_MOST_CELLS // rows.width, 50_000)
        stride = int(
            np.clip(len(steps) / most + 1, 1, max(1, 60 // (baseline.sensors.step or 1e-9)))
        )
        kept, steps = excerpt_rows(steps[-most * stride :: stride], 1)
        record = Record.of(rows, kept)
        if cycles and record.local_times is not None:
            levels = baseline.sensors.levels(record.values, record.times)[steps]
            baseline = replace(baseline, calendar=Calendar.learn(levels, record.local_times[steps]))
        if not context.any():
            return baseline
        rest = baseline.levels(record).rest
        terms = _context_terms(rest[steps], context)
        return replace(
            baseline, context=NestedRegression.learn(rest, rest, steps, terms, 0 * terms)
        )

    @property
    def period(self) -> int | None:
        """The calendar's shortest cycle in rows: a day, or a week of daily rows."""
        if self.calendar is None:
            return None
        return round(DAY / self.sensors.step) if self.calendar.slots > 1 else 7

    def covers(self, period: int | None) -> bool:
        """Whether this cycle in rows is the calendar's day or week."""
        days = (period or 0) * self.sensors.step / DAY
        return self.calendar is not None and min(abs(days - 1), abs(days / 7 - 1)) < 0.05

    def levels(self, record: Record, learned: Calendar | None = None) -> Levels:
        """`learned` has calendar effects that a stream has found since the history."""
        plain = self.sensors.levels(record.values, record.times)
        rounding = self.sensors.rounding(record.values)
        explained, doubts = np.zeros(plain.shape), [] if rounding is None else [rounding / 2]
        effects = None
        if calendars := [each for each in (self.calendar, learned) if each is not None]:
            times = self._mended_times(record)
            for calendar in calendars:
                explained += (effects := calendar.at(times))
            if (undated := np.isnan(times)).any():
                most = sum(np.abs(calendar.table).max(axis=(0, 1)) for calendar in calendars)
                doubts.append(undated[:, None] * most)
        if self.context is not None:
            value, spread = self.context.predict(plain - explained)
            explained += value
            doubts.append(tuned.OUTLIER * np.maximum(spread - self.context.full_spread, 0.0))
        origin = np.zeros(plain.shape)
        if (counter := self.sensors.counter).any():
            origin = np.where(counter, record.values - self.sensors.undo(plain), 0.0)
        doubt = np.sum(doubts, axis=0) if doubts else None
        own = effects if learned else None
        return Levels(plain, explained, plain - explained, origin, rounding, doubt, own)

    def undo(self, levels: Floats) -> Floats:
        return self.sensors.undo(levels)

    def _mended_times(self, record: Record) -> Floats:
        """A row whose time is missing or repeated is taken to follow the row before it."""
        times = record.local_times
        if times is None or record.times is None:
            return np.full(len(record.values), np.nan)
        stalled = np.isnan(times[1:]) | (record.times[1:] == record.times[:-1])
        if stalled.any():
            times = np.append(
                times[0], np.where(stalled, times[:-1] + self.sensors.step, times[1:])
            )
        return times


def _context_terms(levels: Floats, context: Bools) -> Ints:
    """For each sensor, the context columns that explain it, best first, then −1."""
    inputs = np.flatnonzero(context)
    terms = np.full((len(context), min(len(inputs), 16)), -1)
    for sensor in np.flatnonzero(~context):
        candidates = levels[:, np.append(sensor, inputs)]
        chosen = choose_partners(candidates, len(inputs) + 1, terms.shape[1])[0]
        terms[sensor] = np.append(-1, inputs)[chosen.clip(0)]
    return terms
