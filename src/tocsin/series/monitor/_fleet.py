"""Advance many machines by a row each. One row costs far less in arithmetic than in calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Advance, Band, Constraints, Rows
from tocsin.series.forecasting import Excerpt, Levels
from tocsin.series.monitor._adapting import Learner, band_levels
from tocsin.series.monitor._combiner import unexcused
from tocsin.series.monitor._explanation import band_of
from tocsin.series.monitor._findings import Adjustments
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._side_by_side import joined, parted
from tocsin.series.monitor._state import AdaptiveState
from tocsin.series.monitor._step import step

# Fewer machines are quicker one by one. More sensors would not fit in the processor's cache.
_FEWEST_MACHINES, _MOST_SENSORS = 3, 600


def advance_together(
    learners: Sequence[Learner], states: Sequence[AdaptiveState], rows: Rows, *, band: bool
) -> Iterator[tuple[Ints, Advance]]:
    """For groups of machines to which nothing happens: their places, and an `Advance` for them.

    A machine that alarms, leaves a phase or ends a block is left out, to be advanced alone.
    """
    record = Excerpt.of(rows, slice(None))
    clocks = np.full((len(states), 2, 1), np.nan)
    if record.times is not None:
        clocks[:, :, 0] = np.array(record[1:]).T
    groups: dict[str, list[int]] = defaultdict(list)
    for at, (learner, state) in enumerate(zip(learners, states, strict=True)):
        ready = state.memory and len(state.values) >= learner.rows_read and not len(state.excused)
        if ready and len(state.scores) + 1 < learner.schedule.block_rows:
            groups[learner.layouts[0]].append(at)
    for group in groups.values():
        group.sort(key=lambda at: _kind_of_baseline(learners[at], states[at]))
        for places in np.array_split(group, -(-len(group) * rows.width // _MOST_SENSORS)):
            if len(places) >= _FEWEST_MACHINES:
                chosen = [learners[at] for at in places], [states[at] for at in places]
                kept, advance = _advance(
                    *chosen, rows.values[places], clocks[places], rows.given, band
                )
                yield places[kept], advance


def _advance(
    learners: list[Learner],
    states: list[AdaptiveState],
    values: Floats,
    clocks: Floats,
    given: Constraints | None,
    band: bool,
) -> tuple[Ints, Advance]:
    first, count = learners[0], len(states)
    rows = np.array([state.values[-first.rows_read :] for state in states])
    rows = np.concatenate([rows, values[:, None]], axis=1)
    times = np.array([state.clock[:, -first.rows_read :] for state in states])
    times = np.concatenate([times, clocks], axis=2)
    panel, levels = _levels(learners, states, rows, times)
    tuning, phases = (
        joined([each.tuning for each in states]),
        joined([each.phases for each in states]),
    )
    former = joined([each.former for each in states]) if phases.changed.any() else states[0].former
    adjusted = Adjustments(tuning.bias, tuning.gain, phases.changed, np.empty(0))
    found = panel.read(levels, 1, adjusted, joined([each.memory for each in states]))
    given = joined([given] * count) if given and given.excuses_any else None
    thresholds = np.array(list(map(Learner.threshold, learners, states)))
    departures = unexcused(panel, found, given)
    done = step(panel, first.schedule, found, departures, (tuning, phases, former), thresholds)

    scores = np.where(np.isnan(values).all(axis=1), np.nan, done.scores[0])
    kept = np.flatnonzero(~(scores > thresholds) & ~done.due.reshape(count, -1).any(axis=1))
    parts = list(
        zip(
            *(parted(each, count) for each in (found.memory_after(1), done.tuning, done.phases)),
            strict=True,
        )
    )
    after, p_values = [], np.empty(len(kept))
    for place, at in enumerate(kept.tolist()):
        state, last = states[at], 1 - first.rows_kept(states[at], 1)
        memory, tuning, phases = parts[at]
        p_values[place] = state.counts.p_values(scores[at : at + 1])[0]
        after.append(
            AdaptiveState(
                np.concatenate([state.values[last:], values[at : at + 1]]),
                np.concatenate([state.clock[:, last:], clocks[at]], axis=1),
                memory,
                np.concatenate([state.scores, scores[at : at + 1]]),
                tuning,
                phases,
                state.former,
                state.excused,
                state.counts,
                state.days,
                state.blocks,
                state.last_misfit,
            )
        )

    def by_machine(cells: Floats) -> Floats:
        return cells.reshape(count, -1)[kept]

    sides = band and band_of(panel, found.levels, band_levels(found, done, thresholds), given)
    normal = done.homing and by_machine(panel.baseline.readings(found.levels, done.homing.level))
    partial = np.any(np.isnan(rows[kept, -first.warm_up - 1 :]), axis=(1, 2))
    alarms, bands = (
        np.zeros(len(kept), dtype=bool),
        Band(*map(by_machine, sides)) if sides else None,
    )
    return kept, Advance(after, scores[kept], p_values, alarms, partial, (), bands, normal)


def _kind_of_baseline(learner: Learner, state: AdaptiveState) -> tuple[str, bool]:
    return learner.layouts[1], bool(state.days and state.days.learned)


def _levels(
    learners: list[Learner], states: list[AdaptiveState], rows: Floats, times: Floats
) -> tuple[Panel, Levels]:
    """The machines' panels as one, and the levels of `rows[machine, row, sensor]`."""
    panels, baseline = [each.panel for each in learners], learners[0].panel.baseline
    learned = [state.days.learned if state.days else None for state in states]
    alike = _kind_of_baseline(learners[0], states[0]) == _kind_of_baseline(learners[-1], states[-1])
    if alike and not (baseline.modes or baseline.special_days) and (times == times[0]).all():
        panel, values = joined(panels), rows.swapaxes(0, 1).reshape(rows.shape[1], -1)
        return panel, panel.baseline.levels(Excerpt(values, *times[0]), joined(learned))
    # A baseline reads one clock and one mode, so each machine needs its own.
    each = [
        panel.baseline.levels(Excerpt(values, *clock), calendar)
        for panel, values, clock, calendar in zip(panels, rows, times, learned, strict=True)
    ]
    plain = [replace(panel, baseline=type(baseline)(panel.baseline.transform)) for panel in panels]
    return joined(plain), Levels.side_by_side(each)
