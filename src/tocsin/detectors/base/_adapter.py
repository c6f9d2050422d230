"""Another library's detector, as one of ours."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone

from tocsin._feedback import counted
from tocsin._types import Floats
from tocsin.detectors.base._detector import Detector
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._tags import Tags
from tocsin.errors import TocsinError
from tocsin.tables.schema import as_frame


class Adapter(Detector):
    """A scikit-learn or PyOD detector, given standardised rows and turned so higher is stranger.

    A pipeline that picks columns by name or by type is given a frame, in the columns' own units.

    `fit`, `detect` and every ensemble apply it for you. Such a model cannot be saved, since the
    other library's state needs pickle.

    >>> from sklearn.neighbors import KernelDensity
    >>> history = np.random.default_rng(0).normal(size=(200, 2))
    >>> Adapter(KernelDensity(), false_alarm_rate=0.01).fit(history).predict([[0, 0], [6, 6]])
    array([ 1, -1])
    """

    tags = Tags(unknown_scale=True)

    estimator: Any
    _: KW_ONLY
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        estimator, rng = unfitted(self.estimator), self.seeded_generator()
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
        self.scaling_, self.names_ = rows.scaling(), None
        if rows.names and _picks_columns(estimator):
            self.names_, self.kinds_ = rows.names, rows.constraints.kinds
        self.estimator_ = estimator.fit(self._input(rows))
        # These leave a row out of its own neighbours, which scoring it again would not.
        own = getattr(last, "decision_scores_", None)
        if hasattr(last, "negative_outlier_factor_"):
            own = -last.negative_outlier_factor_
        self.own_scores_ = {}
        if own is not None and rows.ids is not None:
            self.own_scores_ = dict(zip(rows.ids.tolist(), own, strict=True))

    def score_rows(self, rows: Rows) -> Floats:
        points = self._input(rows)
        # Only PyOD has this attribute, and there higher is stranger already.
        if hasattr(_last_step(self.estimator_), "decision_scores_"):
            scores = self.estimator_.decision_function(points)
        elif hasattr(self.estimator_, "score_samples"):
            scores = -self.estimator_.score_samples(points)
        else:
            scores = -self.estimator_.decision_function(points)
        if rows.ids is not None:
            scores = list(map(self.own_scores_.get, rows.ids.tolist(), scores))
        scores = np.asarray(scores, dtype=np.float64)
        if wrong := int((~np.isfinite(scores)).sum()):
            raise TocsinError(
                f"{type(_last_step(self.estimator_)).__name__} gave {counted(wrong, 'score')} "
                f"that {'is' if wrong == 1 else 'are'} not finite, which no threshold can judge. "
                "Change its settings, or use another detector."
            )
        return np.clip(scores, -1e100, 1e100)

    def _input(self, rows: Rows) -> Floats | pd.DataFrame:
        if self.names_ is None:
            return self.scaling_.apply(rows.table)
        return as_frame(rows.table, self.names_, self.kinds_)


def adapted(estimator: object) -> Detector:
    """An unfitted copy of any detector, as one of ours."""
    copy = unfitted(estimator)
    return copy if isinstance(copy, Detector) else Adapter(copy)


def unfitted(estimator: object) -> Any:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TocsinError(f"Expected a detector, such as KNN(); got {estimator!r}.")
    return clone(estimator)


def _picks_columns(estimator: Any) -> bool:
    """Whether a `ColumnTransformer` at its start picks columns by name or by type."""
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1]
    picks = [columns for _, _, columns in getattr(estimator, "transformers", ())]
    return any(callable(own) or any(isinstance(one, str) for one in np.ravel(own)) for own in picks)


def _last_step(estimator: Any) -> Any:
    """What does the detecting, and so decides the sign."""
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator
