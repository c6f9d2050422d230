"""The columns that one member sees. A view is drawn at fit, and applies to new rows too."""

from dataclasses import dataclass

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Rows, Scaling
from tocsin.kernels import project
from tocsin.registry import part


@part("column_view")
@dataclass(frozen=True)
class Columns:
    positions: Ints

    def __call__(self, rows: Rows) -> Rows:
        names = rows.names and tuple(rows.names[position] for position in self.positions)
        return rows.viewed(rows.values.take(self.positions, axis=1), names)


@part("rotated_view")
@dataclass(frozen=True)
class Rotation:
    scaling: Scaling
    directions: Floats

    def __call__(self, rows: Rows) -> Rows:
        return rows.viewed(project(self.scaling.apply(rows.values, np.nan), self.directions))


View = Columns | Rotation
