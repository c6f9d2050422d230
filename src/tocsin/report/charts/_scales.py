"""Vertical scales on which a few extreme values do not flatten all the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats
from tocsin.report.layout import Spec

# A value is wild if it lies this many times the width of the bulk beyond the bulk.
_WILD = 8
# The share of the values at each end that is not counted among the bulk.
_TAIL = 0.05


def usual_range(values: Floats) -> tuple[float, float]:
    """The lowest and the highest value that is not wild. NaN if there are no values."""
    if not len(known := values[np.isfinite(values)]):
        return np.nan, np.nan
    if len(distinct := np.unique(known)) < 3:
        return distinct[0], distinct[-1]
    low, lower_quartile, upper_quartile, high = np.quantile(
        known, [_TAIL, 0.25, 0.75, 1 - _TAIL], method="nearest"
    )
    # A code for "no reading", such as -9999, is wild unless it fills a quarter of the rows.
    trimmed = max(1, int(_TAIL * len(distinct)))
    low = min(max(low, distinct[trimmed]), lower_quartile)
    high = max(min(high, distinct[-1 - trimmed]), upper_quartile)
    reach = _WILD * (high - low or np.diff(distinct).min())
    usual = distinct[(low - reach <= distinct) & (distinct <= high + reach)]
    return usual[0], usual[-1]


@dataclass(frozen=True)
class ScoreScale:
    """Linear, or given a `unit` an asinh scale."""

    centre: float = 0.0
    unit: float = 0.0
    ends: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def for_scores(cls, scores: Floats, threshold: float | None) -> Self:
        known = scores[np.isfinite(scores)]
        if not len(known):
            return cls()
        low = float(np.quantile(known, 0.1))
        level = np.median(known) if threshold is None else threshold
        unit = abs(level - low)
        if not 0 < unit < (known.max() - level) / 5:
            return cls()
        return cls(min(low, level), unit / 2, (min(known.min(), level), known.max()))

    def __call__(self, scores: Floats) -> Floats:
        return np.arcsinh((scores - self.centre) / self.unit) if self.unit else scores

    def ticks(self) -> Spec:
        if not self.unit:
            return {"nticks": 5}
        low, high = self(np.array(self.ends))
        offsets = self.unit * np.sinh(np.linspace(low, high, 5))
        digits = -np.floor(np.log10(np.maximum(np.abs(offsets), self.unit))).astype(int)
        values = [round(self.centre + at, n) + 0.0 for at, n in zip(offsets, digits, strict=True)]
        return {"tickvals": self(np.array(values)), "ticktext": [f"{v:,.6g}" for v in values]}
