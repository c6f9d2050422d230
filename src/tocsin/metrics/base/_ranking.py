"""How well scores rank the anomalous rows, whatever the threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tocsin._types import Bools, Floats, Ints
from tocsin.metrics.base._inputs import labels_and_scores
from tocsin.metrics.base._undefined import one_class, undefined


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that an anomalous row outscores a normal one, with ties counting half.

    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    labels, scores = labels_and_scores(labels, scores)
    if reason := one_class(labels):
        return undefined("AU-ROC", reason)
    return Ranking.of(labels, scores).auroc()


def average_precision(labels: ArrayLike, scores: ArrayLike) -> float:
    """The mean, over the anomalous rows, of the precision at the threshold that first flags each.

    >>> average_precision([0, 1, 0, 0], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    labels, scores = labels_and_scores(labels, scores)
    if reason := one_class(labels):
        return undefined("Average precision", reason)
    return Ranking.of(labels, scores).average_precision()


@dataclass(frozen=True)
class Ranking:
    """The scores of each class in rising order. It needs no sort by index, which is far slower."""

    anomalous: Floats
    normal: Floats

    @classmethod
    def of(cls, labels: Bools, scores: Floats) -> Self:
        return cls(np.sort(scores[labels]), np.sort(scores[~labels]))

    def auroc(self) -> float:
        below = np.searchsorted(self.normal, self.anomalous, "left").mean()
        up_to = np.searchsorted(self.normal, self.anomalous, "right").mean()
        return float((below + up_to) / 2 / len(self.normal))

    def average_precision(self) -> float:
        true, false = self._alarms()
        return float((true / (true + false)).mean())

    def best_threshold(self) -> float:
        """The highest t for which `scores >= t` has the best F1."""
        true, false = self._alarms()
        f1 = 2 * true / (true + false + len(self.anomalous))
        return float(self.anomalous[::-1][f1[::-1].argmax()])

    def _alarms(self) -> tuple[Ints, Ints]:
        """The true and the false alarms with the threshold at each anomalous score."""
        return (
            len(self.anomalous) - np.searchsorted(self.anomalous, self.anomalous),
            len(self.normal) - np.searchsorted(self.normal, self.anomalous),
        )
