"""Which slice of a sum or a ratio moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from tocsin._feedback import listing
from tocsin._types import Floats
from tocsin.diagnosis._cube import Cube, Dimension
from tocsin.diagnosis._episode import Episode
from tocsin.diagnosis._findings import Diagnosis, Suspicion, from_to
from tocsin.diagnosis._measure import Measure
from tocsin.diagnosis._search import Moved, search
from tocsin.diagnosis._traces import Tracer

# A change of the mix is named if it has this share of all that moved the ratio.
_LEAST_MIX = 0.15


@dataclass(frozen=True)
class _Effect:
    """What a slice added to the whole's sum or ratio. Of a ratio, it may be by its `mix` alone."""

    moved: Moved
    added: float
    observed: float
    expected: float
    told: str
    mix: bool = False


def _meet(one: Moved, other: Moved) -> bool:
    """Whether a row can lie in both slices."""
    codes = dict(one.key)
    return all(codes.get(at, code) == code for at, code in other.key)


@dataclass(frozen=True)
class Slicing:
    """Each row's `values`, what they are `per` if anything, and its level in each dimension."""

    episode: Episode
    dimensions: Sequence[Dimension]
    measure: str
    values: Floats
    per_name: str | None = None
    per: Floats | None = None

    def diagnose(self) -> Diagnosis:
        measure = Measure.of(self._cube, self.values, self.per)
        effects = [self._of_level(moved, measure) for moved in search(measure)]
        observed, expected, noise = measure.whole()
        changed = abs(observed - expected) > noise
        if self.per is not None and changed:
            effects = self._with_mix(effects, measure, observed - expected)
        # Causes that pull against each other share out all that moved, and not just the balance.
        moved = sum(abs(one.added) for one in effects if not one.moved.rival)
        total = max(abs(observed - expected) - noise, moved, *(abs(one.added) for one in effects))
        findings = [
            self._finding(one, abs(one.added) / total, effects[:at])
            for at, one in enumerate(effects)
        ]
        whole = f"{self._name} {from_to(expected, observed)}"
        if findings:
            verdict = f"The likeliest suspect is {findings[0].name}. In all, {whole}."
        elif changed:
            verdict = f"Nothing stands out: {whole}, but in no slice more than in the rest."
        else:
            verdict = f"Nothing stands out: {self._name} is within its usual range in all slices."
        start, end = (self.episode.shown(time) for time in (self.episode.start, self.episode.end))
        compared = (
            f"Compared {self._name} by {listing(one.name for one in self.dimensions)} from {start} "
            f"to {end} with {self._cube.stretches.described}."
        )
        context = [
            (f"{self._name}, in all", self._tracer.trace((), self.values, self.per, expected))
        ]
        return Diagnosis(self.episode, ["slice", "share"], findings, verdict, compared, context)

    @cached_property
    def _cube(self) -> Cube:
        return Cube.of(self.dimensions, self.episode)

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer.of(self.episode, self.dimensions, self._cube.stretches)

    @property
    def _name(self) -> str:
        return self.measure + (f" per {self.per_name}" if self.per_name else "")

    def _of_level(self, moved: Moved, measure: Measure) -> _Effect:
        observed, expected, added = moved.observed, moved.expected, moved.observed - moved.expected
        if measure.exposure is not None:
            exposure = measure.exposure[:, [-1]].toarray()[:, 0]
            inside = exposure[moved.leaves].sum() or np.nan
            observed, expected, added = observed / inside, expected / inside, added / exposure.sum()
        told = f"{self._name} {from_to(expected, observed)}"
        return _Effect(moved, added, observed, expected, told)

    def _with_mix(self, effects: list[_Effect], measure: Measure, change: float) -> list[_Effect]:
        """A ratio also moves when a slice with a ratio of its own grows or shrinks."""
        assert self.per is not None
        unexplained = change - sum(one.added for one in effects if not one.moved.rival)
        if abs(unexplained) < _LEAST_MIX * abs(change):
            return effects
        volume = Measure.of(self._cube, self.per)
        mixes = [
            self._of_mix(moved, measure, volume) for moved in search(volume) if not moved.rival
        ]
        mixes = [
            one for one in mixes if one.added * np.sign(unexplained) > _LEAST_MIX * abs(change)
        ]
        if (
            effects
        ):  # Gains in volume and in ratio are on different scales, so effects set the order.
            scale = effects[0].moved.gain / abs(effects[0].added)
            mixes = [
                replace(one, moved=one.moved._replace(gain=scale * abs(one.added))) for one in mixes
            ]
        return sorted(effects + mixes, key=lambda one: -one.moved.gain)

    def _of_mix(self, moved: Moved, measure: Measure, volume: Measure) -> _Effect:
        # By stretch: the totals of the slice, and those of the rest.
        sides = np.zeros((2, self._cube.leaves))
        sides[0, moved.leaves] = 1
        sides[1] = 1 - sides[0]
        above, below = sides @ measure.observed, sides @ volume.observed
        before = below[:, :-1].sum(axis=1)
        # A slice that is new has no usual ratio, and its effect, NaN, is never named.
        with np.errstate(divide="ignore", invalid="ignore"):
            (ratio, others), seen = above[:, :-1].sum(axis=1) / before, above[0, -1] / below[0, -1]
        was, has = before[0] / before.sum(), below[0, -1] / below[:, -1].sum()
        told = (
            f"The mix changed: its part of {self.per_name} went from {was:.1%} to {has:.1%}, and "
            f"its usual ratio is {ratio:.3g} against {others:.3g} elsewhere"
        )
        return _Effect(moved, (has - was) * (ratio - others), seen, ratio, told, mix=True)

    def _finding(self, effect: _Effect, share: float, likelier: list[_Effect]) -> Suspicion:
        moved = effect.moved
        named = {
            self.dimensions[at].name: self.dimensions[at].levels[code] for at, code in moved.key
        }
        name = ", ".join(f"{column} = {level or '(empty)'}" for column, level in named.items())
        reason = f"{effect.told}. That is {share:.0%} of the change."
        if moved.rival:
            reason += " It overlaps a likelier slice."
        elif not moved.sure:
            reason += " It also swung before the start."
        if not (moved.rival or effect.mix) and any(_meet(moved, one.moved) for one in likelier):
            reason += " These figures leave out the rows of the causes above."
        if effect.mix and self.per is not None:
            trace = partial(self._tracer.trace, moved.key, self.per, None, moved.expected)
        else:
            trace = partial(self._tracer.trace, moved.key, self.values, self.per, effect.expected)
        since = self._tracer.since(trace(), np.sign(moved.observed - moved.expected))
        return Suspicion(
            name + f" ({self.per_name})" * effect.mix, {"slice": named, "share": share},
            effect.observed, effect.expected, since, np.sqrt(moved.gain),
            reason, trace,
        )  # fmt: skip
