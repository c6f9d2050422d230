"""What a row's spread may depend on: a count, the plant's mode, the expected level and the hour."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.registry import part
from tocsin.series.base import (
    DAY,
    MOST_MODES,
    NODES,
    PARTS,
    Spread,
    Transform,
    counts_things,
    known_mean,
    known_median,
    wrapped,
)
from tocsin.series.forecasting._levels import Levels

_MOST_CELLS = 200_000


class Circumstances(NamedTuple):
    """Of each row: its time on the wall clock, and each sensor's amount, effects, mode and age."""

    times: Floats
    amounts: Floats
    explained: Floats
    modes: tuple[Ints, Ints] | None


@part("row_spread")
@dataclass(frozen=True)
class RowSpread:
    """A spread, and how to find a row's place in its tables.

    `counts` has, for a ratio or a mean, the column that counts what it was taken over. `span` has
    the lowest and highest that the explained part of each sensor was in the history.
    """

    spread: Spread
    counts: Ints
    span: Floats

    @classmethod
    def learn(
        cls,
        transform: Transform,
        levels: Levels,
        known: Circumstances,
        steps: Ints,
        *,
        hourly: bool,
    ) -> Self | None:
        """None if the spread is the same in all rows."""
        rest = levels.trusted(np.zeros(levels.rest.shape))
        days = np.nan_to_num(known.times[steps] // DAY).clip(-1e9, 1e9).astype(np.int64)
        if len(np.unique(days)) < PARTS:
            days, hourly = np.arange(len(steps)) * 4 * PARTS // len(steps), False
        # Each row of a switch's first minutes is needed, so there is no thinning them.
        most = len(steps) if known.modes else max(_MOST_CELLS // rest.shape[1], 5_000)
        chosen = np.unique((np.arange(most) * (np.sqrt(5) - 1) / 2 % 1 * len(steps)).astype(int))
        chosen = np.arange(len(steps)) if len(steps) <= most else chosen
        steps, parts = steps[chosen], np.unique(days, return_inverse=True)[1][chosen] % PARTS
        amounts, explained, seen = known.amounts[steps], known.explained[steps], rest[steps]
        errors = np.array([seen - known_median(seen), seen - rest[steps - 1]])
        errors = wrapped(errors, transform.turn / transform.unit)
        # A flag's only error is a whole step, whenever it comes.
        errors[:, :, (np.diff(np.sort(amounts, axis=0), axis=0) > 0).sum(axis=0) < 2] = np.nan
        span = np.array([explained.min(axis=0), explained.max(axis=0)])
        counts = _counts_behind(amounts, errors[1], transform)
        modes = known.modes and (known.modes[0][steps], known.modes[1][steps])
        sample = Circumstances(known.times[steps], amounts, explained, modes)
        names = ["count"] * bool((counts >= 0).any()) + ["mode"] * bool(modes)
        names += ["level"] * bool(explained.any()) + ["hour"] * (
            hourly and transform.step < DAY / 3
        )
        places = {name: _places(name, sample, counts, span) for name in names}
        finest = transform.resolution / 2 * transform.slope(transform.undo(explained))
        spread = Spread.learn(errors, finest, places, parts) if places else None
        return cls(spread, counts, span) if spread else None

    def scale(self, factors: Floats, known: Circumstances) -> None:
        """Multiply `factors[kind, row, sensor]` by those of these rows, in place."""
        places = {name: _places(name, known, self.counts, self.span) for name in self.spread.tables}
        self.spread.scale(factors, places)


def _places(name: str, known: Circumstances, counts: Ints, span: Floats) -> Floats:
    match name:
        case "count":
            return np.where(counts < 0, 0.0, np.log2(1 + np.maximum(known.amounts[:, counts], 0.0)))
        case "mode":
            assert known.modes is not None
            mode, age = known.modes
            return np.where(mode < 0, np.nan, mode * (NODES // MOST_MODES) + np.log2(1 + age))
        case "level":
            return 8 * ((known.explained - span[0]) / (span[1] - span[0] + 1e-9)).clip(0.0, 1.0)
        case _:
            return np.repeat(known.times[:, None] % DAY / 3_600, len(counts), axis=1)


def _counts_behind(amounts: Floats, errors: Floats, transform: Transform) -> Ints:
    """For each sensor, the count whose fall most plainly makes it noisier, or −1.

    A count gets none. Two counts that fell together would otherwise excuse each other.
    """
    counting = np.array(list(map(counts_things, amounts.T))) | transform.counter
    if counting.all() or not counting.any():
        return np.full(len(counting), -1)
    logs = np.log1p(np.maximum(amounts[:, counting], 0.0))
    sizes = np.sqrt(np.minimum(np.abs(errors), 3.0))
    logs, sizes = (np.nan_to_num(each - known_mean(each)) for each in (logs, sizes))
    lengths = np.outer(np.linalg.norm(logs, axis=0), np.linalg.norm(sizes, axis=0))
    correlations = logs.T @ sizes / (lengths + 1e-18) * (logs.std(axis=0) > 0.5)[:, None]
    plain = (correlations.min(axis=0) < -0.05) & ~counting
    return np.where(plain, np.flatnonzero(counting)[correlations.argmin(axis=0)], -1)
