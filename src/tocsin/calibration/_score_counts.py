"""The law of scores that are measured in spreads. It is small, and can go on learning.

Nobody says which of the scores were faults. But faults are rare beside the ordinary peaks of a
series, and those peaks show how fast high scores grow rarer. So only the counts of ordinary peaks
are believed. Beyond them, the law falls at their pace.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import label, maximum_filter1d
from scipy.special import log_ndtr

from tocsin._types import Bools, Floats
from tocsin.calibration._laws import INCIDENT_ROWS
from tocsin.kernels import threshold_counts
from tocsin.registry import part

_COUNTED = np.linspace(0.0, 32.0, 257)
_LEVELS = np.append(_COUNTED, 32.0 * 2.0 ** (np.arange(1, 33) / 4))
# No score is taken to be rarer than in normal noise, or a long calm would make any ripple alarm.
_NORMAL = np.log(2.0) + log_ndtr(-_LEVELS)
# Ordinary peaks come once in this many rows, or oftener, and at least so many have been seen.
ORDINARY_ROWS, _LEAST_PEAKS = 500, 6
# The pace is measured between them and peaks this many times as common, and is at least that.
_BASE, _LEAST_PACE = 5.0, 2.5
# A score is a fault's if ordinary peaks reach it once in this many rows, and it is at least that.
_FAULT_ROWS, LEAST_FAULT = 30_000, 6.0
# Counts fade once they cover enough rows for so many alarms, and at least that many rows.
_MEMORY_ALARMS, _LEAST_MEMORY = 30, 10_000
# A budget is a ceiling. This share of it is aimed at, and none is spent below that score.
BUDGET_SHARE, LEAST_FOR_BUDGET = 0.3, 5.0


@part("score_counts")
@dataclass(frozen=True)
class ScoreCounts:
    """For each of a grid of thresholds, how many rows would have alarmed, in how many incidents.

    The first threshold, 0, counts every row. Older counts fade, so they need not be whole.
    """

    rows: Floats
    incidents: Floats

    def __post_init__(self) -> None:
        if self.rows.shape != _COUNTED.shape or self.incidents.shape != _COUNTED.shape:
            raise ValueError("the counts of scores have the wrong shape")
        for name in ("rows", "incidents"):  # A fleet holds two of each for every machine.
            object.__setattr__(self, name, getattr(self, name).astype(np.float32))

    @classmethod
    def of(cls, scores: Floats, height: float | None = None) -> Self:
        """Count scores in time order. A run that passes `height` is a fault's.

        It counts as an incident, but its rows do not, since they would swamp the normal ones.
        """
        grid = _COUNTED[1], len(_COUNTED)
        counts = cls(*threshold_counts(scores, *grid, INCIDENT_ROWS))
        faulty = runs_passing(scores, height or counts.fault_height)
        if not faulty.any() or (height is None and faulty.mean() > 0.5):
            return counts
        return cls(threshold_counts(scores[~faulty], *grid, 0)[0], counts.incidents)

    def then(self, scores: Floats, height: float, rate: float) -> Self:
        """With later scores. Counts fade, once there are enough to measure this `rate`."""
        later = self.of(scores, height)
        memory = max(_LEAST_MEMORY, _MEMORY_ALARMS / rate)
        kept = min(1.0, max(memory - later.rows[0], 0.0) / max(self.rows[0], 1.0))
        return type(self)(kept * self.rows + later.rows, kept * self.incidents + later.incidents)

    def p_values(self, scores: Floats) -> Floats:
        return np.maximum(np.exp(-np.interp(scores, _LEVELS, self._row_rarity)), 1e-300)

    def threshold(self, rate: float, incident_rate: float | None = None) -> float:
        """The score that this share of rows passes or, if given, so many incidents per row."""
        if (rate, incident_rate) not in self._thresholds:
            self._thresholds[rate, incident_rate] = (
                max(self._reached(BUDGET_SHARE * incident_rate), LEAST_FOR_BUDGET)
                if incident_rate
                else float(np.interp(-np.log(rate), self._row_rarity, _LEVELS))
            )
        return self._thresholds[rate, incident_rate]

    @property
    def fault_height(self) -> float:
        """The score that ordinary peaks all but never reach."""
        return max(self._reached(1 / _FAULT_ROWS), LEAST_FAULT)

    def _reached(self, incident_rate: float) -> float:
        # Low thresholds join incidents into a few long ones, which is no way to keep a budget.
        rarity = self._rarity(np.maximum.accumulate(self.incidents[::-1])[::-1])
        return float(np.interp(-np.log(incident_rate), rarity, _LEVELS))

    @cached_property
    def _row_rarity(self) -> Floats:
        return np.minimum(self._rarity(self.rows), -_NORMAL)

    @cached_property
    def _thresholds(self) -> dict[tuple[float, float | None], float]:
        """A stream asks at every row."""
        return {}

    def _rarity(self, counts: Floats) -> Floats:
        """For each threshold, minus the logarithm of how often normal rows reach it."""
        total = max(float(self.rows[0]), 1.0)
        seen = np.log((total + 1) / (counts.astype(float) + 1))
        rare = np.log(min(ORDINARY_ROWS, total / _LEAST_PEAKS))
        rare = min(max(rare, seen[0] + 1), np.log((total + 1) / 3))
        common = min(max(rare - np.log(_BASE), seen[0] + 0.2), rare)
        base, start = np.interp([common, rare], seen, _COUNTED).clip(_COUNTED[1])
        pace = max((rare - common) / np.log(max(start / base, 1.1)), _LEAST_PACE)
        seen = np.pad(seen, (0, len(_LEVELS) - len(seen)), "edge")
        tail = rare + pace * (_LEVELS / start - 1)
        return np.where(start < _LEVELS, tail, np.minimum(seen, rare))


def runs_passing(scores: Floats, height: float) -> Bools:
    """Marks each run of raised scores, with two rows on each side, in which one passes `height`."""
    if not (passing := scores > height).any():
        return passing
    runs, count = label(maximum_filter1d(scores > height / 2, 5))
    return (np.bincount(runs[passing], minlength=count + 1) > 0)[runs]
