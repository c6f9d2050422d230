"""One-step forecasts of standardised sensors: from their own past, then from each other."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import seasonal_medians
from tocsin.registry import part
from tocsin.series.base import CYCLES, tail_spread, widening
from tocsin.series.forecasting._regression import PARTNERS, NestedRegression, choose_partners

DEFAULT_ORDER = 8
# A forecast error of so many spreads may be a spike.
_SPIKE = 5.0


class Expectation(NamedTuple):
    """What each sensor should read at each step, and how closely. NaN where nothing is known."""

    value: Floats
    spread: Floats

    def errors(self, levels: Floats) -> Floats:
        """In spreads, for as many of the last rows as there are expectations."""
        return (levels[len(levels) - len(self.value) :] - self.value) / self.spread


@part("forecaster")
@dataclass(frozen=True)
class Forecaster:
    """A vector autoregression in two sparse stages.

    `own` predicts each sensor's change from its last changes, from those at the same phase of
    earlier cycles and, if it `reverts`, from its level. `cross` then corrects that by the errors of
    a few partners, now and one row back. `unseasoned` widens the spread until a cycle has passed.

    A forecast that lacks some of its terms errs in another way than its partners' do. So it
    neither corrects another nor is corrected.
    """

    own: NestedRegression
    cross: NestedRegression
    order: int
    period: int | None
    unseasoned: Floats

    def __post_init__(self) -> None:
        if self.order < 0 or (self.period is not None and self.period < 1):
            raise ValueError("a forecaster needs a positive order and period")

    @classmethod
    def learn(
        cls, levels: Floats, steps: Ints, order: int | None, period: int | None, reverts: Bools
    ) -> Self:
        """Learn from `steps`. With no `order`, each sensor takes the one that suits it."""
        width = levels.shape[1]
        lags = DEFAULT_ORDER if order is None else order
        inputs, _ = _inputs(levels, levels, period)
        inputs[:, :width] *= reverts
        # Pairs of a block of `_inputs` and a lag.
        terms = [(0, 1), *((1, lag) for lag in range(1, lags + 1))]
        terms += [(2, lag) for lag in range(lags + 1)] if period else []
        blocks, term_lags = np.array(terms).T
        own = NestedRegression.learn(
            np.ascontiguousarray(inputs[:, width : 2 * width]),
            inputs,
            steps,
            np.arange(width)[:, None] + width * blocks,
            np.tile(term_lags, (width, 1)),
            least=1 if order is None else 1 + order,
        )
        alone = cls(own, own, lags, period, np.ones(width))
        errors = _comparable_errors(levels, *alone._from_own_past(levels, 0))
        if period:
            without = replace(alone, own=replace(own, lengths=np.minimum(own.lengths, lags + 1)))
            blind = without._from_own_past(levels, 0)[0].errors(levels)
            factor = tail_spread(blind[steps]) / np.maximum(tail_spread(errors[steps]), 1.0)
            alone = replace(alone, unseasoned=np.maximum(factor, 1.0))
        candidates = np.hstack([errors, delayed(errors)])[steps]
        chosen = choose_partners(candidates, width, PARTNERS)
        columns = np.where(chosen < 0, -1, chosen % width)
        cross = NestedRegression.learn(
            errors, errors, steps, columns, (chosen >= width).astype(np.int64)
        )
        # Errors of an exact series are far below their own spread, which must not shrink for that.
        shares = cross.spreads / np.minimum(cross.spreads[:, :1], 1.0)
        return replace(alone, cross=replace(cross, spreads=shares))

    @property
    def history(self) -> int:
        return history_of(self.order, self.period)

    def partners(self) -> Ints:
        """For each sensor, those whose errors come with its own, best first, then −1."""
        cross = self.cross
        used = cross.in_use & (cross.lags == 0)
        order = np.argsort(~used, axis=1, kind="stable")
        return np.take_along_axis(np.where(used, cross.columns, -1), order, axis=1)

    def expect(
        self, levels: Floats, first: int, past: Floats | None = None
    ) -> tuple[Expectation, Expectation]:
        """For the rows from `first` on: given a sensor's own past, and given the others too.

        `past` takes the place of the levels as the last readings that a forecast starts from.
        """
        start = max(0, first - 1)
        alone, whole = self._from_own_past(levels, start, past)
        errors = _comparable_errors(levels, alone, whole)
        shift, share = self.cross.predict(errors, first - start)
        whole = whole[first - start :]
        shift, share = np.where(whole, shift, 0.0), np.where(whole, share, 1.0)
        value, spread = alone.value[first - start :], alone.spread[first - start :]
        return Expectation(value, spread), Expectation(value + shift * spread, spread * share)

    def expect_despite_spikes(self, levels: Floats, first: int) -> tuple[Expectation, Expectation]:
        """As `expect`, but a lone spike gives way to its own forecast once the next row is back.

        Such a forecast reads `spike_reach` more rows.
        """
        start = max(0, first - self.spike_reach)
        alone = self._from_own_past(levels, start)[0]
        errors = alone.errors(levels)
        rows, sensors = np.nonzero(np.abs(errors[1:-1]) > _SPIKE)
        if len(rows):
            before, spike, after = (errors[rows + k, sensors] for k in range(3))
            # After a step, the next forecast is good. After a spike, it errs the other way.
            lone = (after / spike < -0.5) & ~(np.abs(before / spike) > 0.5)
            rows, sensors = rows[lone] + 1, sensors[lone]
        if not len(rows):
            return self.expect(levels, first)
        past = levels.copy()
        past[start + rows, sensors] = alone.value[rows, sensors]
        return self.expect(levels, first, past)

    @property
    def spike_reach(self) -> int:
        return self.order + 4

    def _from_own_past(
        self, levels: Floats, first: int, past: Floats | None = None
    ) -> tuple[Expectation, Bools]:
        """Also returns whether each forecast had all its terms."""
        start = max(0, first - self.order - 2)
        recent = (levels if past is None else past)[start:]
        inputs, cycles = _inputs(levels, recent, self.period)
        change, spread = self.own.predict(inputs, first - start)
        whole = spread == self.own.full_spread
        if cycles is not None:
            cycles = cycles[first - start :]
            seasonal = self.own.lengths > self.order + 1
            factor = np.where(cycles > 0, widening(cycles), self.unseasoned)
            spread *= np.where(seasonal, factor, 1.0)
        return Expectation(delayed(recent)[first - start :] + change, spread), whole


def history_of(order: int | None, period: int | None) -> int:
    """How many earlier rows a forecast reads."""
    return (DEFAULT_ORDER if order is None else order) + 2 + CYCLES * (period or 0)


def _comparable_errors(levels: Floats, alone: Expectation, whole: Bools) -> Floats:
    return np.where(whole, alone.errors(levels), np.nan)


def _inputs(levels: Floats, recent: Floats, period: int | None) -> tuple[Floats, Ints | None]:
    """Side by side: the `recent` levels, their changes, and the changes in earlier cycles."""
    blocks, cycles = [recent, recent - delayed(recent)], None
    if period:
        medians, cycles = seasonal_medians(levels, len(levels) - len(recent), period, CYCLES)
        blocks.append(medians - delayed(medians))
    return np.hstack(blocks), cycles


def delayed(values: Floats) -> Floats:
    """Each row's predecessor."""
    before = np.empty_like(values)
    before[:1], before[1:] = np.nan, values[:-1]
    return before
