"""The law of scores that are measured in spreads. It is small, and can go on learning.

Nobody says which of the scores were faults. But faults are rare beside the ordinary peaks of a
series, and those peaks show how fast high scores grow rarer. So only the counts of ordinary peaks
are believed. Beyond them, the law falls at their pace, or faster where the counts do.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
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
# Counts fade once they cover enough rows for so many alarms, and at least that many rows.
_MEMORY_ALARMS, _LEAST_MEMORY = 30, 10_000
# A budget is a ceiling. This share of it is aimed at, and none is spent below that score.
BUDGET_SHARE, LEAST_FOR_BUDGET = 0.6, 5.0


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

    @classmethod
    def of(cls, scores: Floats, faulty: Bools) -> Self:
        """Count scores in time order. A `faulty` run would swamp the rows, but is one incident."""
        rows, incidents = threshold_counts(scores, _COUNTED[1], len(_COUNTED), INCIDENT_ROWS)
        if faulty.any():
            rows = threshold_counts(scores[~faulty], _COUNTED[1], len(_COUNTED), 0)[0]
        return cls(rows, incidents)

    def then(self, later: Self, rate: float) -> Self:
        """With the `later` counts. These fade, once there are enough to measure this `rate`."""
        memory = max(_LEAST_MEMORY, _MEMORY_ALARMS / rate)
        kept = min(1.0, max(memory - later.rows[0], 0.0) / max(self.rows[0], 1.0))
        return type(self)(kept * self.rows + later.rows, kept * self.incidents + later.incidents)

    def p_values(self, scores: Floats) -> Floats:
        return np.maximum(np.exp(-np.interp(scores, _LEVELS, self._row_rarity)), 1e-300)

    def threshold(self, rate: float, incident_rate: float | None = None) -> float:
        """The score that this share of rows passes or, if given, so many incidents per row."""
        if not incident_rate:
            return float(np.interp(-np.log(rate), self._row_rarity, _LEVELS))
        wanted = -np.log(BUDGET_SHARE * incident_rate)
        return max(float(np.interp(wanted, self._incident_rarity, _LEVELS)), LEAST_FOR_BUDGET)

    @cached_property
    def _row_rarity(self) -> Floats:
        return np.minimum(self._rarity(self.rows), -_NORMAL)

    @cached_property
    def _incident_rarity(self) -> Floats:
        # Low thresholds join incidents into a few long ones, which is no way to keep a budget.
        return self._rarity(np.maximum.accumulate(self.incidents[::-1])[::-1])

    def _rarity(self, counts: Floats) -> Floats:
        """For each threshold, minus the logarithm of how often normal rows reach it."""
        total = max(self.rows[0], 1.0)
        seen = np.log((total + 1) / (counts + 1))
        rare = np.log(min(ORDINARY_ROWS, total / _LEAST_PEAKS))
        rare = min(max(rare, seen[0] + np.log(1.2 * _BASE)), np.log((total + 1) / 3))
        base, start = np.interp([rare - np.log(_BASE), rare], seen, _COUNTED).clip(_COUNTED[1])
        pace = max(np.log(_BASE) / np.log(max(start / base, 1.1)), _LEAST_PACE)
        tail = rare + pace * (_LEVELS / start - 1)
        # A count of one or two says little, and of none only that the rows were few.
        seen = np.pad(seen, (0, len(_LEVELS) - len(seen)), "edge")
        faster = np.where(start < _LEVELS, np.minimum(seen, np.log(total / 2)) - tail, 0.0)
        return np.where(
            start < _LEVELS, tail + np.maximum.accumulate(faster), np.minimum(seen, rare)
        )
