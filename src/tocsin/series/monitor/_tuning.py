"""How a stream moves and widens the monitor's charts, from each block's quiet rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.registry import part
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._findings import Findings
from tocsin.series.monitor._panel import Panel


@part("tuning")
@dataclass(frozen=True)
class Tuning:
    """Every array has the check first and the sensor last. `bias` and `gain` are `Adjustments`.

    Attributes:
        accepted: The bias that was last accepted as normal.
        taught: The least gain, under which what a person called normal is quiet.
        peaks: On each side, the highest departure of the block's quiet rows so far.
        errors, counts: The sum of those rows' errors, and their number, both weighted by precision.
    """

    bias: Floats
    gain: Floats
    accepted: Floats
    taught: Floats
    peaks: Floats
    errors: Floats
    counts: Floats

    @classmethod
    def new(cls, checks: int, width: int) -> Self:
        zeros, ones = np.zeros((checks, width)), np.ones((checks + 1, 2, width))
        return cls(zeros, ones, zeros, ones, 0 * ones, zeros, zeros)

    def noting(self, found: Findings, departures: Floats, quiet: Bools) -> Self:
        """With the `quiet` cells of the first of the judged rows counted towards the block."""
        count = len(quiet)
        departures = departures[:, :count] * quiet
        peaks = np.stack([departures.max(axis=1), -departures.min(axis=1)], axis=1)
        errors, counts = self.errors.copy(), self.counts.copy()
        for at, result in enumerate(found.results):
            if result.check.recentred:
                chart = result.chart
                error = (result.signal[:count] - chart.centre).clip(-chart.limit, chart.limit)
                known = quiet & ~np.isnan(error)
                precision = np.where(known, result.check.unit / result.expected.spread[:count], 0.0)
                errors[at] = added_in_order(errors[at], np.where(known, error * precision, 0.0))
                counts[at] = added_in_order(counts[at], precision**2)
        peaks = np.maximum(self.peaks, peaks)
        return type(self)(self.bias, self.gain, self.accepted, self.taught, peaks, errors, counts)

    def after_block(self, panel: Panel, rows: int, *, steady: Bools, changed: Bools) -> Self:
        """Follow each sensor's errors and peaks. One that is neither of these learns nothing."""
        seen = (steady | changed) & (self.counts[0] > 0)
        bias = self.bias + tuned.FOLLOW * seen * self.errors / np.maximum(self.counts, rows)
        needed = np.maximum(self.gain * self.peaks / tuned.USUAL_PEAK, self.taught)
        needed = np.where(changed, tuned.MARGIN * needed, needed)
        pace = np.where(needed > self.gain, tuned.GAIN_UP, tuned.GAIN_DOWN)
        gain = self.gain * (needed / self.gain) ** (pace * seen)
        # Wear is followed only as far as the history went. Then the charts go back, and so alarm.
        allowed = tuned.WEAR * panel.row_spreads * self.gain[:-1].max(axis=1)
        worn = steady & (np.abs(bias - self.accepted) > allowed)[0]
        return replace(self, bias=np.where(worn, self.accepted, bias), gain=gain).afresh(True)

    def afresh(self, sensors: Bools | bool) -> Self:
        """With nothing yet counted towards the block, for these sensors."""
        kept = np.logical_not(sensors)
        return replace(
            self, peaks=self.peaks * kept, errors=self.errors * kept, counts=self.counts * kept
        )


def added_in_order(total: Floats, rows: Floats) -> Floats:
    """`total` plus each row in turn, so that where a batch was cut cannot change the last bit."""
    return np.cumsum(np.concatenate([total[None], rows]), axis=0)[-1]
