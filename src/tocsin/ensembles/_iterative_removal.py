"""A sequential ensemble: take the outliers out of the training rows, and look again."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin._types import Bools, Floats
from tocsin.calibration import CONSERVATIVE, pruned_law, thinned
from tocsin.detectors import KNN
from tocsin.detectors.base import Detector, Rows, Tags, adapted
from tocsin.ensembles.base import Composite, learn_as_member

_FIRST_DROPPED = 0.05


class IterativeRemoval(Composite):
    """Fit, drop the rows past a conservative limit, and refit (Barbará et al. 2003).

    Every round scores all the rows, so a dropped row can return. The first round therefore drops
    the top 5% whatever their scores, which uncovers outliers that mask one another.
    `removed_` lists the rows left out at the end.

    Parameters:
        tail_probability: The share that clean data should lose.
        max_share: Never drop more than this share of the rows.
        max_rounds: Never refit more often than this.

    >>> from tocsin.detectors import Hotelling
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> X[:8] += 8
    >>> set(range(8)) <= set(IterativeRemoval(Hotelling()).fit(X).removed_)
    True
    """

    detector: Any = None
    _: KW_ONLY
    tail_probability: float = CONSERVATIVE
    max_share: float = 0.15
    max_rounds: int = 10
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_between("tail_probability", self.tail_probability, 0, 0.1)
        require_between("max_share", self.max_share, 0, 0.5)
        require_count("max_rounds", self.max_rounds)
        assert rows.ids is not None
        # One seed for all rounds, or chance alone would keep changing the rows.
        seed = self.seeded_generator().integers(2**31)
        dropped, tried = np.zeros(len(rows), dtype=bool), set()
        for refits in range(self.max_rounds + 1):
            self.detector_ = adapted(*self._templates())
            learn_as_member(self.detector_, rows.take(~dropped), np.random.default_rng(seed))
            self.removed_, self.n_rounds_ = rows.ids[dropped], refits
            if refits == self.max_rounds:
                break
            scores = self.detector_.score_all(rows)
            if refits == 0 and self.max_rounds > 1:
                dropped = _highest(scores, min(self.max_share, _FIRST_DROPPED))
                continue
            tried.add(np.packbits(dropped).tobytes())
            law, _ = pruned_law(thinned(scores), self.tail_probability)
            strange = law.p_values(scores) <= self.tail_probability
            dropped = strange & _highest(scores, self.max_share)
            if np.packbits(dropped).tobytes() in tried:  # It has converged, or entered a cycle.
                break

    def score_rows(self, rows: Rows) -> Floats:
        return self.detector_.score_all(rows)

    def _templates(self) -> Sequence[Any]:
        return [KNN() if self.detector is None else self.detector]

    def _fitted(self) -> Sequence[Detector]:
        return [self.detector_]

    @property
    def tags(self) -> Tags:
        outside = adapted(*self._templates()).tags.unknown_scale
        return replace(super().tags, expects_anomalies=True, unknown_scale=outside)


def _highest(scores: Floats, share: float) -> Bools:
    return scores > np.quantile(scores, 1 - share, method="higher")
