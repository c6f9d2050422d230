"""What is expected of each sensor, and how closely, before its own recent readings are seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Band, Rows
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.series.base import (
    DAY,
    MOST_CELLS,
    SETTLING_ROWS,
    YEAR,
    Calendar,
    Modes,
    SpecialDays,
    Transform,
    Year,
    checked_region,
    counts_behind,
    counts_things,
    excerpt_rows,
    in_order,
    known_mean,
    known_median,
    learning_steps,
    switch_columns,
    usual_step,
)
from tocsin.series.forecasting._levels import Excerpt, Leeway, Levels
from tocsin.series.forecasting._regression import NestedRegression, choose_partners
from tocsin.series.forecasting._spread import Circumstances, Spread

# A context column this many deviations from its mean is faulty, and explains nothing.
_GROSS = 30.0


@part("baseline")
@dataclass(frozen=True)
class Baseline:
    """A transform to levels, and the parts that explain them. Each learns what the earlier leave.

    A part is None if the history shows no such effect. `centre` is the usual level that they leave.
    """

    transform: Transform
    modes: Modes | None = None
    calendar: Calendar | None = None
    year: Year | None = None
    context: NestedRegression | None = None
    special_days: SpecialDays | None = None
    spread: Spread | None = None
    centre: Floats | float = 0.0

    @classmethod
    def learn(
        cls, rows: Rows, *, cycles: bool, holidays: str | None = None, spreads: bool = True
    ) -> Self:
        """Learn from rows that may hold faults. With no `cycles`, the clock explains nothing.

        With no `spreads`, it does not learn how they vary from row to row.
        """
        assert rows.steps is not None
        if holidays is not None:
            holidays = checked_region(holidays)
            if not 0 < usual_step(rows.times) < 1.5 * DAY:
                raise TocsinError("`holidays` needs a clock of dates, and at least a row a day.")
        context, counter = rows.constraints.context, rows.constraints.counter
        kept, steps = excerpt_rows(learning_steps(rows, SETTLING_ROWS), 1)
        record = Excerpt.of(rows, kept)
        values = np.full(record.values.shape, np.nan)
        values[steps] = record.values[steps]
        with np.errstate(over="ignore", invalid="ignore"):
            counts = counts_behind(values)
        # A logarithm would bend a sensor's line against its context, and a ratio's law.
        linear = context.any() | (counts >= 0)
        transform = Transform.learn(
            values, record.times, names=rows.names, counter=counter, linear=linear
        )
        # A context that is no flag, such as a set point, may take new values. A line allows that.
        lines = context & ~(np.isin(values, (0, 1)) | np.isnan(values)).all(axis=0)
        switches = switch_columns(np.where(transform.counter | lines, np.nan, values))
        # The calendar needs many days, but no more than a row a minute.
        steps, most = in_order(rows.steps), max(2 * MOST_CELLS // rows.width, 50_000)
        stride = int(np.clip(len(steps) / most + 1, 1, max(1, 60 // (transform.step or 1e-9))))
        history = SETTLING_ROWS if len(switches) else 2
        kept, steps = excerpt_rows(steps[-most * stride :: stride], history)
        record = Excerpt.of(rows, kept).without_codes()
        baseline = cls(transform)._with_clock(record, steps, cycles=cycles)
        if len(switches):
            baseline = baseline._with_modes(record, steps, switches, cycles=cycles)
        if context.any():
            rest = _without_gross(baseline.levels(record).rest)
            terms = _context_terms(rest[steps], context)
            fitted = NestedRegression.learn(rest, rest, steps, terms, 0 * terms)
            baseline = replace(baseline, context=fitted)
        levels, known = baseline._explain(record, None)
        if record.local_times is not None and (cycles or holidays) and transform.step < 1.5 * DAY:
            special = SpecialDays.learn(
                transform,
                levels.explained[steps],
                levels.rest[steps],
                record.local_times[steps],
                holidays,
                baseline._traffic(record.values),
            )
            if special is not None:
                baseline = replace(baseline, special_days=special)
                levels = baseline.levels(record)
        if not spreads:
            return baseline
        rest = levels.trusted(baseline._idle(known).astype(float))
        known = known if cycles else known._replace(times=known.times + np.nan)
        return replace(baseline, spread=Spread.learn(transform, counts, rest, known, steps))

    @property
    def reach(self) -> int:
        """How many earlier rows a level reads."""
        return 1 + (SETTLING_ROWS + 1 if self.modes else self.transform.reach)

    @property
    def period(self) -> int | None:
        """The calendar's shortest cycle in rows: a day, a week of daily rows, or else a year."""
        if self.calendar is not None:
            return round(DAY / self.transform.step) if self.calendar.slots > 1 else 7
        return round(YEAR / self.transform.step) if self.year else None

    def covers(self, period: int | None) -> bool:
        """Whether this cycle in rows is a day, a week or a year that the baseline follows."""
        cycles = [DAY, 7 * DAY] * (self.calendar is not None) + [YEAR] * (self.year is not None)
        return any(abs((period or 0) * self.transform.step / each - 1) < 0.05 for each in cycles)

    def levels(self, record: Excerpt, learned: Calendar | None = None) -> Levels:
        """`learned` has calendar effects that a stream has found since the history."""
        levels, known = self._explain(record, learned)
        times = known.times
        special = self.special_days.on(times) if self.special_days else None
        if not (self.spread or self.modes or self._turn.any()) and special is None:
            return levels
        leeway = Leeway.none(*levels.plain.shape) if levels.leeway is None else levels.leeway
        leeway[Leeway.TURN] = self._turn
        if self.spread is not None:
            self.spread.scale(leeway[: Leeway.INEXACT], known)
        if self.modes is not None:
            # Its recent readings, while it ran, say nothing of an idle sensor. Its level does.
            leeway[: Leeway.INEXACT, self._idle(known)] = [[1.0], [_GROSS]]
        if special is not None:
            rows = special.any(axis=1)
            allowed = self._allowed(special[rows], known.amounts[rows], times[rows])
            leeway[Leeway.BELOW, rows], leeway[Leeway.ABOVE, rows] = allowed
        return levels._replace(leeway=leeway)

    def readings(self, levels: Levels, rest: Floats) -> Floats:
        """The readings that would have left this `rest`, which may have leading axes."""
        return self.transform.undo(rest + levels.explained) + levels.origin

    def possible(self, levels: Levels, expected: Floats, low: Floats, high: Floats) -> Band:
        """Expected readings and their range, kept to the values that each column can have."""
        readings = self.readings(levels, levels.rest)
        return Band(*self.transform.possible(readings, expected, low, high))

    def _explain(self, record: Excerpt, learned: Calendar | None) -> tuple[Levels, Circumstances]:
        transform, times = self.transform, self._mended_times(record)
        amounts = transform.amounts(record.values, record.times)
        plain, rounding = transform.standardised(amounts), transform.rounding(record.values)
        explained, inexact = np.zeros(plain.shape), [] if rounding is None else [rounding / 2]
        cells = effects = None
        if self.modes is not None:
            effects = by_mode = self.modes.at(cells := self.modes.cells(plain))
            explained += np.nan_to_num(effects)
            inexact.append(np.isnan(effects) * np.abs(self.modes.table).max(axis=(0, 1)))
        explained += self.centre
        for cycle in (self.calendar, self.year, learned):
            if cycle is not None:
                explained += (effects := cycle.at(times))
                if (undated := np.isnan(times)).any():
                    most = np.abs(cycle.table).reshape(-1, plain.shape[1]).max(axis=0)
                    inexact.append(undated[:, None] * most)
        if self.context is not None:
            value, spread = self.context.predict(_without_gross(plain - explained))
            explained += value
            inexact.append(4 * np.maximum(spread - self.context.full_spread, 0.0))
        if self.modes is not None and cells is not None:
            explained = np.where(self.modes.idle_in(cells), by_mode, explained)
        rest, leeway = plain - explained, None
        if inexact:
            leeway = Leeway.none(*plain.shape)
            leeway[Leeway.INEXACT] = sum(inexact)
        origin = transform.origin(record.values, amounts)
        levels = Levels(
            plain, explained, rest, origin, rounding, leeway, effects if learned else None
        )
        return levels, Circumstances(times, amounts, explained, cells)

    def _with_clock(self, record: Excerpt, steps: Ints, *, cycles: bool) -> Self:
        levels, known = self._explain(record, None)
        levels.rest[self._idle(known)] = np.nan
        rest, calendar, year = levels.rest[steps], None, None
        if cycles and record.local_times is not None:
            times = record.local_times[steps]
            if calendar := Calendar.learn(rest, times):
                rest -= calendar.at(times)
            if year := Year.learn(rest, times, self.transform.step):
                rest -= year.at(times)
        rest = rest[:: 1 + len(rest) // 5_000]
        median = np.nan_to_num(known_median(rest))
        reach = 6 * np.nan_to_num(known_median(np.abs(rest - median)))
        centre = median + known_mean((rest - median).clip(-reach, reach))
        return replace(self, calendar=calendar, year=year, centre=centre)

    def _with_modes(self, record: Excerpt, steps: Ints, switches: Ints, *, cycles: bool) -> Self:
        """This baseline, or one that follows the switches unless that serves its sensors worse."""
        levels = self.levels(record)
        if (modes := Modes.learn(levels.plain, steps, switches)) is None:
            return self
        other = type(self)(self.transform, modes)._with_clock(record, steps, cycles=cycles)
        rests = levels.rest[steps], other.levels(record).rest[steps]
        before, after = (known_mean(np.minimum(rest**2, 9.0)) for rest in rests)
        # A plant that always started on time is explained as well by either, and may yet be late.
        return other if (after < 1.5 * before)[modes.table.any(axis=(0, 1))].mean() > 0.5 else self

    def _idle(self, known: Circumstances) -> Bools:
        if self.modes is None or known.modes is None:
            return np.zeros(known.amounts.shape, dtype=bool)
        return self.modes.idle_in(known.modes)

    def _traffic(self, values: Floats) -> Bools:
        """The sensors that count things, or that the calendar takes a long way towards 0."""
        counts = np.array(list(map(counts_things, values.T))) | self.transform.counter
        if self.calendar is None:
            return counts
        table = self.calendar.table
        low, high = self.transform.undo(np.array([table.min(axis=(0, 1)), table.max(axis=(0, 1))]))
        return counts | ((self.transform.low == 0) & (low < 0.75 * high))

    def _allowed(self, special: Bools, amounts: Floats, times: Floats) -> Floats:
        """On these special days, how far below and above an ordinary day's each level may lie."""
        assert self.special_days is not None
        ordinary, holiday = self.special_days.ordinary_range(special, amounts)
        levels = self.transform.standardised(np.array([amounts, *ordinary]))
        allowed = np.nan_to_num([levels[2] - levels[0], levels[0] - levels[1]])
        if self.calendar is not None:
            # A public holiday may also be like a Sunday.
            sunday = self.calendar.at(times + DAY * ((3 - times // DAY) % 7))
            lower = (self.calendar.at(times) - sunday) * holiday[:, None]
            allowed = np.maximum(allowed, [lower, -lower])
        return np.where(allowed > 1e-6, allowed, 0.0)

    @cached_property
    def _turn(self) -> Floats:
        return self.transform.turn / self.transform.unit

    def _mended_times(self, record: Excerpt) -> Floats:
        """A row whose time is missing or repeated is taken to follow the row before it."""
        times = record.local_times
        if times is None or record.times is None:
            return np.full(len(record.values), np.nan)
        stalled = np.isnan(times[1:]) | (record.times[1:] == record.times[:-1])
        if stalled.any():
            times = np.append(
                times[0], np.where(stalled, times[:-1] + self.transform.step, times[1:])
            )
        return times


def _without_gross(levels: Floats) -> Floats:
    return np.where(np.abs(levels) < _GROSS, levels, np.nan)


def _context_terms(levels: Floats, context: Bools) -> Ints:
    """For each sensor, the context columns that explain it, best first, then −1."""
    inputs = np.flatnonzero(context)
    terms = np.full((len(context), min(len(inputs), 16)), -1)
    for sensor in np.flatnonzero(~context):
        candidates = levels[:, np.append(sensor, inputs)]
        chosen = choose_partners(candidates, len(inputs) + 1, terms.shape[1])[0]
        terms[sensor] = np.append(-1, inputs)[chosen.clip(0)]
    return terms
