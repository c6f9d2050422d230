import numpy as np
import pytest

from tocsin.kernels import cusum, threshold_counts


@pytest.mark.parametrize("seed", range(5))
def test_a_cusum_stays_between_zero_and_its_cap(seed):
    increments = np.random.default_rng(seed).choice([-1.0, 0.5, 3.0, -np.inf], (200, 3))
    sums = [start := np.array([0.0, 2.0, 9.0])]
    for row in increments:
        sums.append((sums[-1] + row).clip(0, 5))
    assert cusum(increments, start, 5.0).tolist() == np.array(sums[1:]).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_rows_and_incidents_are_counted_at_each_threshold(seed):
    scores = np.random.default_rng(seed).exponential(size=500)
    rows, incidents = threshold_counts(scores, 0.25, 17, 10)
    assert rows[0] == 500
    for at in range(1, 17):
        alarms = np.flatnonzero(scores >= at / 4)
        assert (rows[at], incidents[at]) == (len(alarms), (np.diff(alarms, prepend=-11) > 10).sum())
