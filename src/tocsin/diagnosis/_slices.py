"""Which slice of a sum or a ratio moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from tocsin._feedback import listing
from tocsin._types import Floats, Ints
from tocsin.diagnosis._cube import Cube, Dimension
from tocsin.diagnosis._episode import LATE_START, Episode, onset
from tocsin.diagnosis._findings import Diagnosis, Suspicion, Trace, from_to
from tocsin.diagnosis._measure import Measure
from tocsin.diagnosis._search import Key, Moved, search

# A change of the mix is named if it has this share of all that moved the ratio.
_LEAST_MIX = 0.15
_POINTS_IN_EPISODE, _FEWEST_POINTS_BEFORE = 48, 24
_ROWS_IN_A_POINT = 200


@dataclass(frozen=True)
class _Effect:
    """What a slice added to the whole's sum or ratio. Of a ratio, it may be by its `mix` alone."""

    moved: Moved
    added: float
    observed: float
    expected: float
    told: str
    mix: bool = False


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
        findings = [self._finding(one, abs(one.added) / total) for one in effects]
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
        context = [(f"{self._name}, in all", self._trace((), self.values, self.per, expected))]
        return Diagnosis(self.episode, ["slice", "share"], findings, verdict, compared, context)

    @cached_property
    def _cube(self) -> Cube:
        return Cube.of(self.dimensions, self.episode)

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
        volume, mixes = Measure.of(self._cube, self.per), []
        rates, (now, before) = measure.rates[0], volume.episode
        for moved in search(volume):
            inside = np.zeros(len(now), dtype=bool)
            inside[moved.leaves] = True
            ratio, others = (
                np.average(
                    rates[side], weights=(before if before[side].any() else now)[side] + 1e-100
                )
                for side in (inside, ~inside)
            )
            was, has = (one[inside].sum() / one.sum() for one in (before, now))
            added = (has - was) * (ratio - others)
            if (
                not moved.rival
                and added / unexplained > 0
                and abs(added) > _LEAST_MIX * abs(change)
            ):
                told = (
                    f"The mix changed: its part of {self.per_name} went from {was:.1%} to "
                    f"{has:.1%}, and its usual ratio is {ratio:.3g} against {others:.3g} elsewhere"
                )
                seen = measure.observed[moved.leaves][:, [-1]].sum() / (now[inside].sum() or np.nan)
                mixes.append(_Effect(moved, added, seen, ratio, told, mix=True))
        # Gains in volume and in ratio are on different scales, so their effects set the order.
        for mix in mixes:
            if effects:
                gain = effects[0].moved.gain * abs(mix.added / effects[0].added)
                mix = replace(mix, moved=mix.moved._replace(gain=gain))
            effects = [*effects, mix]
        return sorted(effects, key=lambda one: -one.moved.gain)

    def _finding(self, effect: _Effect, share: float) -> Suspicion:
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
        if effect.mix and self.per is not None:
            trace = partial(self._trace, moved.key, self.per, None, moved.expected)
        else:
            trace = partial(self._trace, moved.key, self.values, self.per, effect.expected)
        return Suspicion(
            name + f" ({self.per_name})" * effect.mix, {"slice": named, "share": share},
            effect.observed, effect.expected, self._since(trace(), moved), np.sqrt(moved.gain),
            reason, trace,
        )  # fmt: skip

    def _since(self, trace: Trace, moved: Moved) -> float:
        late = trace.times >= self.episode.start - LATE_START * self.episode.dated
        expected = trace.band[:, -1].mean()
        beyond = (trace.values[late] - expected) * np.sign(moved.observed - moved.expected)
        inside = trace.times[late] >= self._edges[self._points_before]
        if not (bar := np.nanmean(np.append(beyond[inside], 0)) / 2) > 0:
            return self.episode.start
        last = int(np.nancumsum(np.where(inside, beyond - bar, 0)).argmax())
        return float(trace.times[late][onset(beyond[: max(last, inside.argmax()) + 1], bar)])

    @cached_property
    def _width(self) -> float:
        """The time that one point of a trace covers."""
        stretches = self._cube.stretches
        length = stretches.ends[-1] - stretches.starts[-1]
        if stretches.regular:
            return stretches.step * np.ceil(length / stretches.step / _POINTS_IN_EPISODE)
        rows = int((self._cube.stretch_of_row == len(stretches.starts) - 1).sum())
        return length / np.clip(rows // _ROWS_IN_A_POINT, 1, _POINTS_IN_EPISODE)

    @cached_property
    def _points_before(self) -> int:
        start, end = self._cube.stretches.starts[-1], self._cube.stretches.ends[-1]
        known = start - np.nanmin(self.episode.times) + self._cube.stretches.step / 2
        return int(
            min(
                max(3 * (end - start) / self._width, _FEWEST_POINTS_BEFORE),
                known / self._width + 1e-6,
            )
        )

    @cached_property
    def _edges(self) -> Floats:
        start, end = self._cube.stretches.starts[-1], self._cube.stretches.ends[-1]
        after = max(1, int((end - start) / self._width + 1e-6))
        return start + self._width * np.arange(-self._points_before, after + 1)

    @cached_property
    def _shown(self) -> tuple[Ints, Ints]:
        """The rows that traces cover, and the point of each."""
        times, edges = self.episode.times, self._edges
        rows = np.flatnonzero((times >= edges[0]) & (times < edges[-1]))
        return rows, ((times[rows] - edges[0]) / self._width).astype(np.intp).clip(
            max=len(edges) - 2
        )

    def _trace(self, key: Key, values: Floats, per: Floats | None, expected: float) -> Trace:
        """`expected` is the slice's ratio or, for a sum, its total in the whole episode."""
        (rows, points), count = self._shown, len(self._edges) - 1
        stretches, gaps = self._cube.stretches, np.bincount(points, minlength=count) == 0
        for at, code in key:
            inside = self.dimensions[at].codes[rows] == code
            rows, points = rows[inside], points[inside]
        totals = np.bincount(points, values[rows], count).astype(float)
        if per is None:
            expected *= self._width / stretches.lengths[-1]
        else:
            below = np.bincount(points, per[rows], count)
            totals = np.divide(totals, below, out=np.full(count, np.nan), where=below > 0)
        totals[gaps & stretches.regular] = np.nan
        steps = np.abs(np.diff(totals[: self._points_before]))
        spread = np.nanmedian(steps) if (~np.isnan(steps)).any() else 0.0
        band = np.full((2, count), np.nan)
        band[:, self._points_before :] = expected + 3 * spread * np.array([[-1], [1]])
        return Trace(self._edges[:-1] + stretches.regular * stretches.step / 2, totals, band)
