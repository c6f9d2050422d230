"""One score from that of the whole row and that of its cells.

In a table of numbers the whole row leads, and only a grossly wrong cell overrules it. Where the
members for whole rows see just part of the columns, the cells lead.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tocsin._types import Floats
from tocsin.calibration import pruned
from tocsin.registry import part

# In a normal history of numbers, the cells weigh this much beside the whole row, in z-scores.
_CELL_WEIGHT = 0.15
# There a cell is grossly wrong if its surprise passes the usual ones by a margin, and also the
# rarest ones, which in a long-tailed table lie much further out.
_USUAL, _RAREST, _GROSS_MARGIN = 0.997, 0.9997, 8.0
# In mixed data, each score counts for more once it would alarm by itself at this rate.
_OWN_RATE = 0.002
_LEAST_KNEE = 8.0
_LIFT, _LIFT_WIDTH = 7.0, 0.4
# The body of the blend is bent to an exponential law at these quantiles, and goes on in a line.
_BODY = np.array([0.0, 0.3, 0.5, 0.65, 0.8, 0.9])
_TAIL_SLOPE = 0.5


@part("blend")
@dataclass(frozen=True)
class Blend:
    """A weighted sum. Cells add more past `cell_knee`, and whole rows step up past `row_knee`."""

    row_weight: float
    cell_weight: float
    cell_knee: float = np.inf
    row_knee: float = np.inf
    soft: bool = False  # Distances in few columns have a long tail, which would drown the cells.
    body: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def learn(cls, rows: Floats, cells: Floats, *, mixed: bool, cells_lead: bool) -> Self:
        if not mixed:
            if cells_lead:
                return cls(1.0, 1.0, soft=True)
            usual, rarest = np.quantile(cells, [_USUAL, _RAREST]).tolist()
            knee = max(usual + _GROSS_MARGIN, rarest)
            return cls(1.0, _CELL_WEIGHT / float(cells.std() or 1), knee)
        if not cells_lead:
            return cls(1.0, 0.0, max(pruned(cells, _OWN_RATE).threshold, _LEAST_KNEE))
        # Pruning extends the body of the scores into a tail, and would take a bend for a group.
        blend = cls(0.5, 1.0, row_knee=pruned(rows, _OWN_RATE).threshold)
        return replace(blend, body=np.quantile(blend(rows, cells), _BODY))

    def __call__(self, rows: Floats, cells: Floats) -> Floats:
        scores = (
            self.row_weight * (np.arcsinh(rows) if self.soft else rows) + self.cell_weight * cells
        )
        scores += np.maximum(cells - self.cell_knee, 0.0)
        if not np.isfinite(self.row_knee):
            return scores
        scores += _LIFT * np.tanh(np.maximum(rows - self.row_knee, 0.0) / _LIFT_WIDTH)
        if not len(self.body):
            return scores
        body = np.interp(scores, self.body, -np.log1p(-_BODY))
        return body + _TAIL_SLOPE * np.maximum(scores - self.body[-1], 0.0)
