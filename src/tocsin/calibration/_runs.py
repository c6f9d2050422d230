"""The rule for a stuck sensor: a run that far outlasts the longest of its kind in the history."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels import held_for
from tocsin.registry import part

# A kind of run that lasted more rows than this in the history is not judged.
LONGEST_RUN = 64
# Above this many deviations, a sensor is plainly stuck.
PLAINLY_STUCK = 5.0
# The kinds of run: of one value, of the idle value, and of anything but the idle value.
_HELD, _IDLE, _BUSY = range(3)


@part("stuck")
@dataclass(frozen=True)
class RunLengths:
    """By kind of run and sensor, the `longest` in the history, and the log of how many there were.

    If the longest of R runs lasted m rows and their lengths are geometric, one outlasts it by k
    rows with chance R^(−k/m). That chance is given as a normal deviate. The last row counts half,
    so that one chance tie of two readings is no alarm. A run is counted for `memory` rows.

    A sensor's `idle` value is an end of its range that it often rests at, such as a flow of 0, or
    else NaN. Long rests there do not excuse a rest elsewhere. If it is idle very often, a run
    without a pause counts too: a tap that never closes.
    """

    idle: Floats
    longest: Ints
    weight: Floats
    memory: int

    @classmethod
    def learn(cls, values: Floats, steps: Ints, *, most: int = LONGEST_RUN, parts: int = 1) -> Self:
        """Learn from `steps`. Runs of a kind that lasted over `most` rows are not judged.

        For a record that may hold stuck stretches, the typical one of so many `parts` counts.
        """
        seen = values[steps]
        ends = np.array([np.fmin.reduce(seen), np.fmax.reduce(seen)])
        shares = (seen == ends[:, None]).sum(axis=1) / (seen == seen).sum(axis=0).clip(1)
        idle = np.where(shares.max(axis=0) > 0.05, np.choose(shares.argmax(axis=0), ends), np.nan)
        held, resting = held_for(values, 0, most + 1)[steps], seen == idle
        busy = _busy_for(values, idle, most + 1)[steps] * (shares.max(axis=0) > 0.3)
        lengths = np.array([held * ~resting, held * resting, busy])
        starts = np.arange(parts) * len(steps) // parts
        longest = np.median(np.maximum.reduceat(lengths, starts, axis=1), axis=1).clip(1)
        runs = (lengths == 1).sum(axis=1) / parts
        # A few runs of one kind say little of the next, unless no other kind is known.
        judged = (longest <= most) & (runs > np.where(np.isnan(idle), 1, 10))
        memory = max(most, 8 * int(longest[judged].max(initial=1)))
        return cls(idle, np.ceil(longest).astype(np.int64), np.log(runs.clip(1)) * judged, memory)

    def read(self, values: Floats) -> tuple[Floats, Ints]:
        """For each row and sensor, how strange its run is so far, and its length.

        The length is negative for a run without a pause.
        """
        held = held_for(values, 0, max(1, self.memory))
        evidence = self.evidence(values, held)
        if not self.weight[_BUSY].any():
            return evidence, held
        busy = _busy_for(values, self.idle, max(1, self.memory))
        unpaused = _deviate(busy, self.longest[_BUSY], self.weight[_BUSY])
        return np.maximum(evidence, unpaused), np.where(unpaused > evidence, -busy, held)

    def evidence(self, values: Floats, lengths: Ints) -> Floats:
        """In normal deviations, how strange it is that these values were held for so many rows."""
        resting = values == self.idle
        longest, weight = (
            np.where(resting, x[_IDLE], x[_HELD]) for x in (self.longest, self.weight)
        )
        return _deviate(lengths, longest, weight)


def _busy_for(values: Floats, idle: Floats, memory: int) -> Ints:
    busy = np.where(np.isnan(values), np.nan, values != idle)
    return np.where(busy == 1, held_for(busy, 0, memory), 0)


def _deviate(lengths: Ints, longest: Ints, weight: Floats) -> Floats:
    return np.sqrt(2 * weight * np.maximum((lengths - 0.5) / longest - 1, 0.0))
