"""Empirical tail probabilities, column by column (after ECOD, Li et al. 2022)."""

import numpy as np

from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows

_MOST_RANKS = 4_096


class EmpiricalTail(Detector):
    """The sum over columns of −log of the training share that lies at least as far out.

    Past the last training value, each standard deviation adds 1. Relations between columns are
    not seen.

    It follows ECOD (Li et al. 2022).

    >>> related = np.random.default_rng(0).normal(size=(500, 2)) @ [[1, 1], [0, 0.1]]
    >>> EmpiricalTail().fit(related).predict([[1, -1], [8, 8]])
    array([ 1, -1])
    """

    def learn(self, rows: Rows) -> None:
        self.scaling_ = rows.scaling()
        ordered = np.sort(self.scaling_.apply(rows.table).T, axis=1)
        ranks = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_RANKS)).round().astype(int)
        self.ordered_ = np.ascontiguousarray(ordered[:, ranks])

    def score_rows(self, rows: Rows) -> Floats:
        scores, count = np.zeros(len(rows)), self.ordered_.shape[1]
        for column, ordered in zip(self.scaling_.apply(rows.table).T, self.ordered_, strict=True):
            up_to = np.searchsorted(ordered, column, side="right")
            onward = count - np.searchsorted(ordered, column, side="left")
            beyond = np.abs(column - column.clip(ordered[0], ordered[-1]))
            scores += beyond - np.log((1 + np.minimum(up_to, onward)) / (count + 1))
        return scores
