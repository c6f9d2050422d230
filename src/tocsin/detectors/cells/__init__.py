"""The detector that judges each cell of a table given the rest of its row."""

from tocsin.detectors.cells._detector import Cells
from tocsin.detectors.cells._layout import Layout
from tocsin.detectors.cells._numbers import amounts_scaling

__all__ = ["Cells", "Layout", "amounts_scaling"]
