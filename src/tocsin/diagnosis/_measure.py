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
# A leaf's ratio starts from that of the whole, with the weight of this many events.
_PRIOR_EVENTS = 5.0
# Fewer stretches than this cannot tell a noisy slice from one that has failed several times.
_FEW_STRETCHES = 12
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
    prior: float

    @classmethod
    def of(cls, cube: Cube, values: Floats, per: Floats | None = None) -> Self:
        observed, sizes = cube.totals(values), np.abs(values[cube.rows])
        absolute = cube.totals(np.abs(values)) if values.min() < 0 else observed
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        if per is None:
            return cls(cube, observed, absolute, None, sizes.mean(), 0.0)
        per_row = per[cube.rows]
        event = max(per_row[per_row > 0].min(), sizes.min() * per_row.sum() / sizes.sum())
        return cls(cube, observed, absolute, cube.totals(per), sizes.mean(), _PRIOR_EVENTS * event)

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
        factor, noise, _ = _usual(observed, model)
        seen, due = observed[0, -1], factor[0] * model[0, -1]
        spread = np.sqrt(noise[0] * self._widening * max(due, self._least)) + 1e-9 * due
        bar = stdtrit(len(self._lengths), 1 - _FALSE / 2) * spread
        return (seen - lift[0, -1]) / per, (due - lift[0, -1]) / per, bar / per

    def shifts(self, slices: Sequence[Ints], among: Ints) -> Shifts:
        """Judge slices, given as their leaves, against their past and the rest of `among`."""
        observed, model, lift = self._totals([*slices, among])
        rest, rest_model = ((one[-1] - one[:-1]).clip(0) for one in (observed, model))
        rest_model[rest_model < 1e-9 * model[-1]] = 0
        observed, model, lift = observed[:-1], model[:-1], lift[:-1, -1]
        rest_model *= _usual(rest, rest_model)[0][:, None]
        tide = np.divide(rest, rest_model, out=np.ones_like(rest), where=rest_model > 0)
        # A slice is steadier either on its own, or as a share of the rest.
        alone, along = _usual(observed, model), _usual(observed, model * tide)
        factor, noise = (np.where(along[1] < alone[1], along[at], alone[at]) for at in (0, 1))
        seen, due = observed[:, -1].clip(0), factor * model[:, -1]
        rest, rest_due = rest[:, -1], rest_model[:, -1]
        contrast = self.contrast(seen, due, seen + rest, due + rest_due)

        # As far as the rest rose or fell as it often does, that was to be expected here too.
        common = (rest + self._least) / (rest_due + self._least)
        low, high = np.quantile(tide[:, :-1], [0.1, 0.9], axis=1)
        usual_tide = common.clip(np.minimum(low, 1), np.maximum(high, 1))
        own = (seen + self._least) / (due + self._least)
        # Of the two sides of a divide, the one that moved further is the cause.
        further = (np.abs(np.log(own)) >= np.abs(np.log(common))) & (rest + rest_due > 0)

        floor = 1e-9 * self.unit
        typical = float(np.median(noise[noise > floor])) if (noise > floor).any() else floor
        # Small slices are many, so each gets a small share of the chance of a false find.
        share = (seen + due + floor) / (seen + due + rest + rest_due + floor) / self.cube.sets
        bar = stdtrit(len(self._lengths) + _POOLED, _FALSE / 2 * share) ** 2 * self._widening
        sure = further & (contrast > bar * np.maximum(noise, typical))
        ratios = np.divide(observed, model, out=np.full_like(model, np.nan), where=model > 0)
        highest, lowest = (side.reduce(ratios[:, :-1], axis=1) for side in (np.fmax, np.fmin))
        record = (ratios[:, -1] > highest) | (ratios[:, -1] < lowest)
        likely = further & record & (contrast > 2 * bar * typical)
        likely &= len(self._lengths) <= _FEW_STRETCHES
        if self.exposure is None:  # Volumes rise and fall together. Ratios seldom do.
            gain, due = contrast, due * usual_tide
        else:
            gain, common = _deviance(seen, self._at_least(due, seen)), np.ones(len(due))
        return Shifts(seen - lift, due - lift, gain / typical, common, sure, sure | likely, typical)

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

    @property
    def _least(self) -> float:
        """What may be due in a slice that the reference never saw."""
        return self.unit * (self._widening - 1) / 2

    def _at_least(self, due: Floats, seen: Floats) -> Floats:
        return np.maximum(due, np.minimum(self._least, seen)) + _TINY

    @cached_property
    def rates(self) -> tuple[Floats, Floats]:
        """Each leaf's usual value for a unit of exposure: as it is, and lifted."""
        exposed = self._lengths if self.exposure is None else self.exposure.sum(axis=0)
        quiet = np.append(_usual(self.absolute.sum(axis=0)[None], exposed[None])[2][0], 0.0)
        seen = self._lengths @ quiet if self.exposure is None else self.exposure @ quiet
        rates, lifted = (
            (sums + self.prior * sums.sum() / (exposed @ quiet + _TINY)) / (seen + self.prior)
            for sums in (self.observed @ quiet, self.absolute @ quiet)
        )
        return rates, lifted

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
        lift = 0 * model if self.absolute is self.observed else model - modelled(rates)
        return (members(np.ones(len(leaves))) @ self.observed).toarray() + lift, model, lift


def _usual(observed: Floats, model: Floats) -> tuple[Floats, Floats, Bools]:
    """Each row's ratio to its model in the reference, and its variance for a unit of size.

    Stretches far from the median are left out of both. The last result has those that were kept.
    """
    observed, model = observed[:, :-1], model[:, :-1]
    ratios = np.divide(observed, model, out=np.full_like(model, np.nan), where=model > 0)
    errors = np.abs(ratios - quantile(ratios.T, 0.5)[:, None]) * np.sqrt(model)
    spread = 1.5 * quantile(errors.T, 0.5)[:, None]
    # Rare events leave most stretches empty, and none of the others is a fault.
    rare = quantile(observed.T, 0.5)[:, None] == 0
    kept = (model > 0) & ((errors <= _OUTLYING * spread) | rare)
    total = (model * kept).sum(axis=1)
    factor = np.divide((observed * kept).sum(axis=1), total, np.ones(len(total)), where=total > 0)
    squares = np.where(kept, (ratios - factor[:, None]) ** 2 * model, 0).sum(axis=1)
    return factor.clip(0), squares / (kept.sum(axis=1) - 1).clip(1) / factor.clip(0.1), kept


def _deviance(observed: Floats, expected: Floats) -> Floats:
    """Poisson's: twice the log-likelihood ratio."""
    return 2 * (xlogy(observed, observed / expected) - observed + expected)
