import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tocsin.kernels._neighbours import NeighbourIndex


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize(
    ("points", "width", "k"), [(1, 1, 1), (3, 2, 5), (513, 3, 7), (3000, 5, 20), (1100, 40, 3)]
)
def test_distances_match_brute_force(points, width, k, manhattan):
    rng = np.random.default_rng(points)
    reference, queries = rng.normal(size=(points, width)), rng.normal(size=(101, width))
    plain = cdist(queries, reference, "cityblock" if manhattan else "euclidean")
    plain = np.sort(np.c_[plain, np.full((101, k), np.inf)], axis=1)[:, :k]
    index = NeighbourIndex.of(reference, manhattan=manhattan)
    np.testing.assert_allclose(index.distances(queries, k), plain, rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(index.neighbours(queries, k)[0], index.distances(queries, k))


@pytest.mark.parametrize("radius", [0, 10])
def test_ties_go_to_the_earlier_point_and_near_ids_are_passed_over(radius):
    grid = np.random.default_rng(0).integers(0, 6, size=(2000, 3)).astype(float)
    ids = np.arange(len(grid))
    plain = cdist(grid, grid)
    plain[np.abs(ids[:, None] - ids) <= radius] = np.inf
    index = NeighbourIndex.of(grid)
    distances, positions = index.neighbours(grid, 12, ids, radius)
    np.testing.assert_array_equal(positions, np.argsort(plain, axis=1, kind="stable")[:, :12])
    np.testing.assert_array_equal(distances, index.distances(grid, 12, ids, radius))


def test_a_query_gets_the_same_bits_in_any_packet():
    rng = np.random.default_rng(1)
    index, queries = NeighbourIndex.of(rng.normal(size=(5000, 4))), rng.normal(size=(200, 4))
    alone = np.vstack([index.distances(query[None], 5) for query in queries])
    np.testing.assert_array_equal(alone, index.distances(queries, 5))
