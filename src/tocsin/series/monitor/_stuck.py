"""A sensor that repeats one value for longer than it ever did."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels import held_for
from tocsin.registry import part
from tocsin.series.monitor import _constants as tuned


@part("stuck")
@dataclass(frozen=True)
class RunLengths:
    """Each sensor's longest rest in the history, and the log of how many rests it had.

    If the longest of R rests lasted m rows and their lengths are geometric, one outlasts it by k
    rows with chance R^(−k/m). That chance is given as a normal deviate. The last row counts half,
    so that one chance tie of two readings is no alarm. A rest is counted for `memory` rows.
    """

    longest: Ints
    weight: Floats
    memory: int

    @classmethod
    def learn(cls, levels: Floats, steps: Ints) -> Self:
        held = held_for(levels, 0, tuned.LONGEST_REST + 1)[steps]
        longest, rests = held.max(axis=0).clip(1), (held == 1).sum(axis=0)
        watched = (longest <= tuned.LONGEST_REST) & (rests > 1)
        memory = max(tuned.LONGEST_REST, 8 * int(longest[watched].max(initial=1)))
        return cls(longest, np.log(rests.clip(1)) * watched, memory)

    def read(self, levels: Floats) -> tuple[Floats, Ints]:
        """For each row, how strange each sensor's rest is, and its length."""
        held = held_for(levels, 0, max(1, self.memory))
        return np.sqrt(2 * self.weight * np.maximum((held - 0.5) / self.longest - 1, 0.0)), held
