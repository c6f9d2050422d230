"""The local outlier factor (Breunig et al. 2000)."""

from dataclasses import KW_ONLY

import numpy as np

from tocsin._checks import require_choice, require_count
from tocsin._types import Floats, Ints, Singles
from tocsin.detectors.base import Detector, Rows, Tags
from tocsin.detectors.methods._knn import METRICS, reference_rows, usable_neighbours
from tocsin.kernels import NeighbourIndex

_SHARED = -1  # The id of a point where several different rows coincide.
_LEAST_RADIUS = 1e-3


class LOF(Detector):
    """How much sparser a row's surroundings are than those of its neighbours. Normal is near 1.

    Equal rows count as one neighbour with more weight, the paper's k-distinct-distance. Otherwise
    they would have an infinite density, and every row beside them a huge score.

    This is the local outlier factor (Breunig et al. 2000).

    Parameters:
        n_neighbors: How many distinct neighbours.
        metric: "euclidean" or "manhattan".
        max_samples: Keep at most this many training rows, which makes the cost linear.

    >>> cloud = np.random.default_rng(0).normal(size=(300, 2))
    >>> tight_and_loose = np.vstack([cloud[:150] / 20, cloud[150:] + 10])
    >>> LOF().fit(tight_and_loose).predict([[11, 10], [1, 0]])  # each is 1 from a centre
    array([ 1, -1])
    """

    n_neighbors: int = 20
    _: KW_ONLY
    metric: str = "euclidean"
    max_samples: int | None = None
    random_state: int | None = 0

    tags = Tags(leaves_one_out=True, chunk_rows=2**16)

    def learn(self, rows: Rows) -> None:
        require_count("n_neighbors", self.n_neighbors)
        require_choice("metric", self.metric, METRICS)
        self.scaling_ = rows.scaling()
        kept = reference_rows(self, rows, self.max_samples)
        assert kept.ids is not None
        points, ids, self.copies_ = _distinct(self.scaling_.apply(kept.table), kept.ids)
        self.index_ = NeighbourIndex(points, ids, self.metric == "manhattan")
        self.n_neighbors_ = usable_neighbours(self.n_neighbors, len(points))

        distances, neighbours = self._neighbours(points, ids)
        radii = distances[:, -1]
        self.radii_ = np.maximum(radii, _LEAST_RADIUS * (np.median(radii) or 1.0))
        self.densities_ = self._densities(distances, neighbours)
        self.factors_ = self._factors(distances, neighbours)

    def score_rows(self, rows: Rows) -> Floats:
        points = self.scaling_.apply(rows.table).astype(np.float32)
        if rows.ids is None:
            return self._factors(*self._neighbours(points, None))
        # A training row's factor is known from the fit, which spares a second search.
        place = np.searchsorted(self.index_.ids, rows.ids).clip(max=len(self.factors_) - 1)
        known = (self.index_.ids[place] == rows.ids) & (self.index_.points[place] == points).all(1)
        scores = self.factors_[place]
        scores[~known] = self._factors(*self._neighbours(points[~known], rows.ids[~known]))
        return scores

    def _neighbours(self, points: Singles, ids: Ints | None) -> tuple[Floats, Ints]:
        own = None if ids is None else np.where(ids == _SHARED, _SHARED - 1, ids)
        distances, neighbours = self.index_.neighbours(points, self.n_neighbors_, own)
        return np.nan_to_num(distances, copy=False, posinf=0.0), neighbours

    def _densities(self, distances: Floats, neighbours: Ints) -> Floats:
        reach = np.maximum(distances, self.radii_[neighbours])
        return 1 / np.average(reach, axis=1, weights=self.copies_[neighbours])

    def _factors(self, distances: Floats, neighbours: Ints) -> Floats:
        around = np.average(self.densities_[neighbours], axis=1, weights=self.copies_[neighbours])
        return around / self._densities(distances, neighbours)


def _distinct(points: Floats, ids: Ints) -> tuple[Singles, Ints, Floats]:
    """The distinct points in order of id, their ids, and how many rows each stands for."""
    singles = points.astype(np.float32) + np.float32(0)  # Adding zero turns −0 into 0.
    as_bytes = singles.view(f"V{singles.itemsize * singles.shape[1]}").ravel()
    _, first, group, copies = np.unique(
        as_bytes, return_index=True, return_inverse=True, return_counts=True
    )
    shared = np.bincount(group, ids != ids[first][group]) > 0
    own = np.where(shared, _SHARED, ids[first])
    order = np.lexsort((first, own))
    return singles[first[order]], own[order], copies[order].astype(float)
