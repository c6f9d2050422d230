"""Isolation forest (Liu, Ting and Zhou 2008)."""

from dataclasses import KW_ONLY

import numpy as np

from tocsin._checks import require_count
from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows
from tocsin.kernels import Forest, expected_depth


class IsolationForest(Detector):
    """How few random cuts isolate a row, from 0 to 1 (Liu, Ting and Zhou 2008).

    A row far outside the training data scores no higher than one at its edge.

    Parameters:
        n_estimators: How many trees.
        max_samples: The rows that each tree is grown on.

    >>> history = np.random.default_rng(0).normal(size=(300, 2))
    >>> forest = IsolationForest(n_estimators=25).fit(history)
    >>> centre, far, farther = forest.anomaly_score([[0, 0], [9, 9], [900, 900]])
    >>> bool(centre < far == farther)
    True
    """

    n_estimators: int = 100
    max_samples: int = 256
    _: KW_ONLY
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_count("n_estimators", self.n_estimators)
        require_count("max_samples", self.max_samples, least=2)
        rng, size = self.seeded_generator(), min(self.max_samples, len(rows))
        drawn = [rng.choice(len(rows), size, replace=False) for _ in range(self.n_estimators)]
        used, samples = np.unique(np.concatenate(drawn), return_inverse=True)
        sample = rows.take(used)
        self.scaling_ = sample.scaling()
        points = self.scaling_.apply(sample.table)
        self.forest_ = Forest.grow(points, samples.reshape(-1, size), rng)
        self.typical_depth_ = max(1.0, expected_depth(size))

    def score_rows(self, rows: Rows) -> Floats:
        depths = self.forest_.mean_depths(self.scaling_.apply(rows.table))
        return np.exp2(-depths / self.typical_depth_)
