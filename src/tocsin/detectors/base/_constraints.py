"""What the user has said about each feature, as arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.registry import part


@part("constraints")
@dataclass(frozen=True)
class Constraints:
    """Each array has an entry for each feature.

    Attributes:
        owners: The position of the feature's column. A category may have several features.
        direction: 1 or −1 if only departures up or down may alarm, and otherwise 0.
        tolerance: A smaller departure never alarms. Where it is `relative`, it is a share of the
            expected value, so use `tolerated`.
        context: It shapes what is expected of the others, and never alarms.
        counter: It is a running total, to be judged by its rate.
        low, high: Outside these a row always alarms. The model sees to that, not its detector.
        incident_rate: False incidents allowed for each row, if that replaces the false-alarm rate.
        kinds: "number", a category's "level" then each "indicator", "entity", "hour" or "weekday".
            Empty if all are numbers.
    """

    owners: Ints
    direction: Ints
    tolerance: Floats
    context: Bools
    counter: Bools
    low: Floats
    high: Floats
    incident_rate: float | None = None
    kinds: tuple[str, ...] = ()
    relative: Bools | None = None

    def __post_init__(self) -> None:
        parts = self.direction, self.tolerance, self.context, self.counter, self.low, self.high
        if {part.shape for part in parts} != {self.owners.shape}:
            raise ValueError("the constraints differ in shape")

    @classmethod
    def none(cls, width: int) -> Self:
        no, far = np.zeros(width, dtype=bool), np.full(width, np.inf)
        return cls(np.arange(width), np.zeros(width, np.int64), np.zeros(width), no, no, -far, far)

    @property
    def excuses_any(self) -> bool:
        return bool(self.direction.any() or self.tolerance.any() or self.context.any())

    def tolerated(self, expected: Floats, features: int | slice = slice(None)) -> Floats:
        """How far readings may be from `expected`, in the units of their `features`."""
        amounts = self.tolerance[features]
        if self.relative is None:
            return amounts
        return np.where(self.relative[features], amounts * np.abs(np.nan_to_num(expected)), amounts)

    def excuses(self, feature: int, departure: float, expected: float) -> bool:
        """Whether the user has said that this departure from the expected value is no alarm."""
        wrong_way = departure * self.direction[feature] < 0
        small = abs(departure) < self.tolerated(np.array(expected), feature)
        return bool(self.context[feature] or wrong_way or small)
