"""The default detector for tables."""

from dataclasses import KW_ONLY

import pandas as pd
from numpy.typing import ArrayLike

from tocsin._types import Floats
from tocsin.detectors import KNN, GaussianMixture
from tocsin.detectors._base import Detector, require_choice
from tocsin.detectors._rows import Rows
from tocsin.ensembles._engine import member_frame
from tocsin.ensembles._mixed import Ensemble


class AutoEnsemble(Detector):
    training: str = "normal"
    _: KW_ONLY
    random_state: int | None = 0

    def member_scores(self, X: ArrayLike) -> pd.DataFrame:
        """Each member's normalised scores, one column per member."""
        rows = Rows.of(self._validated(X, reset=False))
        return member_frame(self.ensemble_.members_, rows)

    def _learn(self, rows: Rows) -> None:
        require_choice("training", self.training, ("normal", "mixed"))
        members = [KNN(3, max_samples=8192), GaussianMixture(2)]
        self.ensemble_ = Ensemble(members, random_state=int(self._rng().integers(2**31)))
        self.ensemble_._learn(rows)

    def _score(self, rows: Rows) -> Floats:
        return self.ensemble_._score(rows)

    @property
    def _expects_anomalies(self) -> bool:
        return self.training == "mixed"
