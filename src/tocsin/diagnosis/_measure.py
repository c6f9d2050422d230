"""What a sum or a ratio should have been in a slice, and how surely it was not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit, xlogy

from tocsin._types import Bools, Floats, Ints
from tocsin.diagnosis._cube import Cube
from tocsin.diagnosis._outlook import quantile

# Roughly the chance that noise alone makes some slice stand out.
_FALSE = 0.01
# The degrees of freedom that a slice's noise gains from that of the others.
_POOLED = 8
# A stretch that is this many spreads from the median is taken for an earlier fault.
_OUTLYING = 3.5
# A leaf's ratio starts from what its levels suggest, with the weight of this many events.
_PRIOR_EVENTS = 5.0
# Fewer stretches than this cannot tell a noisy slice from one that has failed several times.
_FEW_STRETCHES = 12
# A slice that is this many times its quiet level is at fault, however often it was before.
_SWING = 3.0
_TINY = 1e-100


class Shifts(NamedTuple):
    """For each of some slices, its totals in the episode.

    `gain` is the deviance that naming it explains, in units of the usual noise. `common` is the
    factor that it shares with the rest. One that is not `sure` may yet be `likely`.
    """

    observed: Floats
    expected: Floats
    gain: Floats
    common: Floats
    sure: Bools
    likely: Bools
    noise: float


@dataclass(frozen=True)
class Measure:
    """By leaf and stretch: what was `observed`, and the `exposure` that it is a ratio to.

    A sum has no exposure but the stretches' lengths. Noise grows with the `absolute` values, so a
    measure that can be negative is lifted until its usual level is theirs. `unit` is a row's
    typical value, and `prior` the exposure of a few events.
    """

    cube: Cube
    observed: csr_array
    absolute: csr_array
    exposure: csr_array | None
    unit: float
    least_noise: float
    prior: float

    @classmethod
    def of(cls, cube: Cube, values: Floats, per: Floats | None = None) -> Self:
        observed, sizes = cube.totals(values), np.abs(values[cube.rows])
        absolute = cube.totals(np.abs(values)) if values.min() < 0 else observed
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        # A reference of zeros shows no noise, yet one event more is no finding.
        unit, blank = sizes.mean(), not absolute.sum(axis=0)[:-1].any()
        least_noise = sizes.min() if blank else 1e-6 * unit
        if per is None:
            return cls(cube, observed, absolute, None, unit, least_noise, 0.0)
        per_row = per[cube.rows]
        event = max(per_row[per_row > 0].min(), sizes.min() * per_row.sum() / sizes.sum())
        return cls(
            cube, observed, absolute, cube.totals(per), unit, least_noise, _PRIOR_EVENTS * event
        )

    @cached_property
    def episode(self) -> tuple[Floats, Floats]:
        """Each leaf's lifted total in the episode, as observed and as its own past suggests."""
        last = np.eye(len(self._lengths))[-1]
        exposure = self._lengths[-1] if self.exposure is None else self.exposure @ last
        rates, lifted = self.rates
        return self.observed @ last + (lifted - rates) * exposure, lifted * exposure

    def whole(self) -> tuple[float, float, float]:
        """The sum or ratio as observed and as expected, and by how much noise may part them."""
        observed, model, lift = self._totals([np.arange(self.cube.leaves)])
        per = 1.0
        if self.exposure is not None:  # The whole's own ratio, which the mix moves too.
            exposed = self.exposure.sum(axis=0)[None]
            model, lift = (
                exposed * one[0, :-1].sum() / exposed[0, :-1].sum() for one in (model, lift)
            )
            observed, per = self.observed.sum(axis=0) + lift, exposed[0, -1]
        # With no other slice to lend it noise, only a gross fault is left out.
        factor, noise, _ = _usual(observed, model, 3 * _OUTLYING)
        seen, due = observed[0, -1], factor[0] * model[0, -1]
        spread = np.sqrt(noise[0] * self._widening * max(due, self._least)) + 1e-9 * due
        bar = stdtrit(len(self._lengths), 1 - _FALSE / 2) * spread
        return (seen - lift[0, -1]) / per, (due - lift[0, -1]) / per, bar / per

    def shifts(self, slices: Sequence[Ints], among: Ints) -> Shifts:
        """Judge slices, given as their leaves, against their past and the rest of `among`."""
        observed, model, lift = self._totals([*slices, among])
        rest, rest_model = ((one[-1] - one[:-1]).clip(0) for one in (observed, model))
        rest_model[rest_model < 1e-9 * model[-1]] = 0
        has_rest = rest[:, -1] + rest_model[:, -1] > 1e-9 * model[-1, -1]
        observed, model, lift = observed[:-1], model[:-1], lift[:-1, -1]
        rest_model *= _usual(rest, rest_model)[0][:, None]
        trend = np.divide(rest, rest_model, out=np.ones_like(rest), where=rest_model > 0)
        # A slice is steadier either on its own, or as a share of the rest.
        alone, along = _usual(observed, model), _usual(observed, model * trend)
        factor, noise = (np.where(along[1] < alone[1], along[at], alone[at]) for at in (0, 1))
        seen, due = observed[:, -1].clip(0), factor * model[:, -1]
        rest, rest_due = rest[:, -1], rest_model[:, -1]
        common = (rest + self._least) / (rest_due + self._least)
        moved, rest_moved = np.abs(np.log([(seen + self._least) / (due + self._least), common]))
        share = (seen + due + _TINY) / (seen + due + rest + rest_due + _TINY)

        gain = evidence = self.contrast(seen, due, seen + rest, due + rest_due)
        evidence = evidence / common.clip(1)  # Where all has risen, so may the noise.
        if self.exposure is None:
            # Volumes rise and fall together, and as far as they often do, that was to be expected.
            low, high = np.quantile(trend[:, :-1], [0.1, 0.9], axis=1)
            due = due * common.clip(np.minimum(low, 1), np.maximum(high, 1))
        else:
            # Ratios seldom do, and the rest may have too few events for a contrast.
            gain, common = _deviance(seen, self._at_least(due, seen)), np.ones(len(due))
            evidence = np.maximum(evidence, gain * (moved > 2 * rest_moved))
        # Of the two sides of a divide, the one that moved further is the cause.
        evidence = evidence * (has_rest & (moved >= rest_moved))

        measured = noise[noise > self.least_noise]
        typical = float(np.median(measured)) if len(measured) else self.least_noise
        # Small slices are many, so each gets a small share of the chance of a false find.
        chance = _FALSE / 2 * share / self.cube.sets
        bar = stdtrit(len(self._lengths) + _POOLED, chance) ** 2 * self._widening
        sure = evidence > bar * np.maximum(noise, typical)
        likely = sure | (evidence > 2 * bar * typical) & _beyond_its_swings(observed, model)
        return Shifts(seen - lift, due - lift, gain / typical, common, sure, likely, typical)

    def contrast(
        self, seen: Floats, due: Floats, all_seen: Floats | float, all_due: Floats | float
    ) -> Floats:
        """How much better a factor for the slice and one for the rest fit than one for all."""
        seen, rest = seen.clip(0), (all_seen - seen).clip(0)
        inside, outside = self._at_least(due, seen), self._at_least(all_due - due, rest)
        common = (seen + rest) / (inside + outside) + _TINY
        return _deviance(seen, common * inside) + _deviance(rest, common * outside)

    @property
    def _lengths(self) -> Floats:
        return self.cube.stretches.lengths

    @property
    def _widening(self) -> float:
        """The expected total is an estimate too, which adds to the variance."""
        return 1 + self._lengths[-1] / self._lengths[:-1].sum()

    @cached_property
    def _least(self) -> float:
        """What may be due in a slice that the reference never saw."""
        return min(self.unit * (self._widening - 1) / 2, self.episode[1].mean()) + _TINY

    def _at_least(self, due: Floats, seen: Floats) -> Floats:
        return np.maximum(due, np.minimum(self._least, seen)) + _TINY

    @cached_property
    def rates(self) -> tuple[Floats, Floats]:
        """Each leaf's usual value for a unit of exposure: as it is, and lifted."""
        exposed = self._lengths if self.exposure is None else self.exposure.sum(axis=0)
        quiet = np.append(_usual(self.absolute.sum(axis=0)[None], exposed[None])[2][0], 0.0)
        seen = self._lengths @ quiet if self.exposure is None else self.exposure @ quiet
        prior = self.prior and self.prior * self._main_effects(self.absolute @ quiet, seen)
        rates, lifted = (
            (sums + prior * sums.sum() / (exposed @ quiet + _TINY)) / (seen + self.prior)
            for sums in (self.observed @ quiet, self.absolute @ quiet)
        )
        if self.absolute.sum(axis=0) @ quiet >= self.unit:
            return rates, lifted
        # Errors may be zero throughout the reference. Then half of one is spread over all leaves.
        leaves = self.cube.leaves if self.exposure is None else 1
        return rates, lifted + self.unit / 2 / leaves / (exposed @ quiet + _TINY)

    def _main_effects(self, sums: Floats, exposure: Floats) -> Floats:
        """Each leaf's ratio beside the whole's, as a product of one factor for each dimension."""
        whole, effects = sums.sum() / (exposure.sum() + _TINY) + _TINY, np.ones(len(sums))
        for dimension in self.cube.dimensions:
            seen, due = (
                np.bincount(dimension.codes, one) + self.prior
                for one in (sums / whole, exposure * effects)
            )
            effects *= (seen / due)[dimension.codes]
        return effects

    def _totals(self, slices: Sequence[Ints]) -> tuple[Floats, Floats, Floats]:
        """By slice and stretch: the lifted total, what its leaves' rates give, and the lift."""
        leaves, bounds = np.concatenate(slices), np.cumsum([0, *map(len, slices)])

        def members(weights: Floats) -> csr_array:
            return csr_array((weights, leaves, bounds), shape=(len(slices), self.cube.leaves))

        def modelled(rates: Floats) -> Floats:
            if self.exposure is None:
                return np.outer(members(rates[leaves]).sum(axis=1), self._lengths)
            return (members(rates[leaves]) @ self.exposure).toarray()

        rates, lifted = self.rates
        model = modelled(lifted)
        lift = 0 * model if np.array_equal(rates, lifted) else model - modelled(rates)
        return (members(np.ones(len(leaves))) @ self.observed).toarray() + lift, model, lift


