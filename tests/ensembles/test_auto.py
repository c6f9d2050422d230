import numpy as np
import pytest

import tocsin
from tocsin.detectors import NearestSample


@pytest.mark.parametrize(("rows", "count", "shift"), [(100, 6, 50), (100, 3, 10), (300, 6, 10)])
@pytest.mark.parametrize("seed", range(3))
def test_a_group_of_gross_outliers_alarms_in_a_small_table(rows, count, shift, seed):
    table = np.random.default_rng(seed).normal(size=(rows, 3))
    table[:count, 0] += shift
    alarms = tocsin.detect(table, time=False)["alarm"]
    assert alarms[:count].all()
    assert alarms[count:].sum() <= 3


@pytest.mark.parametrize("seed", range(4))
def test_the_ends_of_a_line_are_not_a_group_of_anomalies(seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=300)
    table = np.r_[np.c_[a, a + 0.05 * rng.normal(size=300)], [[0.7, -0.7]]]
    alarms = tocsin.detect(table)["alarm"]
    assert alarms.iloc[-1]
    assert alarms.sum() <= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_common_category_is_not_a_group_of_anomalies(seed):
    rng = np.random.default_rng(seed)
    categories = np.eye(3)[rng.choice(3, 1000, p=[0.6, 0.3, 0.1])]
    assert tocsin.detect(np.c_[rng.normal(size=(1000, 3)), categories])["alarm"].sum() <= 8


@pytest.mark.parametrize("scaling", ["standard", "range", "soft"])
def test_nearest_sample_agrees_with_plain_loops(scaling):
    history = np.random.default_rng(0).gamma(2, size=(70, 4))
    offsets = history - np.median(history, axis=0)
    points = {
        "standard": history / history.std(axis=0),
        "range": 6 * history / np.ptp(history, axis=0),
        "soft": np.arcsinh(offsets / np.abs(offsets).mean(axis=0)),
    }[scaling]
    fitted = NearestSample(7, scaling=scaling).fit(history)
    samples = np.split(fitted.ids_, fitted.ends_[:-1])
    expected = [
        np.mean([min(np.abs(points[j] - point).sum() for j in ids if j != i) for ids in samples])
        for i, point in enumerate(points)
    ]
    np.testing.assert_allclose(fitted.training_scores_, expected, rtol=1e-5)
