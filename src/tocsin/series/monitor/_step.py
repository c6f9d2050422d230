"""Judge some rows of a stream, up to the first at which a sensor leaves its phase.

Everything here goes column by column, so the sensors of many machines can stand side by side.
"""

from typing import NamedTuple

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.calibration import LEAST_FAULT
from tocsin.kernels import cusum
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._combiner import combined
from tocsin.series.monitor._findings import Findings
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Former, Homing, Phase, Phases
from tocsin.series.monitor._schedule import Schedule
from tocsin.series.monitor._tuning import Tuning, added_in_order


class Step(NamedTuple):
    """The verdicts on the rows that were taken, and the state after them.

    Attributes:
        scores: By row and machine.
        departures: Those of all the rows that were read, with 0 for any that is excused.
        homing: None if no sensor is changed.
        due: The sensors that have lasted, returned or been changed for a week, by the last row.
    """

    scores: Floats
    departures: Floats
    homing: Homing | None
    tuning: Tuning
    phases: Phases
    due: Bools


def step(
    panel: Panel,
    schedule: Schedule,
    found: Findings,
    departures: Floats,
    state: tuple[Tuning, Phases, Former],
    thresholds: Floats,
) -> Step:
    """`departures` are those that the user does not excuse. Each machine has a threshold."""
    tuning, phases, former = state
    rows, width = found.run_lengths.shape
    each = width // len(thresholds)
    threshold, changed, homing = thresholds.repeat(each), phases.changed, None
    if changed.any():
        homing = Homing.of(panel, found, tuning, phases, former, threshold)
        departures = np.where(homing.excused, 0.0, departures)
    strengths, known = np.abs(departures).max(axis=0), ~np.isnan(found.levels.plain)
    by_machine = strengths.reshape(rows, -1, each)
    scores = combined(by_machine)

    # All that take part in an alarm, or a machine's sensors would settle one by one.
    least = np.minimum(np.minimum(thresholds, tuned.OUTLIER), by_machine.max(axis=2))
    alarming = strengths >= np.where(scores > thresholds, least, np.inf).repeat(each, axis=1)
    loud = strengths > threshold.clip(tuned.OUTLIER, LEAST_FAULT)
    if homing:
        alarming, loud = alarming | homing.halted, loud | homing.excused.all(axis=0)
    # A sensor that wanders must settle sooner, before its recent level has caught up and hidden it.
    rise = np.where(panel.wandering, tuned.MARGIN, 1.0)
    persistence = cusum(
        np.where(alarming, rise, known / -tuned.QUIET_ROWS),
        phases.persistence,
        float(schedule.relearn_rows),
    )
    unrest = cusum(np.where(loud, tuned.SPANS[1], -1.0), phases.unrest, float(tuned.SPANS[2]))
    ages = phases.age + np.cumsum(known, axis=0)

    held = phases.phase == Phase.HELD.value
    due = np.where(held, persistence == 0, persistence >= schedule.relearn_rows)
    if homing:
        due |= (homing.homecoming >= 1) | (changed & (ages >= schedule.week_rows))
    ends = np.flatnonzero(due.any(axis=1))
    last = int(ends[0]) if len(ends) else rows - 1
    taken = slice(last + 1)

    calm = persistence[taken] == 0
    nearest = found.expectations[0][sum(check.screens for check in panel.checks) - 1, taken]
    recent = nearest[last - calm[::-1].argmax(axis=0), np.arange(width)]
    homecoming, distance, sudden, trend = (
        phases.homecoming,
        phases.distance,
        phases.sudden,
        phases.trend,
    )
    if homing:
        homecoming, distance, sudden = (
            part[last] for part in (homing.homecoming, homing.distance, homing.sudden)
        )
        halves = np.where(2 * ages > schedule.week_rows, 1.0, -1.0)
        trend = added_in_order(trend, np.nan_to_num(changed * halves * homing.drift)[taken])
    phase = np.where(changed | held, phases.phase, persistence[last] > 0)
    phases = Phases(
        phase,
        persistence[last],
        unrest[last],
        ages[last],
        np.where(calm.any(axis=0), recent, phases.recent),
        homecoming,
        distance,
        sudden,
        trend,
    )
    tuning = tuning.noting(found, departures, unrest[taken] == 0)
    return Step(scores[taken], departures, homing, tuning, phases, due[last])
