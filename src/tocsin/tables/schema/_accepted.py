"""Rows that a person reviewed and found right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tocsin._types import Floats
from tocsin.registry import part


@part("accepted_rows")
@dataclass(frozen=True)
class AcceptedRows:
    """`numbers` are by feature. `words` are by column, since new levels all encode alike."""

    numbers: dict[str, Floats]
    words: dict[str, list[str]]

    def __post_init__(self) -> None:
        if len({*map(len, self.numbers.values()), *map(len, self.words.values())}) != 1:
            raise ValueError("the accepted rows differ in length")

    @cached_property
    def levels(self) -> dict[str, np.ndarray]:
        return {name: np.array(cells, dtype=object) for name, cells in self.words.items()}
