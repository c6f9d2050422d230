"""Another library's detector, as one of ours."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, clone

from tocsin._types import Floats
from tocsin.detectors.base._detector import Detector
from tocsin.detectors.base._rows import Rows
from tocsin.errors import TocsinError


class Adapter(Detector):
    """A scikit-learn or PyOD detector, given standardised rows and turned so higher is stranger.

    `fit`, `detect` and every ensemble apply it for you. Such a model cannot be saved, since the
    other library's state needs pickle.
    """

    estimator: Any
    _: KW_ONLY
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        estimator, rng = unfitted(self.estimator), self._rng()
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
            elif name.endswith("novelty"):  # Without it, scikit-learn's LOF cannot score new rows.
                estimator.set_params(**{name: True})
        last = _last_step(estimator)
        scores = any(hasattr(last, name) for name in ("score_samples", "decision_function"))
        if isinstance(last, ClassifierMixin) or not scores:
            raise TocsinError(
                f"{type(last).__name__} cannot be a detector: that takes a fit without "
                "labels, and score_samples or decision_function."
            )
        self.scaling_ = rows.scaling()
        self.estimator_ = estimator.fit(self.scaling_.apply(rows.table))
        # These leave a row out of its own neighbours, which scoring it again would not.
        own = getattr(last, "decision_scores_", None)
        if hasattr(last, "negative_outlier_factor_"):
            own = -last.negative_outlier_factor_
        self.own_scores_ = {}
        if own is not None and rows.ids is not None:
            self.own_scores_ = dict(zip(rows.ids.tolist(), own, strict=True))

    def score_rows(self, rows: Rows) -> Floats:
        points = self.scaling_.apply(rows.table)
        # Only PyOD has this attribute, and there higher is stranger already.
        if hasattr(_last_step(self.estimator_), "decision_scores_"):
            scores = self.estimator_.decision_function(points)
        elif hasattr(self.estimator_, "score_samples"):
            scores = -self.estimator_.score_samples(points)
        else:
            scores = -self.estimator_.decision_function(points)
        if rows.ids is not None:
            scores = list(map(self.own_scores_.get, rows.ids.tolist(), scores))
        return np.clip(np.asarray(scores, dtype=np.float64), -1e100, 1e100)


def adapted(estimator: object) -> Detector:
    """An unfitted copy of any detector, as one of ours."""
    copy = unfitted(estimator)
    return copy if isinstance(copy, Detector) else Adapter(copy)


def unfitted(estimator: object) -> Any:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TocsinError(f"Expected a detector, such as KNN(); got {estimator!r}.")
    return clone(estimator)


def _last_step(estimator: Any) -> Any:
    """What does the detecting, and so decides the sign."""
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator
