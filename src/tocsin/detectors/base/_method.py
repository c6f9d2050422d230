"""What a detector's author writes: how to learn and how to score, before any calibration."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator

from tocsin._checks import require_count
from tocsin._feedback import progress
from tocsin._types import Floats
from tocsin.calibration import DEFAULT_RATE, Calibration, held_out_in_time, within_budget
from tocsin.detectors.base._cause import Band, Cause
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._tags import Tags
from tocsin.errors import TocsinError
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
        # What is learned ends with an underscore. It may be annotated, but it is no parameter.
        declared = inspect.get_annotations(cls)
        cls.__annotations__ = {
            name: kind for name, kind in declared.items() if name == "_" or not name.endswith("_")
        }
        if "__init__" in vars(cls):
            type.__setattr__(cls, "__init__", _with_shared_parameters(cls))
        elif cls.__annotations__:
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

    def essential_features(self, names: tuple[str, ...]) -> list[int]:
        """The features that cannot be filled in. A row without one is neither used nor scored."""
        return []

    @property
    def _degrees_of_freedom(self) -> int | None:
        """Those of the χ² law that its scores follow, if they follow one."""
        return None

    def calibrate_series(self, held_out: Floats, budget: float | None) -> Calibration:
        """A series' calibration, from unseen rows' scores and any budget of incidents per row."""
        assert self.false_alarm_rate is not None
        if budget:
            return within_budget(held_out, budget)
        return held_out_in_time(held_out, self.false_alarm_rate)

    def score_all(self, rows: Rows) -> Floats:
        """Score any number of rows, in chunks spread over the threads."""
        if not len(rows):
            return np.empty(0)
        if self.tags.looks_ahead:
            return self._checked_scores(rows)
        if len(rows) <= _LEAST_CHUNK:
            return self._checked_scores(rows.with_history(self.history))
        share = -(-len(rows) // thread_count())
        size = max(_LEAST_CHUNK, min(share, self.tags.chunk_rows, _CHUNK_CELLS // rows.width))
        with progress("Scoring", len(rows)) as advance:

            def score(chunk: slice) -> Floats:
                scores = self._checked_scores(rows.take(chunk).with_history(self.history))
                advance(len(scores))
                return scores

            return np.concatenate(parallel_map(score, blocks(len(rows), size)))

    def _checked_scores(self, rows: Rows) -> Floats:
        """A NaN would pass for a quiet row, so a detector that gives one is stopped here."""
        scores, name = np.asarray(self.score_rows(rows), dtype=np.float64), type(self).__name__
        if scores.shape != (len(rows),):
            raise TocsinError(f"{name} gave scores of shape {scores.shape} for {len(rows):,} rows.")
        if not np.isfinite(scores).all() and not np.isnan(rows.table[~np.isfinite(scores)]).all():
            hint = " In a series, values and earlier rows may be NaN." * self.tags.series
            raise TocsinError(f"{name} gave a score that is not a finite number.{hint}")
        return scores

    def seeded_generator(self) -> np.random.Generator:
        seed = getattr(self, "random_state", 0)
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        elif seed is not None:
            require_count("random_state", seed, least=0)
        return np.random.default_rng(seed)


def _with_shared_parameters(cls: type[Method]) -> Callable[..., None]:
    """Let a class's own `__init__` take every detector's parameters, where `clone` sees them."""
    init, own = cls.__init__, inspect.signature(cls.__init__).parameters
    shared = {one.name: getattr(cls, one.name) for one in fields(Method) if one.name not in own}

    @functools.wraps(init)
    def extended(self: Method, *args: Any, **keywords: Any) -> None:
        given = {name: keywords.pop(name) for name in shared if name in keywords}
        init(self, *args, **keywords)
        self.__dict__.update(given)

    named = [one for one in own.values() if one.kind is not one.VAR_KEYWORD]
    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    added = [keyword(name, default=default) for name, default in shared.items()]
    vars(extended)["__signature__"] = inspect.Signature([*named, *added])
    return extended
