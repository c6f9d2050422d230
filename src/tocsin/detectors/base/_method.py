"""What a detector's author writes: how to learn and how to score, before any calibration."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator

from tocsin._checks import require_count
from tocsin._feedback import progress
from tocsin._types import Floats
from tocsin.calibration import DEFAULT_RATE
from tocsin.detectors.base._cause import Band, Cause
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._tags import Tags
from tocsin.kernels import blocks, parallel_map, thread_count

_CHUNK_CELLS = 2**21
_LEAST_CHUNK = 256


@dataclass_transform(eq_default=False)
@dataclass(eq=False, repr=False)
class Method(BaseEstimator):
    """The part of a `Detector` that calibration and ensembles build on."""

    _: KW_ONLY
    false_alarm_rate: float | None = DEFAULT_RATE
    calibration: str = "held_out"
    n_jobs: int | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, eq=False, repr=False)

    def learn(self, rows: Rows) -> None:
        """Learn to score, with no calibration."""
        raise NotImplementedError

    def score_rows(self, rows: Rows) -> Floats:
        """One finite score for each of a bounded chunk of rows. Higher is stranger."""
        raise NotImplementedError

    def explain(self, rows: Rows) -> list[list[Cause]] | None:
        """Why each row is strange, or None to leave that to a general model of the columns."""
        return None

    def expect(self, rows: Rows) -> Band | None:
        """What it expects of every feature, in that feature's own units, if it can say."""
        return None

    @property
    def tags(self) -> Tags:
        """What it can do. A subclass may set a plain class attribute instead."""
        return Tags()

    @property
    def history(self) -> int:
        """How many earlier rows can affect a score. A stream keeps exactly these."""
        return 0

    @property
    def warm_up(self) -> int:
        """For how many rows after the start or a missing value a score is only partial."""
        return self.history

    def _essential(self, names: tuple[str, ...]) -> list[int]:
        """The features that cannot be filled in. A row without one is neither used nor scored."""
        return []

    @property
    def _degrees_of_freedom(self) -> int | None:
        """Those of the χ² law that its scores follow, if they follow one."""
        return None

    def _normal_scores(self, held_out: Floats, rows: Rows) -> Floats:
        """Those held-out scores of a series, in time order, that its threshold is set on."""
        return held_out

    def _score_all(self, rows: Rows) -> Floats:
        """Score any number of rows, in chunks spread over the threads."""
        if not len(rows):
            return np.empty(0)
        if self.tags.looks_ahead:
            return self.score_rows(rows)
        if len(rows) <= _LEAST_CHUNK:
            return self.score_rows(rows.with_history(self.history))
        share = -(-len(rows) // thread_count())
        size = max(_LEAST_CHUNK, min(share, self.tags.chunk_rows, _CHUNK_CELLS // rows.width))
        with progress("Scoring", len(rows)) as advance:

            def score(chunk: slice) -> Floats:
                scores = self.score_rows(rows.take(chunk).with_history(self.history))
                advance(len(scores))
                return scores

            return np.concatenate(parallel_map(score, blocks(len(rows), size)))

    def _rng(self) -> np.random.Generator:
        seed = getattr(self, "random_state", 0)
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        elif seed is not None:
            require_count("random_state", seed, least=0)
        return np.random.default_rng(seed)
