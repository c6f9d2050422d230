"""The search for the simplest slices that explain a change."""

from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.diagnosis._cube import DEEPEST, combined
from tocsin.diagnosis._measure import Measure, Shifts

# Pairs of a dimension's position and a level's code.
Key: TypeAlias = tuple[tuple[int, int], ...]

_MOST_CAUSES = 5
# A further cause must have this share of the first one's gain.
_LEAST_GAIN = 0.01
# From each set of dimensions, so many rises and so many falls get a closer look.
_SHORTLISTED = 3
# What is left of a slice's merit for each dimension that names it.
_SIMPLER = 0.97
# Leaves vote on whether they moved by the best slice's factor, to this power, or not at all.
_AFFECTED = 0.67
# The weight of a slice's gain in its merit, beside its leaves' votes.
_OF_GAIN = 0.3
# Other names for the first cause are listed if they have this share of its merit. Their gain is
# marked down, so that a second cause comes before them.
_RIVAL, _MOST_RIVALS, _RIVAL_GAIN = 0.6, 3, 0.3
_CLEARLY = 4.0  # In spreads.


class Moved(NamedTuple):
    """A slice's totals in the episode. `gain` is what it explains, in squared spreads.

    A `rival` overlaps the first cause, and is another way to describe it.
    """

    key: Key
    leaves: Ints
    observed: float
    expected: float
    gain: float
    sure: bool
    rival: bool = False


def search(measure: Measure) -> list[Moved]:
    """Take the slice that explains most, set its leaves aside, and look again."""
    left, causes, rivals = np.arange(measure.cube.leaves), list[Moved](), list[Moved]()
    while len(causes) < _MOST_CAUSES and len(left):
        found = _descriptions(measure, left, first=not causes)
        if not found or (causes and found[0].gain < _LEAST_GAIN * causes[0].gain):
            break
        rivals = rivals if causes else found[1:]
        causes.append(found[0])
        left = np.setdiff1d(left, found[0].leaves, assume_unique=True)
    taken = {one.key for one in causes}
    rivals = [one for one in rivals if one.key not in taken][:_MOST_RIVALS]
    return sorted(causes + rivals, key=lambda one: -one.gain)


def _descriptions(measure: Measure, left: Ints, *, first: bool) -> list[Moved]:
    """The slices that describe the largest change among the leaves that are `left`, best first."""
    slices, depth = _shortlist(measure, left), DEEPEST
    while True:
        keys, shifts = list(slices), measure.shifts(list(slices.values()), left)
        eligible = shifts.likely if first else shifts.sure
        if not eligible.any():
            return []
        simple = _SIMPLER ** np.array([len(key) for key in keys])
        top = int(np.argmax(shifts.gain * simple * eligible))
        if len(keys[top]) < depth or not (finer := _finer(measure, keys[top], slices[keys[top]])):
            break
        slices, depth = slices | finer, len(keys[top]) + 1

    gains, votes = _merits(measure, list(slices.values()), shifts, top)
    merit = (_OF_GAIN * gains + (1 - _OF_GAIN) * votes) * simple
    order, found, seen = np.argsort(-merit, kind="stable"), list[Moved](), set()
    # A wider slice that the votes reject is still a rival, if the rest of it moved too.
    seen_more, due_more = (one - one[order[0]] for one in (shifts.observed, shifts.expected))
    wider = (seen_more - due_more) ** 2 > _CLEARLY**2 * shifts.noise * np.abs(due_more)
    for at in order[np.maximum(gains * wider, merit / merit.max())[order] >= _RIVAL]:
        leaves = slices[keys[at]]
        if (same_leaves := leaves.tobytes()) not in seen:
            seen.add(same_leaves)
            gain = shifts.gain[top] * (
                _RIVAL_GAIN * max(merit[at] / merit.max(), 0.1) if found else 1
            )
            totals = shifts.observed[at], shifts.expected[at]
            found.append(Moved(keys[at], leaves, *totals, gain, shifts.sure[top], bool(found)))
    return found


def _merits(
    measure: Measure, slices: list[Ints], shifts: Shifts, top: int
) -> tuple[Floats, Floats]:
    """How well each slice describes the change that the `top` one shows: by gain, and by votes.

    The deviance alone would name only the part of a fault that is hit hardest. So each leaf votes
    with its log-likelihood ratio of having moved at all, compressed so that no leaf decides alone.
    """
    observed, expected = measure.episode
    expected, changes = expected * shifts.common[top], shifts.observed - shifts.expected
    inside = np.zeros(len(observed), dtype=bool)
    inside[slices[top]] = True
    alike = (changes * changes[top] > 0) & (shifts.gain > shifts.gain[top] / 10)
    alike &= np.array([inside[leaves].any() for leaves in slices])
    alike[top] = True
    gains = shifts.gain * alike / shifts.gain[alike].max()
    seen, due = observed[inside].clip(0).sum(), expected[inside].sum()
    factor = np.clip(seen / due if due else np.inf, 0.01, 100) ** _AFFECTED
    ratios = (observed * np.log(factor) - (factor - 1) * expected) / shifts.noise
    votes = np.sign(ratios) * np.log1p(np.abs(ratios))
    tally = np.array(
        [votes[one].sum() if near else 0 for one, near in zip(slices, alike, strict=True)]
    )
    if (factor - 1) * changes[top] <= 0 or tally[top] <= 0:
        return gains, gains
    return gains, tally / tally.max()


def _shortlist(measure: Measure, left: Ints) -> dict[Key, Ints]:
    """The leaves of the slices that look best by the episode alone."""
    parts = [(one.codes[left], len(one.levels)) for one in measure.cube.dimensions]
    observed, expected = (one[left] for one in measure.episode)
    shortlist = {}
    for depth in range(1, DEEPEST + 1):
        for chosen in combinations(range(len(parts)), depth):
            codes, count = combined([parts[at] for at in chosen])
            for members in _best_groups(measure, codes, count, observed, expected):
                key = tuple((at, int(parts[at][0][members[0]])) for at in chosen)
                shortlist[key] = left[members]
    return shortlist


def _finer(measure: Measure, key: Key, leaves: Ints) -> dict[Key, Ints]:
    """The likeliest parts of a slice, by one more dimension."""
    observed, expected = (one[leaves] for one in measure.episode)
    parts = {}
    for at, dimension in enumerate(measure.cube.dimensions):
        if at not in dict(key):
            codes, count = dimension.codes[leaves], len(dimension.levels)
            for members in _best_groups(measure, codes, count, observed, expected):
                parts[tuple(sorted([*key, (at, int(codes[members[0]]))]))] = leaves[members]
    return parts


def _best_groups(
    measure: Measure, codes: Ints, count: int, observed: Floats, expected: Floats
) -> list[Ints]:
    """The members of the groups that rose most beside the rest, and of those that fell most."""
    seen, due = (np.bincount(codes, one, count).astype(float) for one in (observed, expected))
    best = np.flatnonzero((seen != 0) | (due != 0))
    if len(best) > 2 * _SHORTLISTED:
        seen, due = seen[best], due[best]
        gain = measure.contrast(seen, due, seen.sum(), due.sum())
        signed = np.where(seen * due.sum() >= due * seen.sum(), gain, -gain)
        order = np.argpartition(signed, [_SHORTLISTED, -_SHORTLISTED])
        best = best[np.r_[order[:_SHORTLISTED], order[-_SHORTLISTED:]]]
    return [np.flatnonzero(codes == code) for code in best]
