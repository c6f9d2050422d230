"""What an adapting stream does when told that a past stretch was normal, or was a fault."""

from dataclasses import replace

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.errors import TocsinError
from tocsin.series.forecasting import Excerpt
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._findings import Adjustments, Findings
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Phase
from tocsin.series.monitor._state import AdaptiveState
from tocsin.series.monitor._transitions import accepted, changing, entered, settled

# A stream keeps the ranges of so many stretches that were called normal.
_MOST_EXCUSED = 32


def with_level_accepted(
    panel: Panel, state: AdaptiveState, stretch: Excerpt, threshold: float
) -> AdaptiveState:
    """If the stretch's departure still goes on, take it as the new normal."""
    state, phases = replace(state, memory=state.remembered(panel)), state.phases
    if not len(state.values):
        return state
    away = _strengths(_read(panel, state, stretch, _before_change(state))) > min(
        threshold, tuned.OUTLIER
    )
    state = entered(state, away & (phases.phase == Phase.HELD), Phase.STEADY)
    recent = Excerpt(state.values[-tuned.SPANS[-1] :], *state.clock[:, -tuned.SPANS[-1] :])
    departs = np.abs(_read(panel, state, recent).departures).max(axis=0) > threshold
    if (lasting := away & departs[-1] & (phases.persistence > 0)).any():
        rows = int(np.cumprod(departs[::-1, lasting], axis=0).sum(axis=0).min())
        state = settled(panel, state, lasting, min(rows, len(stretch.values)))
    chosen = away & state.phases.changed
    return accepted(panel, state, chosen) if chosen.any() else state


def with_likes_excused(
    panel: Panel, state: AdaptiveState, stretch: Excerpt, threshold: float
) -> AdaptiveState:
    """Stop alarms like those of the stretch."""
    # Levels far from the usual are excused as such, so smaller and larger faults still alarm.
    found = _read(panel, state, stretch)
    level, excused = found.results[0], state.excused
    expected, spreads = (each[0] for each in found.expectations)
    rest, margin = found.levels.rest, tuned.OUTLIER * np.fmax.reduce(spreads)
    far = level.chart.outliers(level.signal)
    for side in (far & (rest > expected), far & (rest < expected)):
        if side.any():
            seen, centre = np.where(side, rest, np.nan), np.fmax.reduce(expected)
            ends = np.array([np.fmin.reduce(seen) - margin, np.fmax.reduce(seen) + margin]) - centre
            ends = np.where(ends.sum(axis=0) > 0, ends.clip(margin, None), ends.clip(None, -margin))
            excused = np.concatenate([excused, (centre + ends)[None]])
    state = replace(state, excused=excused[-_MOST_EXCUSED:])
    # Whatever else would alarm needs a wider chart.
    departures, tuning = _read(panel, state, stretch).departures, state.tuning
    peaks = np.stack([departures.max(axis=1), -departures.min(axis=1)], axis=1)
    needed = tuned.MARGIN * tuning.gain * peaks / tuned.USUAL_PEAK * (peaks > threshold)
    taught = np.maximum(tuning.taught, needed)
    return replace(
        state, tuning=replace(tuning, taught=taught, gain=np.maximum(tuning.gain, taught))
    )


def with_fault(panel: Panel, state: AdaptiveState, stretch: Excerpt) -> AdaptiveState:
    """Undo what was learned from the stretch. If it still goes on, it alarms until it ends."""
    if stretch.times is None or stretch.local_times is None or np.isnan(stretch.times).all():
        raise TocsinError("Only a stream whose clock has dates can be told when a fault was.")
    tuning, former, memory = state.tuning, state.former, state.remembered(panel)
    # The stretch as it would have been judged before the last change, and with nothing excused.
    untaught = np.where(tuning.taught > 1, 1.0, tuning.gain)
    now = Adjustments(tuning.bias, untaught, state.phases.changed & False, state.excused[:0])
    before = _read(panel, state, stretch, now._replace(bias=former.bias, gain=former.gain))
    found = _read(panel, state, stretch, now)
    learned = (np.abs(found.departures).max(axis=0) > tuned.OUTLIER).mean(axis=0) < 0.5
    learned &= (np.abs(before.departures).max(axis=0) > tuned.OUTLIER).mean(axis=0) > 0.5
    faulty = learned | (_strengths(found) > tuned.OUTLIER)

    tuning = changing(tuning, faulty, taught=1.0, gain=untaught)
    tuning = changing(tuning, learned, bias=former.bias, gain=former.gain, accepted=former.bias)
    rest = found.levels.rest
    covers = np.any((rest >= state.excused[:, :1]) & (rest <= state.excused[:, 1:]), axis=1)
    excused = np.where(covers[:, None], np.nan, state.excused)
    first, last = np.nanmin(stretch.times), np.nanmax(stretch.times)
    ongoing = faulty & (state.phases.persistence > 0) & (last >= state.clock[0, -1:].sum())
    held: Bools = learned | ongoing
    within = (state.clock[0] >= first) & (state.clock[0] <= last)
    scores = state.scores.copy()
    scores[-len(within) :][within[len(within) - min(len(within), len(scores)) :]] = np.nan
    state = replace(
        entered(state, held, Phase.HELD),
        memory=memory.keeping(0, held),
        scores=scores,
        tuning=tuning.afresh(faulty),
        excused=excused[~np.isnan(excused).all(axis=(1, 2))],
        days=state.days and state.days.without(stretch.local_times).refitted(),
    )
    return replace(state, phases=changing(state.phases, held, persistence=tuned.SPANS[1]))


def _before_change(state: AdaptiveState) -> Adjustments:
    former = state.former
    tuning = changing(state.tuning, state.phases.changed, bias=former.bias, gain=former.gain)
    return replace(state, tuning=tuning).adjustments


def _read(
    panel: Panel, state: AdaptiveState, stretch: Excerpt, adjusted: Adjustments | None = None
) -> Findings:
    levels = panel.baseline.levels(stretch, state.days.learned if state.days else None)
    return panel.read(levels, len(stretch.values), adjusted or state.adjustments)


def _strengths(found: Findings) -> Floats:
    return np.abs(found.departures).max(axis=(0, 1))
