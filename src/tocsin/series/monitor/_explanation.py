"""From what the checks found to the causes of alarms, and the band that raises none."""

from dataclasses import dataclass

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.calibration import PLAINLY_STUCK
from tocsin.detectors.base import Band, Cause, Constraints, Symptom
from tocsin.series.base import culprits
from tocsin.series.forecasting import Levels
from tocsin.series.monitor._combiner import combined, hardened
from tocsin.series.monitor._findings import Findings, picked
from tocsin.series.monitor._panel import Panel


@dataclass(frozen=True)
class Explanation:
    """The findings on some rows, with the `departures` that nothing excuses."""

    panel: Panel
    found: Findings
    departures: Floats

    def causes(self, rows: Ints) -> list[list[Cause]]:
        """The sensors to blame for each of these rows, worst first."""
        results, strength = self.found.results, np.abs(self.departures[:, rows])
        alone = [not result.check.reads_others for result in results] + [True]
        blamed = culprits(strength.max(axis=0), strength[alone].max(axis=0))
        # A plain rest is the reason, even if the forecasts that it spoils look stranger.
        checked, resting = strength[:-1], strength[-1]
        stuck = (resting > PLAINLY_STUCK) | (resting > checked.max(axis=0))
        expected, spreads = (each[:, rows] for each in self.found.expectations)
        # A stuck sensor's last readings say nothing of what it should read.
        lasting = np.array([result.check.lag > 1 for result in results])[:, None, None]
        tightest = np.where(lasting, spreads, np.inf).argmin(axis=0)
        chosen = np.where(stuck, tightest, checked.argmax(axis=0))
        level, spread = picked(expected, chosen), picked(spreads, chosen)
        levels = self.found.levels
        levels = Levels._make(part if part is None else part[..., rows, :] for part in levels)
        ends = np.array([level, level - spread, level + spread])
        value, low, high = self.panel.baseline.readings(levels, ends)
        possible = np.array(self.panel.baseline.possible(levels, value, low, high))

        def cause(at: int, row: int, j: int) -> Cause:
            plain = Cause(j, float(value[at, j]), float(high[at, j] - low[at, j]) / 2)
            plain = plain.within(*possible[:, at, j].tolist())
            if stuck[at, j]:
                held = int(self.found.run_lengths[row, j])
                symptom = Symptom.STILL_STUCK if held >= self.panel.stuck.memory else Symptom.STUCK
                symptom = Symptom.NO_PAUSE if held < 0 else symptom
                return plain._replace(symptom=symptom, span=abs(held))
            result = results[chosen[at, j]]
            spanned = plain._replace(span=int(result.span[row, j]))
            return result.check.describe(spanned, result.departure[row, j])

        return [
            [cause(at, row, j) for j in sensors]
            for at, (row, sensors) in enumerate(zip(rows.tolist(), blamed, strict=True))
        ]


def quiet_levels(found: Findings, departures: Floats, thresholds: Floats) -> Floats:
    """The sharpest expected level, and the lowest and highest that no check would alarm on alone.

    The sensors are those of as many machines as there are `thresholds`.
    """
    (expected, spreads), (values, units) = found.expectations, found.predictions
    strengths = np.abs(departures).max(axis=0)
    by_machine = strengths.reshape(len(strengths), len(thresholds), -1)
    reach = hardened(thresholds).repeat(by_machine.shape[2])
    limits = np.array([result.chart.interval(reach) for result in found.sources])
    lows, highs = values + units * limits.swapaxes(0, 1)[:, :, None]
    low, high = np.fmax.reduce(lows), np.fmin.reduce(highs)
    # An alarm shows the expectation that its reason quotes, also if it took several sensors.
    worst = by_machine == by_machine.max(axis=2, keepdims=True)
    worst &= (combined(by_machine) > thresholds)[:, :, None]
    blamed = (strengths > reach) | worst.reshape(strengths.shape)
    # For a sensor at fault, and where checks disagree, the check that it departs from most has the
    # say. Others may follow the fault, and would make the band flicker.
    leading, agreed = np.abs(departures[:-1]).argmax(axis=0), (low < high) & ~blamed
    if not agreed.all():
        low = np.where(agreed, low, picked(lows, leading))
        high = np.where(agreed, high, picked(highs, leading))
    level = picked(expected, np.where(blamed, leading, spreads.argmin(axis=0)))
    return np.array([level.clip(low, high), low, high])


def band_of(panel: Panel, levels: Levels, quiet: Floats, given: Constraints | None) -> Band:
    """The `quiet_levels` as readings, widened by all that the user excuses."""
    value, low, high = panel.baseline.possible(levels, *panel.baseline.readings(levels, quiet))
    if given is None or not given.excuses_any:
        return Band(value, low, high)
    low = np.minimum(low, value - given.tolerated(value))
    high = np.maximum(high, value + given.tolerated(value))
    low[:, given.context | (given.direction > 0)] = -np.inf
    high[:, given.context | (given.direction < 0)] = np.inf
    return Band(value, low, high)
