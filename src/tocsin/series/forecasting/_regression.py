"""Regressions that make do with the terms that are known."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import forward_select, nested_predict, nested_products
from tocsin.registry import part

# In deviations of the sensor. Nothing is known more finely, so that rounding is never news.
FINEST = 1e-3
PARTNERS = 8  # The most sensors that one is predicted from.
_RIDGE = 1e-9
_ROWS_PER_TERM = 5


@part("ladder")
@dataclass(frozen=True)
class NestedRegression:
    """For each target, an ordered list of terms and a least-squares fit on every prefix of it.

    Term k of target j is column `columns[j, k]` of the inputs, `lags[j, k]` rows back. A row uses
    the terms before its first missing one, with that fit's own spread, so neither a gap nor the
    start of a series has to be filled in. `weights[j]` has the fits one after another, from the
    shortest, and each starts with its intercept.
    """

    columns: Ints
    lags: Ints
    lengths: Ints
    weights: Floats
    spreads: Floats

    def __post_init__(self) -> None:
        width, most = self.columns.shape
        shapes = (self.lags.shape, self.lengths.shape, self.weights.shape, self.spreads.shape)
        if shapes != ((width, most), (width,), (width, math.comb(most + 2, 2)), (width, most + 1)):
            raise ValueError("the parts of a regression differ in shape")
        if (self.lengths > most).any() or (self.lags < 0).any() or (self.columns < 0).any():
            raise ValueError("a regression has a term that cannot exist")

    @classmethod
    def learn(
        cls, targets: Floats, inputs: Floats, steps: Ints, columns: Ints, lags: Ints, least: int = 0
    ) -> Self:
        """Fit on `steps`. A negative column ends a target's list.

        Past the `least` terms, each list is cut where the BIC (Schwarz 1978) is lowest.
        """
        offered = np.cumprod(columns >= 0, axis=1).sum(axis=1)
        columns, lags = np.maximum(columns, 0), np.ascontiguousarray(lags)
        products = nested_products(targets, inputs, steps, columns, lags, offered)
        products = np.cumsum(products[:, ::-1], axis=1)[:, ::-1]
        counts = products[:, :, 1, 1]
        width, sizes = counts.shape
        weights, spreads = [], np.empty((width, sizes))
        for known in range(sizes):
            fitted = products[:, known, : known + 2, : known + 2]
            fit, spreads[:, known] = _least_squares(fitted)
            weights.append(fit)

        terms = np.arange(sizes)
        rows = np.maximum(counts, 2)
        criterion = 2 * np.log(spreads) + terms * (np.log(rows) - 2) / rows
        criterion[:, :least] = 1e9 - terms[:least]
        criterion[(counts < _ROWS_PER_TERM * (terms + 1)) & (terms > 0)] = np.inf
        return cls(columns, lags, criterion.argmin(axis=1), np.hstack(weights), spreads)

    @property
    def in_use(self) -> Bools:
        """Which of `columns` are terms, and not padding."""
        return np.arange(self.columns.shape[1]) < self.lengths[:, None]

    @cached_property
    def full_spread(self) -> Floats:
        """Each target's spread when all its terms are known."""
        return self.spreads[np.arange(len(self.lengths)), self.lengths]

    def error_bound(self, doubt: Floats, first: int = 0) -> Floats:
        """From row `first` on, how far a prediction may be off if each input is off by `doubt`."""
        sizes = np.abs(self.weights)
        sizes[:, np.cumsum(np.arange(self.spreads.shape[1]))] = 0.0
        return replace(self, weights=sizes).predict(doubt, first)[0]

    def predict(self, inputs: Floats, first: int = 0) -> tuple[Floats, Floats]:
        """Expected values and spreads for the rows from `first` on."""
        if self.columns.max(initial=0) >= inputs.shape[1]:
            raise ValueError("a regression reads a column that does not exist")
        return nested_predict(
            inputs, first, self.columns, self.lags, self.lengths, self.weights, self.spreads
        )


def choose_partners(candidates: Floats, width: int, most: int) -> Ints:
    """For each of the first `width` columns, up to `most` columns that explain it, then −1.

    A term must gain more than the best of as many unrelated columns would:
    the risk inflation criterion (Foster and George 1994), on top of the BIC.
    """
    known = np.isfinite(candidates)
    filled = np.where(known, candidates, 0.0)
    centred = (filled - filled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    rows = max(len(candidates), 2)
    price = np.log(rows) + 2 * np.log(candidates.shape[1])
    return forward_select(centred.T @ centred, width, most, -np.expm1(-price / rows))


def _least_squares(products: Floats) -> tuple[Floats, Floats]:
    """Weights, and the spread of the error on new rows (Akaike's final prediction error, 1970)."""
    count, size = products[:, 1, 1], products.shape[1] - 1
    ridge = _RIDGE * (count + 1)[:, None, None] * np.eye(size)
    weights = np.linalg.solve(products[:, 1:, 1:] + ridge, products[:, 1:, :1])[:, :, 0]
    left = np.maximum(products[:, 0, 0] - (weights * products[:, 1:, 0]).sum(axis=1), 0.0)
    variance = left / np.maximum(count - size, 1) * (1 + size / np.maximum(count, 1))
    return weights.astype(float), np.where(count > size, np.sqrt(variance + FINEST**2), 1.0)
