"""Rows as they arrive, and the same rows as levels."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows
from tocsin.series.base import logger_codes


class Excerpt(NamedTuple):
    """Consecutive rows, with their times in UTC and on the wall clock if they have any."""

    values: Floats
    times: Floats | None = None
    local_times: Floats | None = None

    @classmethod
    def of(cls, rows: Rows, kept: Ints | slice) -> "Excerpt":
        if rows.clock is None:
            return cls(rows.values[kept])
        times = rows.clock.times[kept]
        return cls(rows.values[kept], times, times + rows.clock.offsets[kept])

    def without_codes(self) -> "Excerpt":
        """With NaN for each logger code, which would spoil what is learned from the rows."""
        return self._replace(values=np.where(logger_codes(self.values), np.nan, self.values))


class Leeway(IntEnum):
    """The planes of an array, by row and sensor, that says how strictly a row may be judged."""

    SPREAD = 0  # The factor on the spread of the level.
    NOISE = 1  # The factor on the spread of its change from the row before.
    INEXACT = 2  # How far the level may be off: by rounding, or for want of a time or a context.
    BELOW = 3  # How far under its expected value a level may lie, on a holiday.
    ABOVE = 4
    TURN = 5  # A full turn of an angle, and otherwise 0.

    @classmethod
    def none(cls, rows: int, width: int) -> Floats:
        """The array that changes nothing."""
        planes = np.zeros((len(cls), rows, width))
        planes[: cls.INEXACT] = 1.0
        return planes


class Levels(NamedTuple):
    """Standardised readings: `plain`, the part that is `explained`, and the `rest`.

    Attributes:
        origin: What must be added to an amount to give its reading, as to a counter's rate.
        rounding: The step that a level was rounded to, if that is coarser than in the history.
        leeway: The planes of `Leeway`, or None if they would change nothing.
        learned: The part of what is explained that a stream has learned since the history.
    """

    plain: Floats
    explained: Floats
    rest: Floats
    origin: Floats
    rounding: Floats | None = None
    leeway: Floats | None = None
    learned: Floats | None = None

    @classmethod
    def side_by_side(cls, machines: list["Levels"]) -> "Levels":
        shape = machines[0].plain.shape

        def joined(name: str, parts: tuple[Floats | None, ...]) -> Floats | None:
            if all(part is None for part in parts):
                return None
            blank = Leeway.none(*shape) if name == "leeway" else np.zeros(shape)
            return np.concatenate([blank if part is None else part for part in parts], axis=-1)

        return cls._make(map(joined, cls._fields, zip(*machines, strict=True)))

    def last(self, count: int) -> "Levels":
        return Levels._make(part if part is None else part[..., -count:, :] for part in self)

    def trusted(self, stuck: Floats) -> Floats:
        """The rest, with NaN where it says nothing of later rows.

        That is so for a stuck sensor and on a holiday, and where an angle comes round the circle.
        """
        unfit = stuck > 0
        if self.leeway is not None:
            unfit |= self.leeway[Leeway.BELOW] + self.leeway[Leeway.ABOVE] > 0
            if (turn := self.leeway[Leeway.TURN, 1:]).any():
                unfit[1:] |= (np.abs(np.diff(self.rest, axis=0)) > turn / 2) & (turn > 0)
        return np.where(unfit, np.nan, self.rest)
