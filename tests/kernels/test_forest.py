import numpy as np
import pytest

from tocsin.kernels._forest import Forest, expected_depth


def plain_leaf(forest, tree, row):
    splits = iter(range(forest.sizes[tree]))

    def subtree(first, last):
        if first == last:
            return first
        split = next(splits)
        middle = forest.middles[tree, split]
        return split, subtree(first, middle - 1), subtree(middle, last)

    node = subtree(0, forest.sizes[tree])
    while isinstance(node, tuple):
        split, left, right = node
        goes_right = np.float32(row[forest.features[tree, split]]) >= forest.cuts[tree, split]
        node = right if goes_right else left
    return node


@pytest.mark.parametrize("count", [2, 64, 300])
def test_sweep_and_walk_match_a_recursive_descent(count):
    rng = np.random.default_rng(count)
    points = rng.normal(size=(count, 4)).round(1)
    forest = Forest.grow(points, np.tile(np.arange(count), (5, 1)), rng)
    rows = rng.normal(size=(70, 4))
    plain = [np.mean([forest.depths[t, plain_leaf(forest, t, r)] for t in range(5)]) for r in rows]
    np.testing.assert_allclose(forest.mean_depths(rows), plain)
    walked = [forest.mean_depths(row[None])[0] for row in rows]
    np.testing.assert_array_equal(walked, forest.mean_depths(rows))


def test_every_leaf_holds_a_training_row():
    rng = np.random.default_rng(0)
    points = np.c_[rng.integers(0, 3, size=(100, 2)), np.ones(100)].astype(float)
    forest = Forest.grow(points, np.arange(100)[None], rng)
    assert {plain_leaf(forest, 0, row) for row in points} == set(range(forest.sizes[0] + 1))


def test_equal_rows_cannot_be_split():
    forest = Forest.grow(np.ones((50, 2)), np.arange(50)[None], np.random.default_rng(0))
    assert forest.mean_depths(np.zeros((1, 2))) == expected_depth(50)
