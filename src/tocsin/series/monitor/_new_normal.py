"""How a stream takes a lasting change as the new normal."""

from dataclasses import replace

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.series.base import known_median
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._panel import Findings, Panel
from tocsin.series.monitor._state import State


def signals(found: Findings) -> Floats:
    """By check, row and sensor."""
    return np.array([result.signal for result in found.results])


def has_returned(state: State, found: Findings) -> Bools:
    """By row and sensor, whether it is back where it was before a recent change."""
    near = np.abs(signals(found) - state.former[:, None]) < state.near[:, None]
    return np.logical_or.reduce(near)


def relearned(panel: Panel, state: State, changed: Bools, rows: int) -> State:
    """Take the last `rows` of the `changed` sensors as their normal.

    A sensor that has only returned from a long fault gets its former levels back.
    """
    rows = min(rows, len(state.values))
    found = state.read(panel, min(rows + tuned.RELEARN_ROWS, len(state.values)))
    returned, seen = has_returned(state, found)[-1] & changed, signals(found)
    late = seen[:, -max(1, rows // 2) :]
    former = known_median(seen[:, : max(1, seen.shape[1] - rows)], axis=1)
    latter = known_median(late, axis=1)
    jump, noise = np.abs(latter - former), known_median(np.abs(late - latter[:, None]), axis=1)
    levels = np.array([check.recentred and check.signed for check in panel.checks])[:, None]
    stepped = levels & ~returned & (jump > 2 * tuned.OUTLIER * noise)
    # A sensor that changes again so soon has not moved once, but become more variable.
    again = changed & state.changed & ~returned
    room = tuned.MARGIN * state.charts.needed(found, slice(-rows, None)).max(axis=1, keepdims=True)
    charts = state.charts.widened(slice(None), room * again).widened(-1, room[-1] * changed)
    values = state.values.copy()
    values[:-rows, changed], values[: -tuned.SPANS[1], returned] = np.nan, np.nan
    targets = np.where(returned, state.former, np.nan)
    state = replace(
        state,
        values=values,
        pressure=state.pressure * ~changed,
        former=np.where(changed, former, state.former),
        near=np.where(changed, np.where(stepped, jump / 3, 0.0), state.near),
        changed=(state.changed | changed) & ~returned,
        charts=charts,
        # The days before a change say nothing of the cycle after it.
        days=state.days and replace(state.days, counts=state.days.counts * ~again),
        age=0,
        refit_at=0,
    )
    return _with_charts_around(panel, state, changed, targets, late.shape[1])


def _with_charts_around(
    panel: Panel, state: State, changed: Bools, targets: Floats, count: int
) -> State:
    """Centre the charts on `targets`, or else the last `count` rows, and widen them to suit."""
    relations = panel.relations
    related = changed | (changed[relations.columns] & relations.in_use).any(axis=1)
    found, charts = state.read(panel, count), state.charts
    for at, check in enumerate(panel.checks):
        if check.recentred:
            result = found.results[at]
            target = np.where(np.isnan(targets[at]), known_median(result.signal), targets[at])
            move = np.nan_to_num(target - result.chart.centre)
            move *= related if check.reads_others else changed
            spread = np.minimum(*panel.charts[check.name].sides)[-1]
            charts = charts.moved(at, move).widened(at, np.abs(move) / spread / tuned.MOVE)
        else:
            need = tuned.MARGIN * state.charts.needed(found, slice(None))[at].max(axis=0) * changed
            # The shift checks that need more rows than these get as much room as a later one.
            charts = charts.widened(
                slice(1, at + 1) if check.lag == 1 or check.screens else at, need
            )
        # Later checks read only what this one lets pass.
        if check.screens:
            found = replace(state, charts=charts).read(panel, count)
    return replace(state, charts=charts)
