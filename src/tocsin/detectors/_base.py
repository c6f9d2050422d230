"""The base class: validation, chunking, threads and calibration, once for every detector."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted, validate_data

from tocsin._checks import require_choice, require_count
from tocsin._feedback import progress
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration._rules import DEFAULT_RATE, RULES, check_rate
from tocsin.detectors._fitting import fit_and_calibrate
from tocsin.detectors._rows import Cause, Rows
from tocsin.errors import TocsinError
from tocsin.kernels._threads import blocks, parallel_map, thread_count, thread_limit
from tocsin.tables._options import check_width

_CHUNK_CELLS = 2**21
_LEAST_CHUNK = 256


@dataclass_transform(eq_default=False)
@dataclass(eq=False, repr=False)
class Detector(OutlierMixin, BaseEstimator):
    """A scikit-learn outlier detector whose alarms are calibrated.

    A subclass declares its parameters as dataclass fields and writes `_learn` and `_score`. What
    it learns goes in attributes that end with an underscore, which a model file stores.

    Parameters shared by every detector:
        false_alarm_rate: The share of normal rows that may alarm.
        calibration: "held_out", "chi2", "sigma" or "quota".
        n_jobs: Threads. None is every core. Results do not depend on it.
    """

    _: KW_ONLY
    false_alarm_rate: float | None = DEFAULT_RATE
    calibration: str = "held_out"
    n_jobs: int | None = None

    # Training scores already leave the row out, so they calibrate without a second fit.
    _leaves_one_out: ClassVar[bool] = False
    _chunk_rows: ClassVar[int] = 2**14

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, eq=False, repr=False)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from `X` and set the threshold. Only a supervised detector reads `y`."""
        values = self._validated(X, reset=True)
        names = getattr(self, "feature_names_in_", None)
        return self._fit_rows(
            Rows.of(
                values,
                training=True,
                in_time=self._needs_time,
                labels=self._labels(y, len(values)),
                names=None if names is None else tuple(names),
            )
        )

    def anomaly_score(self, X: ArrayLike) -> Floats:
        """One score per row. Higher is stranger."""
        rows = Rows.of(self._validated(X, reset=False), in_time=self._needs_time)
        with thread_limit(self.n_jobs):
            return self._score_all(rows)

    def p_value(self, X: ArrayLike) -> Floats:
        """The chance that a normal row scores at least as high."""
        scores = self.anomaly_score(X)
        return self.calibration_.p_values(scores)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The anomaly score negated: lower is stranger, as in scikit-learn."""
        return -self.anomaly_score(X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for an alarm."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        """−1 for an alarm, +1 otherwise."""
        return np.where(self.decision_function(X) < 0, -1, 1)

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

    # What a subclass writes.

    def _learn(self, rows: Rows) -> None:
        """Learn to score, with no calibration. Ensembles call this on their members."""
        raise NotImplementedError

    def _score(self, rows: Rows) -> Floats:
        """One finite score for each of a bounded chunk of rows."""
        raise NotImplementedError

    # What a subclass may change.

    def _explain(self, rows: Rows) -> list[list[Cause]] | None:
        """Why each row is strange, or None to leave that to the model's general account."""
        return None

    def _essential(self, names: tuple[str, ...]) -> list[int]:
        """The features that cannot be filled in. A row without one is neither used nor scored."""
        return []

    def _labels(self, y: ArrayLike | None, count: int) -> Bools | None:
        """The labels to learn from, True for an anomaly."""
        return None

    @property
    def _supervised(self) -> bool:
        """Whether it needs labels. Its score is then the log-odds of an anomaly."""
        return False

    @property
    def _expects_anomalies(self) -> bool:
        """Whether its training rows are taken to hold anomalies, which calibration must prune."""
        return False

    @property
    def _degrees_of_freedom(self) -> int | None:
        """Those of the χ² law that its scores follow, if they follow one."""
        return None

    @property
    def _needs_time(self) -> bool:
        """Whether it scores a series. It must then accept NaN, and steps with no history."""
        return False

    @property
    def _looks_ahead(self) -> bool:
        """Whether a score reads later rows, which only `detect` allows."""
        return False

    @property
    def _history(self) -> int:
        """How many earlier rows can affect a score. A stream keeps exactly these."""
        return 0

    @property
    def _warm_up(self) -> int:
        """For how many rows after the start or a missing value a score is only partial."""
        return self._history

    # The shared machinery.

    def _fit_rows(self, rows: Rows, *, within: bool = False) -> Self:
        """Fit and calibrate. `within` judges the training rows themselves, as `detect` does."""
        require_choice("calibration", self.calibration, RULES)
        if self.false_alarm_rate is not None or not self._supervised:
            check_rate(self.false_alarm_rate)
        check_width(rows.width)
        self.n_features_in_ = rows.width
        with thread_limit(self.n_jobs):
            self.training_scores_, self.calibration_ = fit_and_calibrate(self, rows, within)
        return self

    def _score_all(self, rows: Rows) -> Floats:
        """Score any number of rows, in chunks spread over the threads."""
        if not len(rows):
            return np.empty(0)
        if self._looks_ahead:
            return self._score(rows)
        if len(rows) <= _LEAST_CHUNK:
            return self._score(rows.with_history(self._history))
        share = -(-len(rows) // thread_count())
        size = max(_LEAST_CHUNK, min(share, self._chunk_rows, _CHUNK_CELLS // rows.width))
        with progress("Scoring", len(rows)) as advance:

            def score(chunk: slice) -> Floats:
                scores = self._score(rows.take(chunk).with_history(self._history))
                advance(len(scores))
                return scores

            return np.concatenate(parallel_map(score, blocks(len(rows), size)))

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
                ensure_all_finite="allow-nan" if self._needs_time else True,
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

    def _rng(self) -> np.random.Generator:
        seed = getattr(self, "random_state", 0)
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        elif seed is not None:
            require_count("random_state", seed, least=0)
        return np.random.default_rng(seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._needs_time
        tags.target_tags.required = self._supervised
        if self._supervised:
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