def _usual(
    observed: Floats, model: Floats, outlying: float = _OUTLYING
) -> tuple[Floats, Floats, Bools]:
    """Each row's ratio to its model in the reference, and its variance for a unit of size.

    Stretches far from the median are left out of both. The last result has those that were kept.
    """
    observed, model = observed[:, :-1], model[:, :-1]
    ratios = np.divide(observed, model, out=np.full_like(model, np.nan), where=model > 0)
    errors = np.abs(ratios - quantile(ratios.T, 0.5)[:, None]) * np.sqrt(model)
    spread = 1.5 * quantile(errors.T, 0.5)[:, None]
    # Rare events leave most stretches empty, and none of the others is a fault.
    rare = quantile(observed.T, 0.5)[:, None] == 0
    kept = (model > 0) & ((errors <= outlying * spread) | rare)
    total = (model * kept).sum(axis=1)
    factor = np.divide((observed * kept).sum(axis=1), total, np.ones(len(total)), where=total > 0)
    squares = np.where(kept, (ratios - factor[:, None]) ** 2 * model, 0).sum(axis=1)
    return factor.clip(0), squares / (kept.sum(axis=1) - 1).clip(1) / factor.clip(0.1), kept


def _beyond_its_swings(observed: Floats, model: Floats) -> Bools:
    """After a short reference: whether a slice sets a record, or was on and off already."""
    if observed.shape[1] > _FEW_STRETCHES:
        return np.zeros(len(observed), dtype=bool)
    ratios = np.divide(observed, model, out=np.full_like(model, np.nan), where=model > 0).T
    lowest, low, high, highest = (quantile(ratios[:-1], share) for share in (0, 0.2, 0.8, 1))
    now = ratios[-1]
    return (now > np.minimum(highest, _SWING * low)) | (now < np.maximum(lowest, high / _SWING))


def _deviance(observed: Floats, expected: Floats) -> Floats:
    """Poisson's: twice the log-likelihood ratio."""
    return 2 * (xlogy(observed, observed / expected) - observed + expected)
