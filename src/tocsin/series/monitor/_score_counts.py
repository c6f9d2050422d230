"""The law of a stream's own scores, from which its threshold and p-values follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from tocsin._types import Floats
from tocsin.calibration import INCIDENT_ROWS
from tocsin.kernels import threshold_counts
from tocsin.registry import part
from tocsin.series.monitor import _constants as tuned

_LEVELS = np.linspace(0.0, tuned.GROSS, 129)
# No score is taken to be rarer than in normal noise, or a long calm would make any ripple alarm.
_NORMAL = np.log(2 * ndtr(-_LEVELS))
# The tail's knots, in multiples of the level where it starts.
_FARTHER: Floats = 2.0 ** (np.arange(1, 65) / 8)


@part("score_counts")
@dataclass(frozen=True)
class ScoreCounts:
    """For each of a grid of thresholds, how many rows would have alarmed, in how many incidents.

    The first threshold, 0, counts every row. Older counts fade, so they need not be whole.
    """

    rows: Floats
    incidents: Floats

    def __post_init__(self) -> None:
        if self.rows.shape != _LEVELS.shape or self.incidents.shape != _LEVELS.shape:
            raise ValueError("the counts of scores have the wrong shape")

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """Count scores in time order."""
        return cls(*threshold_counts(scores, _LEVELS[1], len(_LEVELS), INCIDENT_ROWS))

    def then(self, later: Self, memory: float) -> Self:
        """These counts, faded so that they and the `later` ones cover at most `memory` rows."""
        kept = min(1.0, max(memory - later.rows[0], 0.0) / max(self.rows[0], 1.0))
        return type(self)(kept * self.rows + later.rows, kept * self.incidents + later.incidents)

    def p_values(self, scores: Floats) -> Floats:
        levels, rows, _ = self._curves
        return np.maximum(np.exp(np.interp(scores, levels, rows)), 1e-300)

    def rate_for(self, incident_rate: float) -> float:
        """The share of rows that may alarm, for so many incidents per row."""
        _, rows, incidents = self._curves
        return float(np.exp(np.interp(-np.log(incident_rate), -incidents, rows)))

    def threshold(self, rate: float) -> float:
        levels, rows, _ = self._curves
        return float(np.interp(-np.log(rate), -rows, levels))

    @cached_property
    def _curves(self) -> tuple[Floats, Floats, Floats]:
        """Thresholds, and the logarithms of the alarms and incidents per row at each.

        Where incidents grow too few to count, or may as well be faults, an exponential takes over.
        """
        # Low thresholds join incidents into a few long ones, which is no way to keep a budget.
        incidents = np.maximum.accumulate(self.incidents[::-1])[::-1]
        rows, incidents = (
            np.maximum(np.log(np.maximum(counts, 1e-9) / max(self.rows[0], 1.0)), floor)
            for counts, floor in ((self.rows, _NORMAL), (incidents, np.minimum(_NORMAL, -3.0)))
        )
        enough = np.log(tuned.TAIL_INCIDENTS / max(self.rows[0], 1.0))
        start = min(np.interp(-enough, -incidents, _LEVELS), _LEVELS[-8])
        start = max(start, 2.0)
        ends = [start, tuned.TAIL_BASE * start]
        slope = np.ptp(np.interp(ends, _LEVELS, incidents)) / -np.log(tuned.TAIL_BASE)
        counted = start > _LEVELS
        # Faults can only flatten the counts past the start, so a steep fall there can be trusted.
        # Without it, a short history would be deaf at a budget far beyond its length.
        past = np.exp(rows[~counted] - np.interp(start, _LEVELS, rows))
        # The scores that pass the last threshold are censored there.
        mean_excess = _LEVELS[1] * (0.5 + past.sum()) / max(1 - past[-1], 1e-9)
        fall = np.maximum(
            max(slope, tuned.TAIL_SLOPE) * (_FARTHER - 1),
            start / mean_excess * (_FARTHER - 1) - np.log(tuned.TAIL_DOUBT),
        )
        levels = np.concatenate([_LEVELS[counted], [start], start * _FARTHER])
        tails = ((curve, np.interp(start, _LEVELS, curve)) for curve in (rows, incidents))
        rows, incidents = (np.concatenate([c[counted], [at], at - fall]) for c, at in tails)
        return levels, rows, incidents
