"""A monitor that learns as it scores.

Rows are judged by the same panel as in a frozen monitor. Only at the end of a block of rows, or
when a sensor leaves its phase, does the stream move its charts, calendar and threshold. So what it
learns does not depend on how the rows were cut into calls.
"""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.calibration import Calibration, ScoreCounts
from tocsin.detectors.base import Advance, Band, Cause, Change, Rows
from tocsin.series.forecasting import Excerpt
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._calendar_learning import with_block_in_calendar
from tocsin.series.monitor._checks import RelationCheck
from tocsin.series.monitor._combiner import unexcused
from tocsin.series.monitor._explanation import Explanation, band_of, quiet_levels
from tocsin.series.monitor._findings import Findings
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Phase
from tocsin.series.monitor._schedule import Schedule
from tocsin.series.monitor._side_by_side import layout, leaves
from tocsin.series.monitor._state import AdaptiveState
from tocsin.series.monitor._step import Step, step
from tocsin.series.monitor._transitions import accepted, changing, entered, returned, settled

# After a transition, rows are read ahead this few at a time, then twice as many, and so on.
_LEAST_AHEAD = 128


@dataclass(frozen=True)
class Learner:
    """Advances a stream's state under one fitted monitor."""

    panel: Panel
    schedule: Schedule
    calibration: Calibration
    warm_up: int

    def threshold(self, state: AdaptiveState) -> float:
        assert self.calibration.rate is not None
        return state.counts.threshold(self.calibration.rate, self.calibration.incident_rate)

    def advance(self, rows: Rows, state: AdaptiveState, *, explain: bool, band: bool) -> Advance:
        assert rows.steps is not None
        panel, total, start, ahead = self.panel, len(rows.values), 0, self.schedule.block_rows
        scores, p_values, alarms = np.empty(total), np.empty(total), np.empty(total, dtype=bool)
        sides = np.empty((3, *rows.values.shape)) if band else None
        causes: list[list[Cause]] = []
        changes: list[Change] = []
        normal, partial = None, self._partial(state, rows.values)
        while start < total:
            count = min(total - start, self.schedule.block_rows - len(state.scores), ahead)
            memory, thresholds = state.remembered(panel), np.array([self.threshold(state)])
            later = state.then(Excerpt.of(rows, slice(start, start + count)))
            found = panel.read(later.levels(panel, count), count, state.adjustments, memory)
            departures = unexcused(panel, found, rows.given)
            learned = state.tuning, state.phases, state.former
            done = step(panel, self.schedule, found, departures, learned, thresholds)
            taken = len(done.scores)
            here = slice(start, start + taken)
            scores[here] = np.where(
                np.isnan(rows.values[here]).all(axis=1), np.nan, done.scores[:, 0]
            )
            p_values[here], alarms[here] = (
                state.counts.p_values(scores[here]),
                scores[here] > thresholds,
            )
            if explain and alarms[here].any():
                explanation = Explanation(panel, found, done.departures)
                causes += explanation.causes(np.flatnonzero(alarms[here]))
            if sides is not None:
                levels = band_levels(found, done, thresholds)
                sides[:, here] = np.array(band_of(panel, found.levels, levels, rows.given))[
                    :, :taken
                ]
            if done.homing:
                normal = np.full(rows.values.shape, np.nan) if normal is None else normal
                normal[here] = panel.baseline.readings(found.levels, done.homing.level)[:taken]
            stop = len(state.values) + taken
            kept = slice(max(0, stop - self.rows_kept(state, taken)), stop)
            state = replace(
                state,
                values=later.values[kept].copy(),
                clock=later.clock[:, kept].copy(),
                memory=found.memory_after(taken),
                scores=np.append(state.scores, scores[here]),
                tuning=done.tuning,
                phases=done.phases,
            )
            start, ahead = here.stop, _LEAST_AHEAD if done.due.any() else 2 * ahead
            state, ended = self.moved_on(state, done.due, done.departures[:, taken - 1])
            row = min(int(np.searchsorted(rows.steps, start - 1)), len(rows.steps) - 1)
            changes += [change._replace(row=row) for change in ended]
        at = rows.steps
        return Advance(
            state,
            scores[at],
            p_values[at],
            alarms[at],
            partial[at],
            causes,
            None if sides is None else Band(*sides[:, at]),
            None if normal is None else normal[at],
            changes,
        )

    @cached_property
    def layouts(self) -> tuple[str, str]:
        """That of its pace, which machines side by side must share; then that of its baseline."""
        panel, schedule = self.panel, self.schedule
        pace = schedule.block_rows, schedule.relearn_rows, schedule.week_rows, self.rows_read
        shared = pace, panel.strides, panel.median_length, self.warm_up
        # Interned, so that a fleet keeps one of each.
        return sys.intern(repr(shared)), sys.intern(repr(layout(panel.baseline)))

    @cached_property
    def baseline_leaves(self) -> list[Any]:
        return leaves(self.panel.baseline)

    @cached_property
    def rows_read(self) -> int:
        """How many earlier rows judging one reads, beside the checks' memory."""
        return max(2 + self.panel.baseline.reach, self.warm_up)

    def rows_kept(self, state: AdaptiveState, new: int) -> int:
        """Enough to read the last rows again, and the whole block if a calendar is learned."""
        return max(len(state.scores) + new if state.days else 0, tuned.SPANS[-1]) + self.rows_read

    def moved_on(
        self, state: AdaptiveState, due: Bools, departures: Floats
    ) -> tuple[AdaptiveState, list[Change]]:
        """After a row with these `departures`: move the sensors that are `due`, and end the block.

        Also gives the changes that have become normal.
        """
        changes: list[Change] = []
        if due.any():
            phases = state.phases
            held, back = phases.phase == Phase.HELD, phases.changed & (phases.homecoming >= 1)
            lasted = ~held & ~back & (phases.persistence >= self.schedule.relearn_rows)
            if (freed := due & held).any():
                state = entered(state, freed, Phase.STEADY)
            if back.any():
                state = returned(state, back)
            if (aged := due & ~(held | back | lasted)).any():
                state, changes = self._after_week(state, aged)
            if lasted.any():
                state = self._settled(state, lasted, np.abs(departures))
        if len(state.scores) == self.schedule.block_rows:
            state = self._after_block(state)
        return state, changes

    def _settled(self, state: AdaptiveState, lasted: Bools, strengths: Floats) -> AdaptiveState:
        phases, rows = state.phases, self.schedule.relearn_rows
        sensors = (2 * phases.persistence >= rows) & (phases.phase != Phase.HELD)
        # A broken relation makes both its ends look wrong, but only one of them need have changed.
        relation = np.array(
            [*(isinstance(each, RelationCheck) for each in self.panel.checks), False]
        )
        alone = strengths[~relation].max(axis=0)
        echoes = sensors & (alone < tuned.OUTLIER) & (alone < strengths.max(axis=0))
        if (echoes == sensors).all():
            echoes[np.argmax((alone + strengths.max(axis=0)) * lasted)] = False
        state = replace(state, phases=changing(phases, echoes, persistence=0.0))
        return settled(self.panel, state, sensors & ~echoes, rows)

    def _after_week(self, state: AdaptiveState, aged: Bools) -> tuple[AdaptiveState, list[Change]]:
        """Accept each sensor whose two halves of the week agree. The others start another."""
        panel, former, half = self.panel, state.former, self.schedule.week_rows / 2
        stuck, every = former.watched == len(panel.checks), np.arange(len(aged))
        watched, noise = np.where(stuck, 0, former.watched), np.maximum(former.near, former.noise)
        slow = np.array([chart.spreads[-1] / chart.spreads[0] for chart in panel.chart_list])
        allowed = noise * (
            2 * np.sqrt(2 / half) + (slow[watched, every] - tuned.WANDER).clip(0) / 2
        )
        steady = aged & (stuck | (np.abs(state.phases.trend) <= allowed * half))
        state = replace(state, phases=changing(state.phases, aged & ~steady, age=0.0, trend=0.0))
        if not steady.any():
            return state, []
        levels, centre = state.levels(panel, 1).last(1), panel.charts["level"].centre
        old = np.where(watched == 0, former.home, former.bias[0])
        state = accepted(panel, state, steady)
        rests = centre + np.array([old, state.tuning.bias[0]])[:, None]
        old, new = panel.baseline.transform.undo(rests + levels.explained)[:, 0].tolist()
        return state, [Change(0, j, old[j], new[j]) for j in np.flatnonzero(steady).tolist()]

    def _after_block(self, state: AdaptiveState) -> AdaptiveState:
        schedule, phases, count = self.schedule, state.phases, len(state.scores)
        tuning, counts = state.tuning, state.counts
        steady, changed = phases.phase <= Phase.ALARMING, phases.changed & (phases.age >= count / 2)
        learned = tuning.after_block(self.panel, count, steady=steady, changed=changed)
        # The model has seen the peaks of its history, and has counted their scores.
        if -np.inf < np.fmax.reduce(state.clock[0], initial=-np.inf) <= schedule.history_end:
            tuning = changing(learned, steady, gain=tuning.gain)
        else:
            wanted = self.calibration.incident_rate or self.calibration.rate or 1.0
            law, known = self.calibration.law, state.scores[~np.isnan(state.scores)]
            # The history says what a fault is, or one that kept returning would be learned.
            height = law.fault_height if isinstance(law, ScoreCounts) else counts.fault_height
            tuning, counts = learned, counts.then(known, height, wanted)
        state = with_block_in_calendar(self.panel, schedule, state, self.threshold(state))
        scores, blocks = state.scores[:0], state.blocks + 1
        return replace(state, scores=scores, tuning=tuning, counts=counts, blocks=blocks)

    def _partial(self, state: AdaptiveState, values: Floats) -> Bools:
        """Which of these rows come at the start, or soon after a missing value."""
        before = state.values[len(state.values) - min(self.warm_up, len(state.values)) :]
        missing = np.any(np.isnan(np.concatenate([before, values])), axis=1)
        places = np.arange(len(missing))
        holes = np.maximum.accumulate(np.where(missing, places, -1))
        return (places - holes <= self.warm_up)[len(before) :]


def band_levels(found: Findings, done: Step, thresholds: Floats) -> Floats:
    """A changed sensor is still expected at its former level, and may be at either."""
    levels = quiet_levels(found, done.departures, thresholds)
    if homing := done.homing:
        levels[0] = np.where(np.isnan(homing.level), levels[0], homing.level)
        levels[1] = np.fmin(levels[1], homing.level - homing.reach)
        levels[2] = np.fmax(levels[2], homing.level + homing.reach)
    return levels
