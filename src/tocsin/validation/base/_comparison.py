"""What a figure must beat to mean something: chance, and the noise between folds."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import digamma, stdtr

from tocsin._types import Floats

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Comparison:
    """The best detector against the next. `p_value` is NaN with under two folds to compare."""

    best: str
    runner_up: str
    metric: str
    difference: float
    p_value: float

    @property
    def distinguishable(self) -> bool:
        return self.p_value < SIGNIFICANCE


def paired_p_value(differences: Floats, test_to_train: float) -> float:
    """Two-sided, by the corrected resampled t-test (Nadeau and Bengio 2003).

    Folds share training rows, so the plain t-test would find differences that are not there.
    """
    count = len(differences)
    if count < 2:
        return math.nan
    error = math.sqrt((1 / count + test_to_train) * differences.var(ddof=1))
    if error < 1e-12:
        # Equal differences say nothing of the spread, which leaves only their signs as evidence.
        return 1.0 if abs(differences.mean()) < 1e-12 else 2.0 ** (1 - count)
    return float(2 * stdtr(count - 1, -abs(differences.mean()) / error))


def chance_figures(normal: pd.Series, anomalies: pd.Series, alarm_rate: pd.Series) -> pd.DataFrame:
    """For each fold, what random scores earn on average, with that share of the rows alarmed."""
    rows = normal + anomalies
    share = anomalies / rows
    both = (normal > 0) & (anomalies > 0)
    harmonic = digamma(rows + 1) + np.euler_gamma
    return pd.DataFrame(
        {
            "f1": (2 * share * alarm_rate / (share + alarm_rate)).where(anomalies > 0),
            "precision": share.where(alarm_rate > 0),
            "recall": alarm_rate.where(anomalies > 0),
            "auroc": pd.Series(0.5, rows.index).where(both),
            # Above the anomalies' share, and far above it when they are few (Bestgen 2015).
            "average_precision": ((anomalies - 1 + harmonic * normal / rows) / (rows - 1)).where(
                both
            ),
            "accuracy": share * alarm_rate + (1 - share) * (1 - alarm_rate),
            "false_alarm_rate": alarm_rate.where(normal > 0),
            "alarm_rate": alarm_rate,
        }
    )
