"""A table of five temperatures, with gaps and a few faulty products."""

import numpy as np
import pandas as pd

_COLUMNS = ["temp1", "temp2", "temp3", "temp4", "temp5"]
_NORMAL_MEANS = [400, 350, 300, 150, 100]
_FAULTY_MEANS = [410, 370, 310, 150, 100]
_COVARIANCE = [
    [25, 15, 10, 0, 0],
    [15, 25, 12, 0, 0],
    [10, 12, 16, 0, 0],
    [0, 0, 0, 9, 0],
    [0, 0, 0, 0, 9],
]
_MISSING_SHARES = {"temp1": 0.1, "temp5": 0.05}


def make_production_line(seed: int = 42) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A training table (1,000 normal rows, then 20 anomalies) and a test table (500, then 10).

    `temp1` to `temp3` are correlated and run hot in an anomaly; `temp4` and `temp5` are noise.
    Normal rows miss 10% of `temp1` and 5% of `temp5`. `label` is "normal" or "anomaly".

    >>> train, test = make_production_line()
    >>> train.shape, test.shape
    ((1020, 6), (510, 6))
    """
    rng = np.random.default_rng(seed)
    normal = pd.DataFrame(
        rng.multivariate_normal(_NORMAL_MEANS, _COVARIANCE, 1500), columns=_COLUMNS
    ).assign(label="normal")
    faulty = pd.DataFrame(
        rng.multivariate_normal(_FAULTY_MEANS, _COVARIANCE, 30), columns=_COLUMNS
    ).assign(label="anomaly")
    for column, share in _MISSING_SHARES.items():
        normal.loc[rng.choice([True, False], len(normal), p=[share, 1 - share]), column] = np.nan
    return (
        pd.concat([normal[:1000], faulty[:20]], ignore_index=True),
        pd.concat([normal[1000:], faulty[20:]], ignore_index=True),
    )
