"""Standardisation, which makes a score independent of units and offsets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.kernels import column_moments, standardise
from tocsin.registry import part

SCALINGS = ("standard", "range", "soft")
_LEAST_JUMP = 10.0
_DEVIATIONS_IN_RANGE = 6
_ROWS_FOR_MEDIAN = 50_000


@part("scaling")
@dataclass(frozen=True)
class Scaling:
    """Each column's centre and spread.

    A constant column has no spread, hence no unit to measure a change in. Any change counts as
    `jump` deviations: √n, which is what it would have measured as one of the n training rows.
    """

    centre: Floats
    spread: Floats
    jump: float
    soft: bool = False

    def __post_init__(self) -> None:
        if self.centre.ndim != 1 or self.centre.shape != self.spread.shape:
            raise ValueError("a scaling needs one centre and one spread per column")

    @classmethod
    def learn(cls, values: Floats) -> Self:
        """Mean and population deviation of each column, ignoring NaN."""
        centre, spread = column_moments(np.ascontiguousarray(values))
        return cls(centre, spread, max(_LEAST_JUMP, float(np.sqrt(len(values)))))

    def as_kind(self, kind: str, values: Floats) -> Self:
        """This standard scaling of `values`, turned into the kind "range" or "soft"."""
        if kind == "range":
            # Halves, since the range of finite values can overflow.
            half = np.fmax.reduce(values) / 2 - np.fmin.reduce(values) / 2
            spread = np.where(self.constant, 0, np.nan_to_num(half) / (_DEVIATIONS_IN_RANGE / 2))
            return replace(self, spread=spread)
        deviations = self.apply(values[:: -(-len(values) // _ROWS_FOR_MEDIAN)])
        median = np.median(deviations, axis=0)
        typical = np.abs(deviations - median).mean(axis=0)
        spread = self.spread * np.where(typical > 0, typical, 1)
        return replace(self, centre=self.undo(median), spread=spread, soft=True)

    @property
    def constant(self) -> Bools:
        return self.spread == 0

    def apply(self, values: Floats, missing: float = 0.0) -> Floats:
        """Deviations from the centre, capped at ±1e15, with `missing` in place of NaN."""
        if values.shape[1] != len(self.centre):
            raise ValueError(f"expected {len(self.centre)} columns, got {values.shape[1]}")
        values = np.ascontiguousarray(values).view()
        values.flags.writeable = False  # One compiled signature serves read-only input too.
        deviations = standardise(values, self.centre, self.spread, self.jump, missing)
        return np.arcsinh(deviations, out=deviations) if self.soft else deviations

    def undo(self, deviations: Floats) -> Floats:
        return self.centre + (np.sinh(deviations) if self.soft else deviations) * self.spread
