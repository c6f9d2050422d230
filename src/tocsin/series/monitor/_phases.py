"""The state that each sensor of a stream is in, and the evidence that moves it to the next.

| From | To | When |
|---|---|---|
| steady | alarming | It takes part in an alarm. |
| alarming | steady | Quiet rows have outweighed its alarms. |
| alarming, changed | changed | Its alarms have lasted. The charts move to where it now is. |
| changed | steady | It is back where it was, it has held steady for a week, or a person says so. |
| any | held | A person calls it a fault while it is away. It then alarms until it is back. |
| held | steady | Quiet rows have outweighed its alarms. |
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import cusum
from tocsin.registry import part
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._findings import Findings, picked
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._tuning import Tuning


class Phase(IntEnum):
    STEADY = 0
    ALARMING = 1
    CHANGED = 2
    HELD = 3


@part("phases")
@dataclass(frozen=True)
class Phases:
    """Each array has an entry for each sensor.

    Attributes:
        persistence: Its alarmed rows, less a share of the quiet ones since.
        unrest: For how many more rows it counts as part of a departure, and teaches nothing.
        age: Its rows since it last changed, returned or was accepted.
        recent: Its recent level on the last row before it began to alarm.
        homecoming: The evidence that a changed sensor is back. At 1 it is.
        distance: How far it was from its former level in the last row.
        sudden: Above 0 while it is part of the way back, if it got there by a jump.
        trend: The sum of its distances in the second half of the week, less those in the first.
    """

    phase: Ints
    persistence: Floats
    unrest: Floats
    age: Floats
    recent: Floats
    homecoming: Floats
    distance: Floats
    sudden: Floats
    trend: Floats

    @classmethod
    def new(cls, width: int) -> Self:
        zeros, unknown = np.zeros(width), np.full(width, np.nan)
        phase = np.full(width, Phase.STEADY.value)
        return cls(phase, zeros, zeros, zeros + np.inf, unknown, zeros, unknown, zeros, zeros)

    @property
    def changed(self) -> Bools:
        return self.phase == Phase.CHANGED.value


@part("former")
@dataclass(frozen=True)
class Former:
    """How each sensor was before its last change, which is what it may return to.

    Attributes:
        bias, gain: Those of its `Tuning` then.
        watched: The check that shows the change best. One past the last means that it is stuck.
        home: The bias of that check under which the sensor is as it was.
        near, noise: The spread of that check's signal before the change, and after it.
    """

    bias: Floats
    gain: Floats
    watched: Ints
    home: Floats
    near: Floats
    noise: Floats

    @classmethod
    def new(cls, tuning: Tuning) -> Self:
        zeros = np.zeros(tuning.bias.shape[1])
        watched = zeros.astype(np.int64)
        return cls(tuning.bias, tuning.gain, watched, zeros, zeros + 1, zeros + 1)


class Homing(NamedTuple):
    """Where the changed sensors are in each judged row, beside where they were.

    Attributes:
        level: The level that each is away from.
        reach: How far from that a level may lie, and still be back.
        excused: By check, the departures that only show a sensor on its way back.
        halted: It has plainly left its changed level for its former one, but is not there.
        drift: Its `distance`, with gross values clipped.
    """

    level: Floats
    reach: Floats
    excused: Bools
    halted: Bools
    drift: Floats
    distance: Floats
    sudden: Floats
    homecoming: Floats

    @classmethod
    def of(
        cls,
        panel: Panel,
        found: Findings,
        tuning: Tuning,
        phases: Phases,
        former: Former,
        threshold: Floats,
    ) -> Self:
        """`threshold` is that of each sensor's machine."""
        changed, stuck = phases.changed, former.watched == len(panel.checks)
        watched, sensors = np.where(stuck, 0, former.watched), np.arange(len(changed))
        unit, gap = panel.units[watched, sensors], tuning.bias[watched, sensors] - former.home
        values, spreads = (picked(each, watched[None]) for each in found.predictions)
        centre = np.array([chart.centre for chart in panel.chart_list])[watched, sensors]
        expected, widening = values + spreads * centre, spreads / unit
        side, size = np.where(gap < 0, -1.0, 1.0), np.abs(gap)
        error = side * (found.levels.rest - expected) / unit
        distance = error + size
        charted = (panel.row_spreads * tuning.gain[:-1].max(axis=1))[
            watched, sensors
        ] / tuned.MARGIN
        near = former.near * widening
        noise = np.maximum(near, np.maximum(former.noise, charted) * widening)
        least = np.maximum(tuned.LEAST_STEP * former.near, 2 * (former.noise - former.near))
        stepped = changed & ~stuck & (size > least)

        # A jump to part of the way back is a new fault. A slide, or several jumps, is a recovery.
        limit = np.maximum(threshold, tuned.OUTLIER)
        before = np.concatenate([phases.distance[None], distance[:-1]])
        left, had_left = (each < size - tuned.USUAL_PEAK * noise for each in (distance, before))
        jumps = before - distance > 1.5 * limit * noise
        starts = np.where(~left | (jumps & had_left), -np.inf, jumps * 1.0)
        sudden = cusum(starts, phases.sudden, 1.0)
        back = distance < limit * near
        recovering = stepped & (distance > -limit * near) & (back | (sudden == 0))
        signed = np.array([*(check.signed for check in panel.checks), False])[:, None, None]
        excused = recovering & (left | (signed & (found.departures * side < 0)))
        resting = found.departures[-1] > 0
        excused |= changed & stuck

        # After a step, the log-likelihood ratio of the former level to the present one (Page 1954).
        ratio = (np.minimum(size / 2, 2 * near) - distance) / near * (size / noise)
        plain = np.minimum(ratio / tuned.RETURN_ODDS, 1 / (tuned.SPANS[1] - 0.5))
        # After any other change, a run of rows that its former charts would have let pass.
        strength = (
            np.abs(found.departures) * (tuning.gain / former.gain).max(axis=1)[:, None]
        ).max(axis=0)
        calm = np.maximum(strength, np.abs(distance) / near) < tuned.OUTLIER
        slow = np.where(calm, 1 / tuned.SPANS[2], -np.inf)
        evidence = np.where(stuck, ~resting, np.where(stepped, plain, slow))
        homecoming = cusum(
            np.where(changed & ~np.isnan(distance), evidence, 0.0), phases.homecoming, 1.0
        )
        drift = size + error.clip(-tuned.OUTLIER * noise, tuned.OUTLIER * noise)
        level = np.where(changed, expected - gap * unit, np.nan)
        halted = recovering & left & ~back
        return cls(level, limit * near * unit, excused, halted, drift, distance, sudden, homecoming)
