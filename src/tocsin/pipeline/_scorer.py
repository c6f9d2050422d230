"""A scorer for scikit-learn's searches, for labels in which 1 is an anomaly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tocsin._checks import require_choice
from tocsin.metrics import auroc, average_precision, point_metrics
from tocsin.tables.parsing import read_labels

_OF_SCORES = {"auroc": auroc, "average_precision": average_precision}
_OF_ALARMS = ("f1", "precision", "recall", "accuracy")


def anomaly_scorer(
    metric: str = "auroc", *, anomaly_label: object = None
) -> Callable[[Any, Any, ArrayLike], float]:
    """For `scoring=` in `GridSearchCV` or `cross_val_score`.

    scikit-learn's outlier detectors give anomalies low scores, so its own "roc_auc" rewards the
    worst detector when 1 labels an anomaly. This scorer turns the sign.

    Parameters:
        metric: "auroc", "average_precision", "f1", "precision", "recall" or "accuracy".
        anomaly_label: The label of an anomaly, if it is not 1, true or "anomaly".

    >>> from tocsin.detectors import KNN
    >>> history = np.random.default_rng(0).normal(size=(100, 2))
    >>> anomaly_scorer()(KNN().fit(history), [[0, 0], [9, 9]], [0, 1])
    1.0
    """
    require_choice("metric", metric, (*_OF_SCORES, *_OF_ALARMS))
    return partial(_score, metric=metric, anomaly_label=anomaly_label)


def _score(estimator: Any, X: Any, y: ArrayLike, *, metric: str, anomaly_label: object) -> float:
    labels = read_labels(pd.Series(np.ravel(y), name="y"), anomaly_label)
    known = ~np.isnan(labels)
    if metric in _OF_SCORES:
        return _OF_SCORES[metric](labels[known], -estimator.score_samples(X)[known])
    alarms = estimator.predict(X)[known] == -1
    return float(getattr(point_metrics(labels[known], alarms), metric))
