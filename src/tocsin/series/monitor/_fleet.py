"""Advance many machines by a row each. One row costs far less in arithmetic than in calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Advance, Band, Constraints, Rows
from tocsin.series.forecasting import Baseline, Excerpt, Levels
from tocsin.series.monitor._adapting import Learner, band_levels
from tocsin.series.monitor._combiner import unexcused
from tocsin.series.monitor._explanation import band_of
from tocsin.series.monitor._findings import Adjustments
from tocsin.series.monitor._packing import Packed, Packing
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._side_by_side import joined, leaves
from tocsin.series.monitor._state import AdaptiveState
from tocsin.series.monitor._step import step

# Fewer machines are quicker one by one. More sensors would not fit in the processor's cache.
_FEWEST_MACHINES, _MOST_SENSORS = 3, 1_500


class _Stream(NamedTuple):
    learner: Learner
    state: AdaptiveState
    panel: Packed
    packed: Packed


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
    groups: dict[tuple[str, Packing, Packing], dict[int, _Stream]] = defaultdict(dict)
    for at, (learner, state) in enumerate(zip(learners, states, strict=True)):
        ready = len(state.values) >= learner.rows_read and not len(state.excused)
        if ready and len(state.scores) + 1 < learner.schedule.block_rows:
            stream = _Stream(learner, state, learner.panel.pack(), state.pack())
            groups[learner.layouts[0], stream.panel.packing, stream.packed.packing][at] = stream
    for (*_, packing), group in groups.items():
        if packing.template["memory"] is None:
            continue
        order = sorted(group, key=lambda at: _kind_of_baseline(group[at]))
        for places in np.array_split(order, -(-len(group) * rows.width // _MOST_SENSORS)):
            if len(places) >= _FEWEST_MACHINES:
                streams = [group[at] for at in places.tolist()]
                kept, advance = _advance(
                    streams, rows.values[places], clocks[places], rows.given, band
                )
                yield places[kept], advance


def _advance(
    streams: list[_Stream],
    values: Floats,
    clocks: Floats,
    given: Constraints | None,
    band: bool,
) -> tuple[Ints, Advance]:
    states, count = [stream.state for stream in streams], len(streams)
    first, packing = streams[0].learner, streams[0].packed.packing
    rows = np.array([state.values[-first.rows_read :] for state in states])
    rows = np.concatenate([rows, values[:, None]], axis=1)
    times = np.array([state.clock[:, -first.rows_read :] for state in states])
    times = np.concatenate([times, clocks], axis=2)
    baseline, levels = _levels(streams, rows, times)
    parts = streams[0].panel.packing.joined([stream.panel.content for stream in streams])
    panel = Panel(
        baseline, strides=first.panel.strides, median_length=first.panel.median_length, **parts
    )
    memory, tuning, phases = packing.joined([each.packed.content for each in streams]).values()
    former = states[0].former
    if phases.changed.any():
        former = joined(former, (leaves(each.former) for each in states))
    adjusted = Adjustments(tuning.bias, tuning.gain, phases.changed, np.empty(0))
    found = panel.read(levels, 1, adjusted, memory)
    given = joined(given, [leaves(given)] * count) if given and given.excuses_any else None
    thresholds = np.array([each.learner.threshold(each.state) for each in streams])
    departures = unexcused(panel, found, given)
    done = step(panel, first.schedule, found, departures, (tuning, phases, former), thresholds)

    scores = np.where(np.isnan(values).all(axis=1), np.nan, done.scores[0])
    kept = np.flatnonzero(~(scores > thresholds) & ~done.due.reshape(count, -1).any(axis=1))
    parts = {"memory": found.memory_after(1), "tuning": done.tuning, "phases": done.phases}
    contents = packing.parted(parts, count)
    after, p_values = [], np.empty(len(kept))
    for place, at in enumerate(kept.tolist()):
        state, last, row = states[at], 1 - first.rows_kept(states[at], 1), slice(at, at + 1)
        p_values[place] = state.counts.p_values(scores[row])[0]
        after.append(
            state.repacked(
                Packed(packing, contents[at]),
                values=np.concatenate([state.values[last:], values[row]]),
                clock=np.concatenate([state.clock[:, last:], clocks[at]], axis=1),
                scores=np.concatenate([state.scores, scores[row]]),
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


def _kind_of_baseline(stream: _Stream) -> tuple[str, bool]:
    return stream.learner.layouts[1], bool(stream.state.days and stream.state.days.learned)


def _levels(streams: list[_Stream], rows: Floats, times: Floats) -> tuple[Baseline, Levels]:
    """The machines' baselines as one, and the levels of `rows[machine, row, sensor]`."""
    first = streams[0].learner.panel.baseline
    learned = [each.state.days.learned if each.state.days else None for each in streams]
    alike = _kind_of_baseline(streams[0]) == _kind_of_baseline(streams[-1])
    if alike and not (first.modes or first.special_days) and (times == times[0]).all():
        baseline = joined(first, (each.learner.baseline_leaves for each in streams))
        record = Excerpt(rows.swapaxes(0, 1).reshape(rows.shape[1], -1), *times[0])
        return baseline, baseline.levels(record, learned[0] and joined(learned[0], zip(learned)))
    # A baseline reads one clock and one mode, so each machine needs its own.
    baselines = [stream.learner.panel.baseline for stream in streams]
    levels = [
        baseline.levels(Excerpt(values, *clock), calendar)
        for baseline, values, clock, calendar in zip(baselines, rows, times, learned, strict=True)
    ]
    transform = joined(first.transform, (leaves(each.transform) for each in baselines))
    return Baseline(transform), Levels.side_by_side(levels)
