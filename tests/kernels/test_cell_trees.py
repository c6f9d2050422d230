"""The kernels of the cell detector, against plain NumPy and scikit-learn."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor

from tocsin.kernels import (
    BINS,
    CellForest,
    cell_codes,
    grow_tree,
    regress_on_others,
    window_radii,
)

STARTS = np.array([0, 0, 0, 5])  # Two numbers, and four levels with one place for unknown.


def grown(rng, rows=400):
    """A pair of trees for the first column, and the codes that they were grown on."""
    points = np.c_[np.zeros(rows), rng.integers(0, 40, rows), rng.integers(0, 4, rows)]
    y = np.sin(points[:, 1] / 5) + points[:, 2] % 2 + rng.normal(0, 0.1, rows)
    points[rng.random(points.shape) < 0.05] = np.nan
    codes = cell_codes(points, np.tile(np.arange(BINS) + 0.5, (3, 1)), STARTS)
    order = np.argsort(y)
    halves = [order[order % 2 != side] for side in (0, 1)]
    trees = [grow_tree(codes, STARTS, own, np.array([1, 2]), y[own], y[own], 7) for own in halves]
    forest = CellForest.join(1, STARTS, trees, [own.astype(np.uint16) for own in halves])
    return codes, y, forest


def test_bins_are_those_of_a_binary_search():
    rng = np.random.default_rng(0)
    edges, points = np.sort(rng.normal(size=(2, BINS))), rng.normal(size=(500, 2))
    edges[:, -1], points[0] = np.inf, np.nan
    expected = np.array([own.searchsorted(x) for own, x in zip(edges, points.T, strict=True)])
    assert_array_equal(cell_codes(points, edges, np.zeros(3, int)), expected)


def test_the_first_split_is_the_best_one():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 30, (3, 300)).astype(np.uint16)
    y = (codes[1] > 11) + codes[2] / 50 + rng.normal(0, 0.3, 300)
    rows = np.argsort(y)
    tree = grow_tree(codes, np.zeros(4, int), rows, np.arange(3), y[rows], y[rows], 1)
    theirs = DecisionTreeRegressor(max_depth=1, min_samples_leaf=5).fit(codes.T, y).tree_
    assert tree.splits[0, :2].tolist() == [theirs.feature[0], int(theirs.threshold[0])]


def test_a_row_reaches_the_leaf_that_a_plain_walk_does_and_is_not_in_it():
    codes, y, forest = grown(np.random.default_rng(0))
    coins = np.arange(len(y)) % 2
    centres = forest.summarise(codes, coins)[0, :, 0]
    for row, coin in enumerate(coins):
        bins, node = [*codes[:2, row], forest.ranks[0, coin, codes[2, row]]], forest.roots[0, coin]
        while (split := forest.splits[node])[2] != node:
            node = split[2] + (2 if bins[split[0]] == BINS else bins[split[0]] > split[1])
        members = forest.members[slice(*forest.spans[node])]
        own, trimmed = np.sort(y[members]), (len(members) + 3) // 8
        assert row not in members and len(members) >= 5
        assert centres[row] == pytest.approx(own.clip(own[trimmed], own[-1 - trimmed]).mean(), 1e-5)
    assert np.median(np.abs(centres - y)) < 0.25


@pytest.mark.parametrize("name", ["splits", "spans", "roots"])
def test_a_damaged_forest_is_refused(name):
    forest = grown(np.random.default_rng(0))[2]
    with pytest.raises(ValueError, match="inconsistent"):
        dataclasses.replace(forest, **{name: getattr(forest, name) + 10_000})


def test_regression_on_the_known_cells_is_the_conditional_normal_law():
    rng = np.random.default_rng(0)
    covariance, rows = np.cov(rng.normal(size=(5, 9))), rng.normal(size=(30, 5))
    rows[rng.random(rows.shape) < 0.3] = np.nan
    precision = np.linalg.inv(covariance)
    means, widening = regress_on_others(rows, precision, 4)
    for i, j in np.ndindex(means.shape):
        known = ~np.isnan(rows[i]) & (np.arange(5) != j)
        slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known, j])
        variance = covariance[j, j] - slopes @ covariance[known, j]
        assert_allclose(means[i, j], slopes @ rows[i, known], atol=1e-9)
        assert_allclose(widening[i, j], np.sqrt(variance * precision[j, j]))


def test_a_window_radius_is_the_distance_to_a_kth_neighbour():
    rng = np.random.default_rng(0)
    quantiles, values = np.sort(rng.normal(size=(2, 50)).round(1)), rng.normal(0, 2, (2, 200))
    distances = np.sort(np.abs(values[:, :, None] - quantiles[:, None]))
    assert_allclose(window_radii(values, quantiles, 4), distances[:, :, 4])
