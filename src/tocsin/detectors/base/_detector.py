"""The base class: scikit-learn's interface and calibration, once for every detector."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted, validate_data

from tocsin._checks import require_choice
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import RULES, check_rate
from tocsin.detectors.base._fitting import fit_and_calibrate
from tocsin.detectors.base._method import Method
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._tags import Tags
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.metrics.base import as_flags
from tocsin.tables.io import check_width

_INVERTED = (
    "decision_function is lower for an anomaly, but the labels given to fit mark anomalies with 1. "
    'So scoring="roc_auc" or "average_precision" is inverted. Use '
    "scoring=tocsin.pipeline.anomaly_scorer(), or call anomaly_score."
)


class Detector(OutlierMixin, Method):
    """A scikit-learn outlier detector whose alarms are calibrated.

    A subclass declares its parameters as dataclass fields and writes `learn` and `score_rows`.
    What it learns goes in attributes that end with an underscore, which a model file stores.

    Parameters shared by every detector:
        false_alarm_rate: The share of normal rows that may alarm.
        calibration: "held_out", "chi2", "sigma" or "quota".
        n_jobs: Threads. None is every core. Results do not depend on it.

    >>> class FromMean(Detector):
    ...     def learn(self, rows):
    ...         self.mean_ = rows.table.mean(axis=0)
    ...     def score_rows(self, rows):
    ...         return np.abs(rows.table - self.mean_).max(axis=1)
    >>> FromMean().fit(np.random.default_rng(0).normal(size=(300, 2))).predict([[0, 0], [0, 9]])
    array([ 1, -1])
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from `X` and set the threshold. Only a supervised detector reads `y`."""
        values = self._validated(X, reset=True)
        names = getattr(self, "feature_names_in_", None)
        self._fitted_with_flags = _flags_anomalies(y)
        return self.fit_rows(
            Rows.of(
                values,
                training=True,
                in_time=self.tags.series,
                labels=self._labels(y, len(values)),
                names=None if names is None else tuple(names),
            )
        )

    def anomaly_score(self, X: ArrayLike) -> Floats:
        """One score per row. Higher is stranger."""
        rows = Rows.of(self._validated(X, reset=False), in_time=self.tags.series)
        with thread_limit(self.n_jobs):
            return self.score_all(rows)

    def p_value(self, X: ArrayLike) -> Floats:
        """The chance that a normal row scores at least as high."""
        scores = self.anomaly_score(X)
        return self.calibration_.p_values(scores)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The anomaly score negated: lower is stranger, as in scikit-learn."""
        return -self.anomaly_score(X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for an alarm."""
        if getattr(self, "_fitted_with_flags", False):
            warnings.warn(_INVERTED, stacklevel=2)
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        """−1 for an alarm, +1 otherwise."""
        return np.where(self.score_samples(X) < self.offset_, -1, 1)

    def fit_predict(self, X: ArrayLike, y: ArrayLike | None = None) -> Ints:
        """`fit`, then `predict` on the same rows. To find anomalies among them, use `detect`."""
        return self.fit(X, y).predict(X)

    @property
    def threshold_(self) -> float:
        """A row alarms when its anomaly score is above this."""
        return self.calibration_.threshold

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def fit_rows(self, rows: Rows, *, within: bool = False) -> Self:
        """Fit and calibrate. `within` judges the training rows themselves, as `detect` does."""
        require_choice("calibration", self.calibration, RULES)
        if self.false_alarm_rate is not None or not self.tags.supervised:
            check_rate(self.false_alarm_rate)
        check_width(rows.width)
        self.n_features_in_ = rows.width
        with thread_limit(self.n_jobs):
            self.training_scores_, self.calibration_ = fit_and_calibrate(self, rows, within)
        return self

    def _labels(self, y: ArrayLike | None, count: int) -> Bools | None:
        if not self.tags.supervised:
            return None
        if y is None:
            raise TocsinError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Give it labels, with 1 for an anomaly."
            )
        labels = as_flags(y, "labels")
        if len(labels) != count:
            raise TocsinError(f"y needs one label for each of {count:,} rows; got {len(labels):,}.")
        return labels

    def _validated(self, X: ArrayLike, *, reset: bool) -> Floats:
        if not reset and "calibration_" not in vars(self):
            check_is_fitted(self, "calibration_")
        if not reset and self._is_plain(X):
            return np.array(X, order="C", copy=None)
        try:
            return validate_data(
                self,
                X,
                reset=reset,
                dtype=np.float64,
                order="C",
                ensure_all_finite="allow-nan" if self.tags.series or self.tags.fills else True,
                ensure_min_samples=2 if reset else 1,
            )
        except ValueError as error:
            raise TocsinError(str(error)) from error

    def _is_plain(self, X: ArrayLike) -> bool:
        """Whether `X` needs none of scikit-learn's checks, which cost more than scoring a row."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(X).all())
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.tags.series or self.tags.fills
        tags.target_tags.required = self.tags.supervised
        if self.tags.supervised:
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _flags_anomalies(y: ArrayLike | None) -> bool:
    """Whether `y` is mostly 0, with a few 1s."""
    labels = np.asarray([] if y is None else y)
    if labels.dtype.kind not in "biuf" or not labels.size:
        return False
    return bool(np.isin(labels, (0, 1)).all() and 0 < labels.mean() < 0.25)


class SeriesDetector(Detector):
    """A detector of rows in time order. Its `history` says how far back a score may read.

    >>> class Jump(SeriesDetector):
    ...     history = 1
    ...     def learn(self, rows):
    ...         pass
    ...     def score_rows(self, rows):
    ...         return np.nan_to_num(np.ptp(rows.windows(2), axis=1)).max(axis=1)
    >>> Jump().fit(np.random.default_rng(0).normal(size=(300, 1))).predict([[0], [20], [20]])
    array([ 1, -1,  1])
    """

    @property
    def tags(self) -> Tags:
        return Tags(series=True)
