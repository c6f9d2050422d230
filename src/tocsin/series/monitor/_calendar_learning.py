"""When a stream learns calendar effects that its history lacked, and from which rows."""

from dataclasses import replace

import numpy as np

from tocsin.calibration import LEAST_FAULT, runs_passing
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Phase
from tocsin.series.monitor._schedule import Schedule
from tocsin.series.monitor._state import AdaptiveState


def with_block_in_calendar(
    panel: Panel, schedule: Schedule, state: AdaptiveState, threshold: float
) -> AdaptiveState:
    """Note the levels of the block that has just ended, and now and then fit the calendar again."""
    if (days := state.days) is None:
        return state
    phases, count = state.phases, len(state.scores)
    levels = state.levels(panel, count).last(count)
    rest = levels.rest + (0.0 if levels.learned is None else levels.learned)
    rest[:, phases.phase == Phase.HELD] = np.nan
    moved = phases.changed | (phases.age <= count)
    # A short alarm is no calendar effect, unless the history lacked two of each weekday.
    if schedule.history_days >= 14:
        short = runs_passing(state.scores[-len(rest) :], max(threshold, tuned.OUTLIER))
        rest[short[:, None] & ~moved] = np.nan
    before, days = days.days[-1:], days.including(rest, state.clock[1, -len(rest) :])

    # Fitting costs more than all else, so it waits for a sign that the calendar is wrong.
    widened = state.tuning.gain[0].max() > np.sqrt(tuned.MARGIN)
    misfit = days.learned or widened or moved.any() or (state.scores > LEAST_FAULT).any()
    last_misfit = state.blocks if misfit else state.last_misfit
    week = max(1, round(7 * schedule.day_rows / count))
    if last_misfit is not None and state.blocks - last_misfit <= week:
        if days.days[-1:].tolist() != before.tolist():
            days = days.following(panel.baseline.calendar)
        # Daily for the first weeks, then weekly.
        if state.blocks % (week if state.blocks > tuned.WEEKS * week else max(1, week // 7)) == 0:
            days = days.refitted()
        days = days.beyond(tuned.LEAST_EFFECT * panel.row_spreads[0])
    return replace(state, days=days, last_misfit=last_misfit)
