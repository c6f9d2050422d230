"""Another library's detector, as one of ours."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import clone

from tocsin._types import Floats
from tocsin.detectors._base import Detector
from tocsin.detectors._rows import Rows
from tocsin.errors import TocsinError


class Adapter(Detector):
    """A scikit-learn or PyOD detector, given standardised rows and turned so higher is stranger.

    `fit`, `detect` and every ensemble apply it for you. Such a model cannot be saved, since the
    other library's state needs pickle.
    """

    estimator: Any
    _: KW_ONLY
    random_state: int | None = 0

    def _learn(self, rows: Rows) -> None:
        estimator = clone(self.estimator)
        settings = estimator.get_params()
        if settings.get("random_state", 0) is None:
            estimator.set_params(random_state=int(self._rng().integers(2**31)))
        if "novelty" in settings:  # Without it, scikit-learn's LOF cannot score new rows.
            estimator.set_params(novelty=True)
        if not any(hasattr(estimator, name) for name in ("score_samples", "decision_function")):
            raise TocsinError(
                f"{type(estimator).__name__} cannot be a detector: it has neither score_samples "
                "nor decision_function."
            )
        self.scaling_ = rows.scaling()
        self.estimator_ = estimator.fit(self.scaling_.apply(rows.table))
        # These leave a row out of its own neighbours, which scoring it again would not.
        own = getattr(estimator, "decision_scores_", None)
        if hasattr(estimator, "negative_outlier_factor_"):
            own = -estimator.negative_outlier_factor_
        self.own_scores_ = {}
        if own is not None and rows.ids is not None:
            self.own_scores_ = dict(zip(rows.ids.tolist(), own, strict=True))

    def _score(self, rows: Rows) -> Floats:
        points = self.scaling_.apply(rows.table)
        if hasattr(self.estimator_, "decision_scores_"):  # PyOD, where higher is stranger already.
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
    if isinstance(estimator, Detector):
        return clone(estimator)
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TocsinError(f"Expected a detector, such as KNN(); got {estimator!r}.")
    return Adapter(estimator)
