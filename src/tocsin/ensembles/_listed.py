"""Ensembles of a list of different detectors."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_between
from tocsin._types import Floats
from tocsin.detectors import KNN, GaussianMixture, IsolationForest
from tocsin.ensembles.base import BaseEnsemble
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
    """Any detectors, normalised and combined.

    Parameters:
        detectors: Ours, scikit-learn's or PyOD's. None is a KNN, a mixture and a forest.
        weights: One per detector.
    """

    _: KW_ONLY
    weights: Sequence[float] | None = None

    def _choose(self, training: Floats) -> tuple[Sequence[int], ArrayLike | None]:
        return range(len(training)), self.weights


class Select(_OfList):
    """Only those detectors that agree with the consensus (Rayana and Akoglu 2016).

    After fitting, `kept_` holds their positions in `detectors`, best first.

    Parameters:
        top_share: The share of rows that the consensus calls anomalous.
    """

    _: KW_ONLY
    top_share: float = 0.05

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
