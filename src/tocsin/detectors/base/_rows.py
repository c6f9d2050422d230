"""What a detector learns from and scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base._constraints import Constraints
from tocsin.detectors.base._scaling import Scaling
from tocsin.tables.parsing import Clock


@dataclass(frozen=True)
class Rows:
    """Rows of a table, or chosen steps of a series.

    `ids` marks training rows. It survives sampling, copying and projection, so however deeply
    ensembles nest, a detector can tell that a row it scores is one it holds. New rows have none.

    In a series, `values` is the unbroken record and `steps` are the positions in it to learn from
    or to score. The other positions serve only as their history. `within` says that the record is
    being judged against itself, as in `detect`, so a score may also read as far ahead as back.

    `clock` has a time for each row of `values`, if the series has a clock of dates.
    """

    values: Floats
    ids: Ints | None = None
    steps: Ints | None = None
    labels: Bools | None = None
    names: tuple[str, ...] | None = None
    shared_scaling: Scaling | None = None
    within: bool = False
    clock: Clock | None = None
    given: Constraints | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        *,
        training: bool = False,
        in_time: bool = False,
        labels: Bools | None = None,
        names: tuple[str, ...] | None = None,
    ) -> Self:
        """Every row of `values`."""
        positions = np.arange(len(values)) if training or in_time else None
        ids, steps = positions if training else None, positions if in_time else None
        return cls(values, ids, steps, labels, names)

    def __len__(self) -> int:
        return len(self.values if self.steps is None else self.steps)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def in_time(self) -> bool:
        return self.steps is not None

    @property
    def table(self) -> Floats:
        """The rows themselves, without their history."""
        return self.values if self.steps is None else self.values[self.steps]

    @property
    def constraints(self) -> Constraints:
        """What the user has `given`, or else none."""
        return self.given or Constraints.none(self.width)

    @property
    def times(self) -> Floats | None:
        return None if self.clock is None else self.clock.times

    @property
    def local_times(self) -> Floats | None:
        return None if self.clock is None else self.clock.times + self.clock.offsets

    def windows(self, length: int) -> Floats:
        """In a series, the `length` rows that end at each step, as (steps, length, width).

        Rows before the start of the record are NaN.
        """
        assert self.steps is not None
        padded = np.vstack([np.full((length - 1, self.width), np.nan), self.values])
        return padded[self.steps[:, None] + np.arange(length)]

    def scaling(self, kind: str = "standard") -> Scaling:
        """How to standardise: as the whole ensemble does, since a small sample would guess."""
        standard = self.shared_scaling or Scaling.learn(self.table)
        return standard if kind == "standard" else standard.as_kind(kind, self.table)

    def take(self, chosen: Ints | Bools | slice) -> Self:
        return replace(
            self,
            values=self.values if self.in_time else self.values[chosen],
            ids=None if self.ids is None else self.ids[chosen],
            steps=None if self.steps is None else self.steps[chosen],
            labels=None if self.labels is None else self.labels[chosen],
        )

    def at_most(self, count: int, rng: np.random.Generator) -> Self:
        """A random sample of `count` rows in their original order, or all if there are no more."""
        if len(self) <= count:
            return self
        return self.take(np.sort(rng.choice(len(self), count, replace=False)))

    def with_history(self, history: int) -> Self:
        """The same rows, without the part of a series that they cannot see."""
        if self.steps is None or not len(self):
            return self
        start = max(0, int(self.steps.min()) - history)
        kept = slice(start, self.steps.max() + 1 + history * self.within)
        clock = None if self.clock is None else self.clock.take(kept)
        return replace(self, values=self.values[kept], clock=clock, steps=self.steps - start)

    def viewed(self, values: Floats, names: tuple[str, ...] | None = None) -> Self:
        """The same rows in other columns."""
        return replace(self, values=values, names=names, shared_scaling=None, given=None)
