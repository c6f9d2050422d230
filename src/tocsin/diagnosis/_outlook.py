"""What one machine's columns would have read, and how far they stray when all is well."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.diagnosis._episode import DAY

FEWEST_ROWS = 5
_BLOCKS = 8
# Older rows still give the cycle, but not the level or the noise.
_MOST_ROWS = 2_000
_RECENT_ROWS = 10
# A cycle or a drift is allowed for only if that shrinks the usual peak to this share.
_WORTH_IT = 0.7
# Each cycle's length, and the fewest and the most earlier turns that are looked at.
_CYCLES = ((DAY, 3, 7), (7 * DAY, 2, 4))


@dataclass(frozen=True)
class Outlook:
    """For each row and column, the `expected` value, and how far the reading is `beyond` it.

    `errors` are the same for the reference. Where a column drifts, `beyond` is scaled for each row
    to how far ahead those errors were.
    """

    # The usual peak is this quantile of the blocks' peaks, so faults in a few blocks do no harm.
    USUAL: ClassVar[float] = 0.7

    expected: Floats
    beyond: Floats
    errors: Floats

    @classmethod
    def of(cls, times: Floats, values: Floats, known: int, *, dated: bool) -> Self:
        """The first `known` rows are the reference."""
        profiles = [np.zeros_like(values), *(_cycles(times, values, known) if dated else ())]
        options = [one for profile in profiles for one in cls._levels(values, profile, known)]
        best = options[0]
        for other in options[1:]:
            better = quantile(other.peaks(1), 0.5) < _WORTH_IT * quantile(best.peaks(1), 0.5)
            pairs = zip(vars(other).values(), vars(best).values(), strict=True)
            best = cls(*(np.where(better, new, old) for new, old in pairs))
        return best

    @classmethod
    def _levels(cls, values: Floats, profile: Floats, known: int) -> tuple[Self, Self]:
        """About the level of the whole reference, and about that of its latest rows."""
        levels = values - profile
        past = levels[max(0, known - _MOST_ROWS) : known]
        usual, rows = quantile(past, 0.5), min(_RECENT_ROWS, len(past) // 2)
        recent = quantile(past[-max(rows, len(past) // 20) :], 0.5)
        recent = np.where(np.isnan(recent), usual, recent)
        # A step that came well before the start is no suspect, nor is the end of an earlier fault.
        nearest = levels.clip(np.minimum(usual, recent), np.maximum(usual, recent))
        steady = cls(profile + usual, levels - nearest, past - usual)

        ahead = max(1, min((len(values) - known) // 2, len(past) // _BLOCKS))
        trailing = pd.DataFrame(past).rolling(rows, min_periods=1).median().to_numpy()
        latest = np.where(np.isnan(trailing[-1]), usual, trailing[-1])
        errors = np.full_like(past, np.nan)
        errors[ahead:] = past[ahead:] - trailing[:-ahead]
        # The error grows from that of the next row to that of `ahead` rows, and then steadily.
        near, far = (quantile(np.abs(one), 0.7) for one in (past[1:] - trailing[:-1], errors))
        least = np.divide(near, far, np.ones(len(far)), where=(far > near) & (near > 0))
        part = (np.arange(len(values))[:, None] - known + 1).clip(0) / ahead
        reach = least + (1 - least * 0.9) * part
        return steady, cls(profile + latest, (levels - latest) / reach, errors)

    def usual_peak(self) -> Floats:
        return quantile(self.peaks(1), self.USUAL)

    def peaks(self, span: int) -> Floats:
        """How far each column's mean over `span` rows got, in each block of the reference."""
        means = np.abs(running_means(self.errors, span))
        return np.fmax.reduceat(means, np.arange(_BLOCKS) * len(means) // _BLOCKS)


def running_means(values: Floats, span: int) -> Floats:
    """Over each `span` rows, to which a missing value adds nothing. NaN if all are missing."""
    if span == 1:
        return values
    present, totals = ~np.isnan(values), np.zeros((2, len(values) + 1, values.shape[1]))
    np.cumsum([np.where(present, values, 0), present], axis=1, out=totals[:, 1:])
    sums, counts = totals[:, span:] - totals[:, :-span]
    return np.where(counts > 0, sums / span, np.nan)


def quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, without the NaNs. NumPy's own takes one column at a time."""
    ordered, last = np.sort(values, axis=0), ((~np.isnan(values)).sum(axis=0) - 1).clip(0)
    below = (share * last).astype(np.intp)
    low, high = np.take_along_axis(ordered, np.array([below, np.minimum(below + 1, last)]), axis=0)
    return low + (high - low) * (share * last % 1)


def _cycles(times: Floats, values: Floats, known: int) -> list[Floats]:
    """For a day and for a week: the median of the readings at the same time of earlier turns."""
    profiles, step = [], np.median(np.diff(times[:known]))
    for length, fewest, most in _CYCLES:
        if times[known - 1] - times[0] + 3 * step < fewest * length or step >= length:
            continue
        skipped = np.floor((times - times[known - 1] - step / 2).clip(0) / length)
        wanted = times - length * (skipped + np.arange(1, most + 1)[:, None])
        rows = np.searchsorted(times[:known], wanted - step / 2).clip(max=known - 1)
        found = np.abs(times[rows] - wanted) <= step / 2
        profiles.append(quantile(np.where(found[..., None], values[rows], np.nan), 0.5))
    return profiles
