"""What a stream does when a sensor has changed, has returned, or is accepted as it now is."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.series.base import known_mean, known_median
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._findings import Findings
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Former, Phase, Phases
from tocsin.series.monitor._state import AdaptiveState
from tocsin.series.monitor._tuning import Tuning

_Arrays = TypeVar("_Arrays", Tuning, Phases, Former)


def settled(panel: Panel, state: AdaptiveState, sensors: Bools, rows: int) -> AdaptiveState:
    """Carry these sensors as changed, after alarms that have lasted for `rows`."""
    tuning, phases, former = state.tuning, state.phases, state.former
    again, late = sensors & phases.changed, min(max(rows // 2, min(rows, 3)), tuned.SPANS[-1] // 2)
    assert state.memory is not None
    alarmed = _needed(panel, state.memory.signals[:, -rows:].astype(float))
    state = replace(state, memory=state.memory.keeping(late, sensors & ~again))
    state, found = refitted(panel, entered(state, sensors, Phase.CHANGED), sensors, late)
    bias, gain = state.tuning.bias, state.tuning.gain.copy()
    # What has changed twice may change again, so its charts widen until the like is no news.
    gain[:-1] = np.fmax(gain[:-1], (alarmed * again)[:, None])

    former = changing(
        former,
        sensors & ~again,
        bias=tuning.bias,
        gain=tuning.gain,
        home=np.nan,
    )
    former = _watching(panel, former, bias, found, phases.recent, sensors)
    return replace(state, tuning=replace(state.tuning, gain=gain), former=former)


def returned(state: AdaptiveState, sensors: Bools) -> AdaptiveState:
    """Give these sensors the charts that they had before they changed."""
    former, memory = state.former, state.memory
    tuning = changing(state.tuning, sensors, bias=former.bias, gain=former.gain).afresh(sensors)
    # A stuck sensor is back with its first move, and the rows before that were false.
    for stuck, rows in ((True, 1), (False, tuned.SPANS[1])):
        chosen = sensors & ((former.watched == len(former.bias)) == stuck)
        memory = memory and memory.keeping(rows, chosen)
    return entered(replace(state, tuning=tuning, memory=memory), sensors, Phase.STEADY)


def accepted(panel: Panel, state: AdaptiveState, sensors: Bools) -> AdaptiveState:
    """Take these changed sensors as normal where they now are."""
    rows = int(np.clip(state.phases.age[sensors].min(), tuned.SPANS[1], tuned.SPANS[-1]))
    state = entered(state, sensors, Phase.STEADY)
    if (stuck := sensors & (state.former.watched == len(panel.checks))).any():
        state = refitted(panel, state, stuck, rows)[0]
    # They vouch for related sensors again, so each of those relations needs a new centre.
    related, bias = sensors | panel.leaning_on(sensors), state.tuning.bias
    relating = np.array([check.reads_others for check in panel.checks])[:, None]
    chosen = sensors | (relating & related)
    bias = bias + relating * related * _errors(panel, _reread(panel, state, sensors, rows))
    tuning = replace(
        state.tuning, bias=bias, accepted=np.where(chosen, bias, state.tuning.accepted)
    )
    return replace(state, tuning=tuning, phases=changing(state.phases, sensors, age=np.inf))


def entered(state: AdaptiveState, sensors: Bools, phase: Phase) -> AdaptiveState:
    """With these sensors at the start of a phase, and no evidence yet for the next."""
    evidence = dict.fromkeys(("persistence", "unrest", "age", "homecoming", "sudden", "trend"), 0.0)
    phases = changing(state.phases, sensors, phase=phase.value, distance=np.nan, **evidence)
    return replace(state, phases=phases)


def refitted(
    panel: Panel, state: AdaptiveState, sensors: Bools, rows: int
) -> tuple[AdaptiveState, Findings]:
    """Centre these sensors' charts on the last `rows`, and widen them to suit.

    Also gives the findings on those rows.
    """
    tuning, found = state.tuning, _reread(panel, state, sensors, rows)
    move = sensors * _errors(panel, found)
    signals = found.signals - (move * panel.units)[:, None] / found.predictions[1]
    needs = _needed(panel, signals)
    # A check that looks further back than these rows is taken to need as much as any other.
    needed = np.where(np.isnan(needs), np.fmax.reduce(needs[:-1]), needs)
    # A rest goes on looking stranger as it lasts.
    stuck = found.departures[-1].max(axis=0) * tuning.gain[-1, 0]
    gain = np.concatenate([needed, stuck[None]])[:, None]
    tuning = changing(
        tuning, sensors, bias=tuning.bias + move, gain=np.fmax(tuning.gain, gain)
    ).afresh(sensors)
    return replace(state, tuning=tuning), found


def changing(arrays: _Arrays, sensors: Bools, **values: Floats | float) -> _Arrays:
    """With these values for these sensors."""
    chosen = {name: np.where(sensors, new, getattr(arrays, name)) for name, new in values.items()}
    return replace(arrays, **chosen)


def _needed(panel: Panel, signals: Floats) -> Floats:
    """By check and sensor, the gain under which these rows are well within the usual peaks."""
    needs = []
    for check, chart, signal in zip(panel.checks, panel.chart_list, signals, strict=True):
        errors = np.abs(signal - chart.centre) if check.signed else signal - chart.centre
        spreads = np.minimum(chart.spreads, chart.below)
        mean = np.abs(known_median(signal - chart.centre)) / spreads[-2 if check.signed else -1]
        needs.append(np.fmax(np.fmax.reduce(errors) / spreads[0], mean))
    return tuned.MARGIN / tuned.USUAL_PEAK * np.array(needs)


def _reread(panel: Panel, state: AdaptiveState, sensors: Bools, rows: int) -> Findings:
    """The findings on the last `rows` alone, with none of these sensors' taken for outliers."""
    rows, gain = min(rows, len(state.values)), state.tuning.gain.copy()
    gain[:-1, :, sensors] = 1e60
    adjusted = state.adjustments._replace(gain=gain, excused=state.excused[:0])
    memory, plain = panel.blank_memory(), state.remembered(panel).plain
    memory.plain[rows:] = plain[: max(len(plain) - rows, 0)]
    return panel.read(state.levels(panel, rows), rows, adjusted, memory)


def _errors(panel: Panel, found: Findings) -> Floats:
    """By check and sensor, the median error of each check that a stream has to move."""
    values, spreads = found.predictions
    centres = np.array([chart.centre for chart in panel.chart_list])[:, None]
    errors = known_median(found.levels.rest - values - spreads * centres, axis=1) / panel.units
    # The check against earlier cycles has none among so few rows, and moves as the level does.
    alone = np.array([not check.reads_others for check in panel.checks])[:, None]
    plain = np.abs(known_median(found.signals - centres, axis=1)) > panel.row_spreads
    return np.nan_to_num(np.where(alone, errors[0], errors * plain)) * panel.biased[:, None]


def _watching(
    panel: Panel, former: Former, bias: Floats, found: Findings, recent: Floats, sensors: Bools
) -> Former:
    """Choose the check that will show whether each of these sensors has returned."""
    every, spreads = np.arange(len(sensors)), panel.row_spreads * former.gain[:-1].max(axis=1)
    sizes = np.abs(bias - former.bias) / spreads
    # A relation is watched only if it is plainly what broke.
    sizes[1:] *= 0.5 * np.array([check.reads_others for check in panel.checks[1:]])[:, None]
    watched = sizes.argmax(axis=0)
    home, near = former.bias[watched, every], spreads[watched, every]
    # A sensor that wanders has no usual level. It can only return to where it last was.
    nearest = spreads[sum(check.screens for check in panel.checks) - 1]
    wanders = (spreads[0] > 2 * nearest) & (sizes.max(axis=0) < tuned.OUTLIER) & ~np.isnan(recent)
    home = np.where(wanders, recent - panel.charts["level"].centre, home)
    watched, near = np.where(wanders, 0, watched), np.where(wanders, tuned.MARGIN * nearest, near)
    stuck = found.departures[-1, -1] > tuned.OUTLIER
    first = sensors & (np.isnan(former.home) | (former.watched == len(panel.checks)))
    former = changing(
        former, first, watched=np.where(stuck, len(panel.checks), watched), home=home, near=near
    )
    signal = found.signals[np.minimum(former.watched, len(panel.checks) - 1), :, every].T
    noise = np.sqrt(known_mean((signal - known_mean(signal)) ** 2))
    return changing(former, sensors, noise=np.nan_to_num(noise))
