"""Distance to the nearest neighbours (Ramaswamy et al. 2000; Angiulli and Pizzuti 2002)."""

from dataclasses import KW_ONLY

import numpy as np

from tocsin._checks import require_choice, require_count
from tocsin._feedback import notice
from tocsin._types import Floats
from tocsin.detectors.base import SCALINGS, Detector, Rows, Tags
from tocsin.kernels import NeighbourIndex

METRICS = ("euclidean", "manhattan")
_SLOW_WORK = 3e11


class KNN(Detector):
    """The distance from a standardised row to its nearest training rows.

    It follows Ramaswamy et al. (2000) and Angiulli and Pizzuti (2002).

    Parameters:
        n_neighbors: How many neighbours.
        method: "kth" for the distance to the last of them, or "mean".
        metric: "euclidean" or "manhattan".
        scaling: "standard" divides each column by its deviation, and "range" by a sixth of its
            range, which weighs heavy-tailed columns less. "soft" is the inverse hyperbolic sine of
            the distance from the median, so that no one column outweighs all the others.
        max_samples: Keep at most this many training rows, which makes the cost linear.

    >>> line = np.arange(10.0)[:, None]
    >>> scores = KNN(n_neighbors=1).fit(line).anomaly_score([[4.0], [10.0], [11.0]])
    >>> (scores * line.std()).round(3)
    array([0., 1., 2.])
    """

    n_neighbors: int = 5
    _: KW_ONLY
    method: str = "kth"
    metric: str = "euclidean"
    scaling: str = "standard"
    max_samples: int | None = None
    random_state: int | None = 0

    # The more queries come at once, the closer together each block of them lies.
    tags = Tags(leaves_one_out=True, chunk_rows=2**18)

    def learn(self, rows: Rows) -> None:
        require_count("n_neighbors", self.n_neighbors)
        require_choice("method", self.method, ("kth", "mean"))
        require_choice("metric", self.metric, METRICS)
        require_choice("scaling", self.scaling, SCALINGS)
        self.scaling_ = rows.scaling(self.scaling)
        kept = reference_rows(self, rows, self.max_samples)
        points = self.scaling_.apply(kept.table)
        self.index_ = NeighbourIndex.of(points, kept.ids, manhattan=self.metric == "manhattan")
        self.n_neighbors_ = usable_neighbours(self.n_neighbors, len(kept))

    def score_rows(self, rows: Rows) -> Floats:
        points = self.scaling_.apply(rows.table)
        distances = self.index_.distances(points, self.n_neighbors_, rows.ids)
        if np.isinf(distances[:, -1]).any():  # A tiny sample held little but copies of the row.
            distances = np.maximum.accumulate(np.nan_to_num(distances, posinf=0.0), axis=1)
        return distances[:, -1].copy() if self.method == "kth" else distances.mean(axis=1)


def reference_rows(detector: Detector, rows: Rows, most: int | None) -> Rows:
    """The rows to search among, with a warning if searching them will be slow."""
    if most is not None:
        require_count("max_samples", most, least=2)
        rows = rows.at_most(most, detector.seeded_generator())
    if len(rows) ** 2 * rows.width > _SLOW_WORK:
        notice(
            f"{type(detector).__name__} may compare every pair of {len(rows):,} rows, so its time "
            "can grow with their square. Set max_samples to cap it, or use the default detector."
        )
    return rows


def usable_neighbours(wanted: int, rows: int) -> int:
    if wanted >= rows > 1:
        notice(f"There are too few distinct rows for {wanted} neighbours, so all others are used.")
    return max(1, min(wanted, rows - 1))
