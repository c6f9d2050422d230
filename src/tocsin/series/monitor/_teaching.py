"""What an adapting stream does when told that a past stretch was normal, or was a fault."""

from dataclasses import replace

import numpy as np

from tocsin.errors import TocsinError
from tocsin.series.forecasting import Record
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._adapting import Learner
from tocsin.series.monitor._new_normal import relearned
from tocsin.series.monitor._state import State


def taught_normal(learner: Learner, state: State, stretch: Record) -> State:
    """Stop such alarms. One that is still going on becomes the new normal at once."""
    count, state = len(stretch.values), replace(state, held=np.zeros_like(state.held))
    threshold = state.counts.threshold(learner.rate_of(state.counts))
    if _reaches_now(state, stretch):
        lasting = np.abs(state.read(learner.panel, 1).departures).max(axis=0)[0] > threshold
        if lasting.any():
            alarmed = int(state.pressure[lasting].max()) // tuned.QUIET_ROWS
            state = relearned(learner.panel, state, lasting, max(1, min(count, alarmed)))
    # Levels far from the usual are excused as such, so smaller and larger faults still alarm.
    level = learner.panel.read(stretch, count, state.adjustments(learner.panel)).results[0]
    errors = np.where(level.chart.outliers(level.signal), level.signal - level.chart.centre, np.nan)
    excused = state.excused
    for side in (np.where(errors > 0, errors, np.nan), np.where(errors < 0, errors, np.nan)):
        if not np.isnan(side).all():
            margin = tuned.OUTLIER * np.maximum(*level.chart.sides)[0]
            ends = np.array([np.fmin.reduce(side) - margin, np.fmax.reduce(side) + margin])
            ends = np.where(
                ends[0] + ends[1] > 0, ends.clip(margin, None), ends.clip(None, -margin)
            )
            excused = np.concatenate([excused, (level.chart.centre + ends)[None]])
    state = replace(state, excused=excused[-tuned.BLOCKS :])
    # Whatever else would alarm needs a wider chart.
    need = state.charts.needed(
        learner.panel.read(stretch, count, state.adjustments(learner.panel)), slice(None)
    )
    alarming = need * tuned.USUAL_PEAK > threshold * state.charts.gains
    taught = np.maximum(state.charts.taught, tuned.MARGIN * need * alarming)
    return replace(state, charts=replace(state.charts, taught=taught))


def taught_fault(learner: Learner, state: State, stretch: Record) -> State:
    """Undo what was learned from it. If it is still going on, it alarms until it ends."""
    ongoing, charts, days = _reaches_now(state, stretch), state.charts, state.days
    if stretch.times is None or stretch.local_times is None or np.isnan(stretch.times).all():
        raise TocsinError("Only a stream whose clock has dates can be told when a fault was.")
    first, last = np.nanmin(stretch.times), np.nanmax(stretch.times)
    within = (state.clock[0] >= first) & (state.clock[0] <= last)
    state = replace(
        state,
        charts=charts.without(first, last),
        days=days and days.without(stretch.local_times).refitted(),
        scores=np.where(within[len(within) - len(state.scores) :], np.nan, state.scores),
    )
    found = learner.panel.read(stretch, len(stretch.values), state.adjustments(learner.panel))
    faulty = (np.abs(found.departures).max(axis=0) > tuned.OUTLIER).any(axis=0)
    held = faulty & (ongoing | (charts.shift != state.charts.shift).any(axis=0))
    return replace(
        state,
        values=np.where(within[:, None] & faulty, np.nan, state.values),
        held=state.held | held,
        near=0 * state.near,
        pressure=np.maximum(state.pressure, held * learner.schedule.relearn_rows),
    )


def _reaches_now(state: State, stretch: Record) -> bool:
    """Whether the stretch ends with the stream's last row."""
    if not len(state.values):
        return False
    if stretch.times is not None:
        return bool(stretch.times[-1] >= state.clock[0, -1])
    return np.array_equal(stretch.values[-1], state.values[-1], equal_nan=True)
