import numpy as np
import pandas as pd
import pytest

from tocsin.kernels import held_for, seasonal_medians


@pytest.fixture
def holed():
    rng = np.random.default_rng(0)
    return np.where(rng.random((120, 3)) < 0.15, np.nan, rng.normal(size=(120, 3)))


def test_seasonal_medians_match_shifted_copies(holed):
    medians, counts = seasonal_medians(holed, 4, 7, 5)
    for j in range(3):
        earlier = pd.concat([pd.Series(holed[:, j]).shift(7 * k) for k in range(1, 6)], axis=1)[4:]
        np.testing.assert_allclose(medians[:, j], earlier.median(axis=1))
        np.testing.assert_array_equal(counts[:, j], earlier.count(axis=1))


def test_held_for_matches_counting_backwards(holed):
    values, memory = np.round(holed / 3), 6
    held = held_for(values, 0, memory)
    for (t, j), x in np.ndenumerate(values):
        earlier = values[max(0, t + 1 - memory) : t + 1, j][::-1]
        assert held[t, j] == np.cumprod(earlier[~np.isnan(earlier)] == x).sum()
