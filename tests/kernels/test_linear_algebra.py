import numpy as np

from tocsin.kernels._linear import project, squared_lengths
from tocsin.kernels._standardise import column_moments

rng = np.random.default_rng(0)
VALUES = rng.normal(size=(131, 7))


def test_project_matches_numpy():
    weights = rng.normal(size=(7, 19))
    np.testing.assert_allclose(project(VALUES, weights), VALUES @ weights, atol=1e-12)


def test_squared_lengths_match_numpy():
    centres, factors = rng.normal(size=(3, 7)), np.tril(rng.normal(size=(3, 5, 7)))
    plain = [(((VALUES - c) @ f.T) ** 2).sum(axis=1) for c, f in zip(centres, factors, strict=True)]
    np.testing.assert_allclose(squared_lengths(VALUES, centres, factors), np.transpose(plain))


def test_moments_skip_gaps_and_survive_any_magnitude():
    holed = np.where(rng.random(VALUES.shape) < 0.1, np.nan, VALUES)
    for unit in (1e-290, 1.0, 1e300):
        centre, spread = column_moments(holed * unit)
        np.testing.assert_allclose(centre / unit, np.nanmean(holed, axis=0))
        np.testing.assert_allclose(spread / unit, np.nanstd(holed, axis=0))


def test_rounding_is_not_spread():
    assert column_moments(np.array([[0.1 + 0.2], [0.3], [0.3]]))[1] == 0
