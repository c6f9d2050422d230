import numpy as np
import pytest

from tocsin.kernels._nested_regression import forward_select
from tocsin.series.forecasting._regression import NestedRegression


def least_squares(inputs, target):
    design = np.column_stack([np.ones(len(target)), inputs])
    known = np.isfinite(design).all(axis=1) & np.isfinite(target)
    weights = np.linalg.lstsq(design[known], target[known])[0]
    return design @ weights


def test_each_row_gets_the_least_squares_fit_on_the_terms_it_has():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(400, 2))
    target = 1 + 2 * inputs[:, 0] - np.roll(inputs[:, 1], 1) + 0.1 * rng.normal(size=400)
    inputs[rng.random((400, 2)) < 0.1] = np.nan
    terms = np.column_stack([inputs[:, 0], np.r_[np.nan, inputs[:-1, 1]]])
    columns = lags = np.array([[0, 1]])

    regression = NestedRegression.learn(
        target[:, None].copy(), inputs, np.arange(400), columns, lags
    )
    expected, spread = regression.predict(inputs)

    known = np.cumprod(np.isfinite(terms), axis=1).sum(axis=1)
    for count, true_spread in enumerate([np.sqrt(5), 1.0, 0.1]):
        rows, plain = known == count, least_squares(terms[:, :count], target)
        np.testing.assert_allclose(expected[rows, 0], plain[rows], atol=1e-6)
        assert spread[rows, 0] == pytest.approx(true_spread, rel=0.15)


def test_forward_select_matches_refitting_every_candidate():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6))
    chosen = forward_select(np.cov(values.T), 6, 3, 0.0)
    for j in range(6):
        plain = []
        for _ in range(3):
            left = {
                c: np.var(values[:, j] - least_squares(values[:, [*plain, c]], values[:, j]))
                for c in set(range(6)) - {j, *plain}
            }
            plain.append(min(left, key=left.get))
        assert chosen[j].tolist() == plain
