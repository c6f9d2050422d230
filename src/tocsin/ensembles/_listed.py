"""Ensembles of a list of different detectors."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_between
from tocsin._types import Floats
from tocsin.detectors import KNN, GaussianMixture, IsolationForest
from tocsin.detectors.base import Rows
from tocsin.ensembles.base import BaseEnsemble, View
from tocsin.errors import TocsinError


class _OfList(BaseEnsemble):
    detectors: Sequence[Any] | None = None

    def _templates(self) -> Sequence[Any]:
        if self.detectors is None:
            return [KNN(), GaussianMixture(), IsolationForest()]
        if not isinstance(self.detectors, list | tuple) or not self.detectors:
            raise TocsinError("detectors must be a list of at least one detector.")
        return self.detectors


class Ensemble(_OfList):
    """Any detectors, normalised and combined (Aggarwal and Sathe 2017).

    Parameters:
        detectors: Ours, scikit-learn's or PyOD's. None is a KNN, a mixture and a forest.
        weights: One per detector.

    >>> from tocsin.detectors import KNN, PCA
    >>> related = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 1], [0, 0.1]]
    >>> ensemble = Ensemble([KNN(), PCA(n_components=1)], combiner="max").fit(related)
    >>> ensemble.predict([[0, 0], [9, 9], [1, -1]])  # PCA alone would miss the second
    array([ 1, -1, -1])
    """

    _: KW_ONLY
    weights: Sequence[float] | None = None

    def _choose(self, training: Floats) -> tuple[Sequence[int], ArrayLike | None]:
        return range(len(training)), self.weights


class Select(_OfList):
    """Only those detectors that agree with the consensus (Rayana and Akoglu 2016).

    After fitting, `kept_` holds their positions in `detectors`, best first.

    Parameters:
        detectors: A list, or one ensemble such as `FeatureBagging()`, whose members it then prunes.
        top_share: The share of rows that the consensus calls anomalous.

    >>> from tocsin.detectors import KNN, PCA, Hotelling
    >>> X = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 1], [0, 0.5]]
    >>> X[:10] += 8  # along the leading component, where PCA is blind
    >>> 2 in Select([KNN(20), Hotelling(), PCA(n_components=1)]).fit(X).kept_
    False
    """

    detectors: Sequence[Any] | BaseEnsemble | None = None
    _: KW_ONLY
    top_share: float = 0.05

    @property
    def _source(self) -> Any:
        """What says which members there are, and which columns and rows each gets."""
        return self.detectors if isinstance(self.detectors, BaseEnsemble) else super()

    def _templates(self) -> Sequence[Any]:
        return self._source._templates()

    def _new_members(self, rng: np.random.Generator) -> Sequence[Any]:
        return self._source._new_members(rng)

    def _draw_view(self, rows: Rows, rng: np.random.Generator) -> View | None:
        return self._source._draw_view(rows, rng)

    def _draw_rows(self, rows: Rows, rng: np.random.Generator) -> Rows:
        return self._source._draw_rows(rows, rng)

    def _choose(self, training: Floats) -> tuple[Sequence[int], ArrayLike | None]:
        require_between("top_share", self.top_share, 0, 1)
        consensus = training.mean(axis=0)
        truth = (consensus >= np.quantile(consensus, 1 - self.top_share)).astype(float)
        best, *others = np.argsort([-_correlation(s, truth) for s in training], kind="stable")
        self.kept_, total = [int(best)], training[best]
        for other in others:
            if _correlation(total + training[other], truth) >= _correlation(total, truth):
                self.kept_.append(int(other))
                total = total + training[other]
        return self.kept_, None


def _correlation(scores: Floats, truth: Floats) -> float:
    if not (np.ptp(scores) and np.ptp(truth)):
        return 0.0
    return round(float(np.corrcoef(scores, truth)[0, 1]), 9)
