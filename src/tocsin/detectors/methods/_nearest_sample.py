"""Distance to the nearest of a few sampled rows (Sugiyama and Borgwardt 2013; Pang et al. 2015)."""

from dataclasses import KW_ONLY

import numpy as np

from tocsin._checks import require_choice, require_count
from tocsin._types import Floats
from tocsin.detectors.base import SCALINGS, Detector, Rows
from tocsin.kernels import mean_nearest


class NearestSample(Detector):
    """The Manhattan distance to the nearest row of a small sample, averaged over many samples.

    So small a sample seldom holds an anomaly, so anomalies that come in groups cannot hide one
    another. That suits training data that is not clean.

    It follows Sugiyama and Borgwardt (2013) and Pang et al. (2015).

    Parameters:
        n_estimators: How many samples.
        min_samples, max_samples: Their sizes rise geometrically between these.
        scaling: "standard", "range" or "soft", as for `KNN`.

    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[:5] = 10  # five equal anomalies
    >>> scores = NearestSample().fit(X).training_scores_
    >>> bool(scores[:5].min() > scores[5:].max())
    True
    """

    n_estimators: int = 100
    _: KW_ONLY
    min_samples: int = 8
    max_samples: int = 32
    scaling: str = "standard"
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_count("n_estimators", self.n_estimators)
        require_count("min_samples", self.min_samples, least=2)
        require_count("max_samples", self.max_samples, least=self.min_samples)
        require_choice("scaling", self.scaling, SCALINGS)
        rng = self.seeded_generator()
        self.scaling_ = rows.scaling(self.scaling)
        sizes = np.geomspace(self.min_samples, self.max_samples, self.n_estimators)
        sizes = np.minimum(sizes.round().astype(np.int64), len(rows))
        drawn = rows.take(np.concatenate([rng.choice(len(rows), n, replace=False) for n in sizes]))
        assert drawn.ids is not None
        self.points_ = self.scaling_.apply(drawn.table).astype(np.float32)
        self.ids_, self.ends_ = drawn.ids, sizes.cumsum()

    def score_rows(self, rows: Rows) -> Floats:
        points = self.scaling_.apply(rows.table)
        return mean_nearest(points, rows.ids, self.points_, self.ids_, self.ends_)
