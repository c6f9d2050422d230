"""What an ensemble gains over its members (Aggarwal and Sathe 2015)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tocsin._checks import require_count
from tocsin._feedback import collect_notices, progress
from tocsin._types import Floats
from tocsin.detectors.base import Scaling
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.metrics import auroc
from tocsin.tables.parsing import read_labels


@dataclass(frozen=True)
class BiasVariance:
    """The two parts of the mean squared error of standardised scores."""

    squared_bias: float
    variance: float

    @property
    def mean_squared_error(self) -> float:
        return self.squared_bias + self.variance

    def to_dict(self) -> dict[str, float]:
        return vars(self) | {"mean_squared_error": self.mean_squared_error}

    def __str__(self) -> str:
        return (
            f"Mean squared error {self.mean_squared_error:.4f} = "
            f"squared bias {self.squared_bias:.4f} + variance {self.variance:.4f}"
        )


def bias_variance(
    detector: Any,
    generate: Callable[[np.random.Generator], ArrayLike],
    true_score: Callable[[Any], ArrayLike],
    *,
    n_replicates: int = 20,
    random_state: int | None = 0,
) -> BiasVariance:
    """Split a detector's error against a known true score into bias and variance.

    `generate(rng)` draws a data set. One draw gives the test rows, and each replicate fits on
    another, with a new seed. The data depends on `random_state` alone, so detectors compare fairly.

    >>> draw, radius = lambda rng: rng.normal(size=(200, 2)), lambda X: (X**2).sum(axis=1)
    >>> bias_variance("hotelling", draw, radius).squared_bias < 0.01
    True
    """
    require_count("n_replicates", n_replicates, least=2)
    rng = np.random.default_rng(random_state)
    test = generate(rng)
    truth = _standardised(true_score(test))
    if truth.shape != (len(np.asarray(test)),) or not truth.any():
        raise TocsinError("true_score must give one score per row, and not all the same.")
    scores = np.empty((n_replicates, len(truth)))
    with progress("Fitting replicates", n_replicates) as advance, collect_notices(mute=True):
        for replicate, seed in enumerate(rng.integers(2**31, size=n_replicates).tolist()):
            # No alarm is needed, and a quota is the one calibration that never refits.
            twin = make_detector(detector).set_params(calibration="quota")
            if "random_state" in twin.get_params(deep=False):
                twin.set_params(random_state=seed)
            scores[replicate] = _standardised(twin.fit(generate(rng)).anomaly_score(test))
            advance(1)
    squared_bias = np.mean((truth - scores.mean(axis=0)) ** 2)
    return BiasVariance(float(squared_bias), float(scores.var(axis=0).mean()))


def member_auroc(ensemble: Any, X: ArrayLike, y: ArrayLike) -> pd.Series:
    """The AU-ROC of each member of a fitted ensemble and, last, of the "ensemble" itself.

    Give it rows that the ensemble was not fitted on. Rows with no label are left out.
    """
    if not hasattr(ensemble, "member_scores"):
        raise TocsinError(f"{type(ensemble).__name__} is not an ensemble: it has no members.")
    scores = ensemble.member_scores(X)
    scores.insert(scores.shape[1], "ensemble", ensemble.anomaly_score(X), allow_duplicates=True)
    labels = read_labels(pd.Series(np.ravel(y), name="y"))
    if len(labels) != len(scores):
        raise TocsinError(f"There are {len(labels):,} labels but {len(scores):,} rows.")
    known = ~np.isnan(labels)
    return scores[known].apply(lambda column: auroc(labels[known], column)).rename("auroc")


def _standardised(scores: ArrayLike) -> Floats:
    column = np.asarray(scores, dtype=np.float64).reshape(-1, 1)
    return Scaling.learn(column).apply(column)[:, 0]
