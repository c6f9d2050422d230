"""Normalisers and combiners, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from tocsin import TocsinError
from tocsin.ensembles import combine, normalise

NORMALISERS = ["zscore", "minmax", "rank", "probability"]
COMBINERS = ["mean", "max", "median", "mean_rank", "aom", "moa", "thresh", "vote"]
SCORES = np.random.default_rng(0).gamma(2, size=(200, 4)) * [1, 10, 100, 1000]
Z = stats.zscore(SCORES)
RANKS = (stats.rankdata(SCORES, axis=0) - 0.5) / 200


def test_normalisers_follow_their_definitions():
    assert_allclose(normalise(SCORES), Z)
    assert_allclose(normalise(SCORES, "minmax"), (SCORES - SCORES.min(0)) / np.ptp(SCORES, axis=0))
    assert_allclose(normalise(SCORES, "rank"), RANKS)
    assert normalise([[1], [1], [1], [2]], "rank").ravel().tolist() == [0.375] * 3 + [0.875]


def test_the_probability_is_that_of_being_an_outlier():
    rng = np.random.default_rng(0)
    scores = np.r_[rng.normal(size=4500), rng.normal(4, size=500)][:, None]
    grid = np.linspace(-2, 7, 30)[:, None]
    outlier, inlier = 0.1 * stats.norm.pdf(grid, 4), 0.9 * stats.norm.pdf(grid)
    posterior = outlier / (outlier + inlier)
    assert_allclose(normalise(scores, "probability", reference=scores).mean(), 0.1, atol=0.01)
    assert_allclose(normalise(grid, "probability", reference=scores), posterior, atol=0.04)


@pytest.mark.parametrize("method", NORMALISERS)
def test_a_normaliser_is_frozen_monotone_and_free_of_units(method):
    new = np.sort(SCORES[:50] * 3, axis=0)
    scaled = normalise(new, method, reference=SCORES)
    assert (np.diff(scaled, axis=0) >= 0).all()
    assert_array_equal(normalise(new[:1], method, reference=SCORES), scaled[:1])
    assert_allclose(normalise(new * 7 + 1, method, reference=SCORES * 7 + 1), scaled, atol=1e-9)
    assert np.isfinite(normalise([[1.0], [5.0]], method, reference=np.ones((9, 1)))).all()


@pytest.mark.parametrize(
    ("method", "settings", "expected"),
    [
        ("mean", {}, Z.mean(axis=1)),
        ("mean", {"weights": [3, 1, 0, 0]}, (3 * Z[:, 0] + Z[:, 1]) / 4),
        ("max", {}, Z.max(axis=1)),
        ("median", {}, np.median(Z, axis=1)),
        ("mean_rank", {}, RANKS.mean(axis=1)),
        ("aom", {"n_buckets": 1}, Z.max(axis=1)),
        ("aom", {"n_buckets": 4}, Z.mean(axis=1)),
        ("moa", {"n_buckets": 1}, Z.mean(axis=1)),
        ("moa", {"n_buckets": 4}, Z.max(axis=1)),
        ("thresh", {}, Z.clip(min=0).sum(axis=1)),
        ("thresh", {"cut": 1}, (Z * (Z > 1)).sum(axis=1)),
        ("vote", {"cut": 1}, (Z > 1).mean(axis=1)),
        ("vote", {}, (np.quantile(Z, 0.95) < Z).mean(axis=1)),
    ],
)
def test_combiners_follow_their_definitions(method, settings, expected):
    assert_allclose(combine(Z, method, **settings), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "inner", "outer"), [("aom", np.max, np.mean), ("moa", np.mean, np.max)]
)
def test_buckets_are_one_partition_of_the_members_for_all_rows(method, inner, outer):
    pairings = [([0, 1], [2, 3]), ([0, 2], [1, 3]), ([0, 3], [1, 2])]
    possible = [outer([inner(Z[:, half], axis=1) for half in pair], axis=0) for pair in pairings]
    found = set()
    for seed in range(12):
        combined = combine(Z, method, random_state=seed)
        found.add([np.allclose(combined, one) for one in possible].index(True))
    assert len(found) > 1


@pytest.mark.parametrize("method", COMBINERS)
def test_a_combiner_is_frozen_on_its_reference(method):
    assert_array_equal(combine(Z[:3], method, reference=Z), combine(Z, method)[:3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: normalise(SCORES, "softmax"), "zscore"),
        (lambda: normalise([1.0, 2.0]), "matrix"),
        (lambda: normalise([["high"]]), "matrix"),
        (lambda: combine([[np.nan]]), "finite"),
        (lambda: combine(Z, reference=Z[:, :2]), "2 columns"),
        (lambda: combine(Z, "max", weights=[1, 1, 1, 1]), "Weights need"),
        (lambda: combine(Z, weights=[1, -1, 1, 1]), "negative"),
        (lambda: combine(Z, weights="heavy"), "4 numbers"),
        (lambda: combine(Z, "aom", n_buckets=0), "n_buckets"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(TocsinError, match=message):
        call()
