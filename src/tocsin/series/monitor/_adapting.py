"""A monitor that learns as it scores.

Rows are judged by the same panel as in a frozen monitor. Only at the end of a block of rows, or
when an alarm has lasted, does the stream move its charts, calendar and threshold. So what it
learns does not depend on how the rows were cut into calls.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Advance, Band, Cause, Change, Constraints, Rows
from tocsin.kernels import alarm_pressure
from tocsin.series.forecasting import Record
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._judgement import Judgement
from tocsin.series.monitor._new_normal import has_returned, relearned
from tocsin.series.monitor._normal_scores import runs_reaching
from tocsin.series.monitor._panel import Findings, Panel
from tocsin.series.monitor._schedule import Schedule
from tocsin.series.monitor._score_counts import ScoreCounts
from tocsin.series.monitor._state import State


class _Piece(NamedTuple):
    scores: Floats
    p_values: Floats
    alarms: Bools
    partial: Bools


@dataclass(frozen=True)
class Learner:
    """Advances a stream's state under one fitted monitor. A budget in `given` overrules `rate`."""

    panel: Panel
    schedule: Schedule
    given: Constraints | None
    rate: float
    warm_up: int

    def advance(self, rows: Rows, state: State, *, explain: bool, band: bool) -> Advance:
        assert rows.steps is not None
        pieces, bands, start = [], [], 0
        causes: list[list[Cause]] = []
        changes: list[Change] = []
        while start < len(rows.values):
            count = min(len(rows.values) - start, self.schedule.block_rows - len(state.scores))
            ahead = state.then(Record.of(rows, slice(start, start + count)))
            judgement = Judgement(self.panel, ahead.read(self.panel, count), self.given)
            rate = self.rate_of(state.counts)
            threshold = state.counts.threshold(rate)
            pressure, lasted = self._pressure(state, judgement, threshold)
            piece = self._judged(ahead, judgement, rate, len(pressure))
            pieces.append(piece)
            if explain and piece.alarms.any():
                causes += judgement.causes(np.flatnonzero(piece.alarms))
            if band:
                bands.append([side[: len(pressure)] for side in judgement.band(threshold)])
            stop = len(state.values) + len(pressure)
            kept = slice(max(0, stop - self.panel.history - self.schedule.block_rows), stop)
            state = replace(
                state,
                values=ahead.values[kept],
                clock=ahead.clock[:, kept],
                scores=np.append(state.scores, piece.scores),
                pressure=pressure[-1],
                held=state.held & (pressure > 0).all(axis=0),
            )
            start += len(pressure)
            if lasted.any() or len(state.scores) == self.schedule.block_rows:
                whole = len(state.scores) == count == len(pressure)
                state, changed = self._learn(state, lasted, judgement.found if whole else None)
                row = int(np.searchsorted(rows.steps, start - 1))
                changes += [change._replace(row=row) for change in changed]
        scores, p_values, alarms, partial = (
            np.concatenate(part)[rows.steps] for part in zip(*pieces, strict=True)
        )
        sides = [np.concatenate(side)[rows.steps] for side in zip(*bands, strict=True)]
        whole_band = Band(*sides) if band else None
        return Advance(state, scores, p_values, alarms, partial, causes, whole_band, None, changes)

    def rate_of(self, counts: ScoreCounts) -> float:
        budget = self.given and self.given.incident_rate
        return counts.rate_for(budget) if budget else self.rate

    def _judged(self, state: State, judgement: Judgement, rate: float, count: int) -> _Piece:
        """The verdicts on the first `count` of the rows that were read."""
        missing = np.isnan(state.values[-len(judgement.scores) - self.warm_up :])
        places = np.arange(len(missing))
        holes = np.maximum.accumulate(np.where(missing.any(axis=1), places, -1))
        own = places[-len(judgement.scores) :][:count]
        scores = np.where(missing[own].all(axis=1), np.nan, judgement.scores[:count])
        p_values = state.counts.p_values(scores)
        return _Piece(scores, p_values, p_values <= rate, own - holes[own] <= self.warm_up)

    def _pressure(self, state: State, judgement: Judgement, threshold: float) -> tuple[Ints, Bools]:
        """Each sensor's pressure up to the first row where an alarm has lasted, and whose it is."""
        full, rise = self.schedule.full_pressure, np.array(tuned.QUIET_ROWS)
        if state.near.any():
            rise = np.where(has_returned(state, judgement.found), -(-full // tuned.SPANS[1]), rise)
        known = ~np.isnan(judgement.found.levels.plain)
        sensors = judgement.by_sensor
        # All that take part in an alarm, or a machine's sensors would be relearned one by one.
        least = min(threshold, tuned.OUTLIER)
        blamed = sensors >= np.minimum(least, sensors.max(axis=1, keepdims=True))
        alarming = blamed & (judgement.scores > threshold)[:, None]
        changes = np.where(alarming, rise, -1 * known)
        return alarm_pressure(changes, state.pressure, state.held, full)

    def _learn(
        self, state: State, lasted: Bools, found: Findings | None
    ) -> tuple[State, list[Change]]:
        """End the block, and take the sensors whose alarm has `lasted` as normal."""
        schedule, scores = self.schedule, state.scores
        found = found or state.read(self.panel, len(scores))
        rate = self.rate_of(state.counts)
        threshold, known = state.counts.threshold(rate), ~np.isnan(scores)
        loud = runs_reaching(scores, max(threshold, tuned.OUTLIER))
        faulty = runs_reaching(scores, tuned.PLAIN_FAULT)
        faulty |= runs_reaching(scores, tuned.GROSS, tuned.FAULT_ROWS)
        end = np.fmax.reduce(state.clock[0, -len(scores) :], initial=state.charts.ends[-1])
        charts, counts, age = state.charts, state.counts, state.age + len(scores)
        if known.any():
            charts = charts.after_block(found, ~loud, end, state.held | lasted)
        if known.mean() > 0.5 and not (lasted | state.held).any():
            charts = replace(charts, unsettled=state.charts.settled(found, ~faulty).unsettled)
        # The model has counted the scores of its history, and knew which rows were faults.
        if not -np.inf < end <= schedule.history_end:
            faulty[-schedule.relearn_rows :] |= lasted.any()
            wanted = (self.given and self.given.incident_rate) or rate
            memory = max(tuned.BLOCKS * schedule.block_rows, tuned.TAIL_INCIDENTS / wanted)
            counts = counts.then(ScoreCounts.of(scores[known & ~faulty]), memory)
        state = replace(
            self._with_days(state, found, loud),
            scores=scores[:0],
            charts=charts,
            counts=counts,
            age=age,
            # So that a held sensor is free soon after its fault ends.
            pressure=state.pressure.clip(0, schedule.full_pressure),
        )
        if age >= tuned.RETURN_WITHIN * schedule.relearn_rows:
            # It was a new normal, and a return from it is a change like any other.
            state = replace(state, near=0 * state.near, changed=np.zeros_like(lasted))
        if not lasted.any():
            return state, []
        state = relearned(
            self.panel, state, lasted, min(schedule.relearn_rows, schedule.block_rows)
        )
        rests = state.former[0], self.panel.charts["level"].centre + state.charts.shift[0]
        old = np.where(np.isnan(rests[0]), found.results[0].chart.centre, rests[0])
        old, new = (
            self.panel.baseline.transform.undo(rest + found.levels.explained[-1])
            for rest in (old, rests[1])
        )
        return state, [
            Change(0, j, float(old[j]), float(new[j])) for j in np.flatnonzero(lasted).tolist()
        ]

    def _with_days(self, state: State, found: Findings, loud: Bools) -> State:
        """Note the block's levels, and now and then fit the calendar to them again."""
        if (days := state.days) is None:
            return state
        times, age = state.clock[1, -len(loud) :], state.age + len(loud)
        levels = found.levels.rest + (0.0 if found.levels.learned is None else found.levels.learned)
        levels[:, state.held] = np.nan
        if loud.any():
            # An alarm is no calendar effect, unless the history was too short to rule that out.
            levels[loud & self.schedule.history_shows(times)] = np.nan
        days = days.including(levels, times)
        if age < state.refit_at:
            return replace(state, days=days)
        # Daily at first, then weekly, or less often where a week has few rows to pay for it.
        day = self.schedule.day_rows
        wait = np.clip(age / 4, day, max(7 * day, 1_000))
        return replace(state, days=days.refitted(), refit_at=age + int(wait))
