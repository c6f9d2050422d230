"""The scale on which hindsight reads one sensor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats
from tocsin.series.hindsight._robust import quantile

_FARTHEST = 1e12


@dataclass(frozen=True)
class Scale:
    """Turns amounts into levels, about their median and in units of a robust spread.

    A sensor with a `knee` is skewed, and is read as asinh(x / knee), so that a fall to zero is
    heard. Above `turn` the scale runs straight on, or a large spike would rank with mere wobbles.
    """

    centre: float
    unit: float
    knee: float = 0.0
    turn: float = 0.0

    @classmethod
    def learn(cls, amounts: Floats, knee: float) -> Self:
        readings = amounts[np.isfinite(amounts)]
        if not len(readings):
            return cls(0.0, 1.0)
        centre = quantile(readings, 0.5)
        sizes = np.abs(readings / 2 - centre / 2)
        unit = quantile(sizes, 0.9) * 1.2 or float(sizes.max())
        # Differences in the last bits of a constant are rounding, not readings.
        return cls(centre, max(unit, 1e-9 * abs(centre)) or 1.0, knee, quantile(readings, 0.9))

    def levels(self, amounts: Floats) -> Floats:
        with np.errstate(over="ignore"):
            if not self.knee:
                return ((amounts - self.centre) / self.unit).clip(-_FARTHEST, _FARTHEST)
            bent = np.arcsinh(np.minimum(amounts, self.turn) / self.knee)
            bent += np.maximum(amounts - self.turn, 0.0) / np.hypot(self.knee, self.turn)
            levels = (bent - np.arcsinh(self.centre / self.knee)) * self._gain
        return levels.clip(-_FARTHEST, _FARTHEST)

    def amounts(self, levels: Floats) -> Floats:
        with np.errstate(over="ignore"):
            if not self.knee:
                return self.centre + self.unit * levels
            bent = np.arcsinh(self.centre / self.knee) + levels / self._gain
            turn = np.arcsinh(self.turn / self.knee)
            beyond = np.maximum(bent - turn, 0.0) * np.hypot(self.knee, self.turn)
            return self.knee * np.sinh(np.minimum(bent, turn)) + beyond

    @property
    def _gain(self) -> float:
        """The factor that makes a level one `unit` at the median."""
        return float(np.hypot(self.knee, self.centre)) / self.unit
