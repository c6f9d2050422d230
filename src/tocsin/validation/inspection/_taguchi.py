"""Which columns let Hotelling's distance see the anomalies (Taguchi and Jugulum 2002)."""

import numpy as np
import pandas as pd
from scipy.linalg import hadamard, solve_triangular

from tocsin._feedback import notice
from tocsin._types import Bools, Floats
from tocsin.detectors.base import Scaling

# The experiment costs the fourth power of the columns.
_MOST_COLUMNS = 255
_LEAST_VARIANCE = 1e-10
_LEAST_DISTANCE = 1e-12


def signal_to_noise(values: Floats, anomalous: Bools, names: list[str]) -> pd.DataFrame:
    """`alone` and `gain` in decibels for each column of complete rows, the most useful first."""
    scaling = Scaling.learn(values[~anomalous])
    normal, anomalies = scaling.apply(values[~anomalous]), scaling.apply(values[anomalous])
    ratios = pd.DataFrame({"alone": _decibels(anomalies**2), "gain": np.nan}, index=names)
    if len(names) > _MOST_COLUMNS:
        notice(f"Past {_MOST_COLUMNS} columns, each one's signal-to-noise ratio is taken alone.")
    elif len(names) > 1:
        floors = np.where(scaling.constant, 1.0, _LEAST_VARIANCE)
        ratios["gain"] = _gains(normal.T @ normal / len(normal) + np.diag(floors), anomalies)
    return ratios.sort_values(["gain", "alone"], ascending=False, kind="stable")


def _gains(correlation: Floats, anomalies: Floats) -> Floats:
    """The mean ratio of the runs that use a column, less that of the runs that do not.

    The runs are a two-level orthogonal array and its mirror image, which keeps the joint effect of
    two columns from being credited to a third.
    """
    width = len(correlation)
    array = hadamard(1 << width.bit_length())[:, 1 : width + 1] > 0
    runs = np.concatenate([array, ~array])
    runs = runs[runs.any(axis=1)]
    ratios = np.empty(len(runs))
    for at, used in enumerate(runs):
        root = np.linalg.cholesky(correlation[np.ix_(used, used)])
        whitened = solve_triangular(root, anomalies[:, used].T, lower=True)
        ratios[at] = _decibels((whitened**2).mean(axis=0))
    return ratios @ runs / runs.sum(axis=0) - ratios @ ~runs / (~runs).sum(axis=0)


def _decibels(distances: Floats) -> Floats:
    """The larger-the-better ratio of the anomalies' squared distances per column."""
    return -10 * np.log10((1 / np.maximum(distances, _LEAST_DISTANCE)).mean(axis=0))
