"""The one engine: members × views of the data × normaliser × combiner."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tocsin._checks import require_choice
from tocsin._feedback import progress
from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows, Tags, adapted
from tocsin.ensembles.base._combiners import COMBINERS, OWN_NORMALISER, Combiner
from tocsin.ensembles.base._normalisers import NORMALISERS, Normaliser
from tocsin.ensembles.base._views import View
from tocsin.kernels import parallel_map, thread_limit
from tocsin.registry import part

# Normalisers learn from this many training rows, so memory does not grow as rows × members.
NORMALISING_ROWS = 5_000


@part("member")
@dataclass(frozen=True)
class Member:
    detector: Detector
    view: View | None
    normaliser: Normaliser

    def scores(self, rows: Rows) -> Floats:
        return self.normaliser(self.detector.score_all(self.view(rows) if self.view else rows))


class Composite(Detector):
    """A detector made of others. Its tags and its history follow from theirs."""

    def _templates(self) -> Sequence[Any]:
        """The detectors it was given, unfitted."""
        raise NotImplementedError

    def _fitted(self) -> Sequence[Detector]:
        raise NotImplementedError

    @property
    def tags(self) -> Tags:
        given = [own.tags for own in self._templates() if isinstance(own, Detector)]
        return Tags(
            series=any(own.series for own in given),
            supervised=any(own.supervised for own in given),
            looks_ahead=any(own.looks_ahead for own in given),
            expects_anomalies=any(own.expects_anomalies for own in given),
        )

    @property
    def history(self) -> int:
        return max(fitted.history for fitted in self._fitted())

    @property
    def warm_up(self) -> int:
        return max(fitted.warm_up for fitted in self._fitted())


class Combined(Composite):
    """A fitted ensemble: `members_`, whose normalised scores `combiner_` makes into one."""

    if TYPE_CHECKING:  # At run time, the dataclass would make them parameters.
        members_: list[Member] = field(init=False)
        combiner_: Combiner = field(init=False)

    def member_scores(self, X: ArrayLike) -> pd.DataFrame:
        """Each member's normalised scores, one column per member."""
        rows = Rows.of(self._validated(X, reset=False), in_time=self.tags.series)
        with thread_limit(self.n_jobs):
            return pd.DataFrame({
                f"{number}: {member_name(detector)}": scores
                for number, (detector, scores) in enumerate(self._scores_by_member(rows))
            })  # fmt: skip

    def score_rows(self, rows: Rows) -> Floats:
        return self.combiner_(np.array([member.scores(rows) for member in self.members_]))

    def _scores_by_member(self, rows: Rows) -> list[tuple[Detector, Floats]]:
        return [(member.detector, member.scores(rows)) for member in self.members_]

    def _fitted(self) -> Sequence[Detector]:
        return [member.detector for member in self.members_]


class BaseEnsemble(Combined):
    """A subclass says which members there are, and which columns and rows each one gets.

    Members are not calibrated one by one, and their seeds come from the ensemble's.

    Parameters shared by every ensemble:
        normaliser: "zscore", "minmax", "rank" or "probability".
        combiner: "mean", "max", "median", "mean_rank", "aom" (average of maxima), "moa" (maximum
            of averages), "thresh" (sum of z-scores above `cut`) or "vote" (share above `cut`, with
            unanimous votes ranked by their least margin).
        n_buckets: For "aom" and "moa". None is the square root of the number of members.
        cut: None is 0 for "thresh", and for "vote" what 5% of training scores exceed.
    """

    _: KW_ONLY
    normaliser: str = "zscore"
    combiner: str = "mean"
    n_buckets: int | None = None
    cut: float | None = None
    random_state: int | None = 0

    def _new_members(self, rng: np.random.Generator) -> Sequence[Any]:
        return self._templates()

    def _draw_view(self, rows: Rows, rng: np.random.Generator) -> View | None:
        return None

    def _draw_rows(self, rows: Rows, rng: np.random.Generator) -> Rows:
        return rows

    def _choose(self, training: Floats) -> tuple[Sequence[int], ArrayLike | None]:
        """Which members to keep, given their normalised training scores, and their weights."""
        return range(len(training)), None

    def learn(self, rows: Rows) -> None:
        require_choice("normaliser", self.normaliser, NORMALISERS)
        require_choice("combiner", self.combiner, COMBINERS)
        fit_normaliser = NORMALISERS[OWN_NORMALISER.get(self.combiner, self.normaliser)]
        rng = self.seeded_generator()
        rows = replace(rows, shared_scaling=rows.scaling())
        sample = rows.at_most(NORMALISING_ROWS, rng)
        detectors = [adapted(template) for template in self._new_members(rng)]

        def fit_member(job: tuple[Detector, np.random.Generator]) -> tuple[Member, Floats]:
            detector, own_rng = job
            view = self._draw_view(rows, own_rng)
            learn_as_member(
                detector, self._draw_rows(view(rows) if view else rows, own_rng), own_rng
            )
            scores = detector.score_all(view(sample) if view else sample)
            member = Member(detector, view, fit_normaliser(scores))
            advance(1)
            return member, member.normaliser(scores)

        with progress("Fitting members", len(detectors)) as advance:
            jobs = zip(detectors, rng.spawn(len(detectors)), strict=True)
            fitted = parallel_map(fit_member, jobs)
        training = np.array([scores for _, scores in fitted])
        kept, weights = self._choose(training)
        self.members_ = [fitted[position][0] for position in kept]
        self.combiner_ = Combiner.fit(
            self.combiner, training[list(kept)], weights, self.n_buckets, self.cut, rng
        )


def learn_as_member(detector: Detector, rows: Rows, rng: np.random.Generator) -> None:
    if hasattr(detector, "random_state"):
        detector.random_state = int(rng.integers(2**31))
    if rows.labels is not None and not detector.tags.supervised:
        rows = replace(rows.take(~rows.labels), labels=None)
    detector.learn(rows)


def member_name(detector: Detector) -> str:
    return type(getattr(detector, "estimator", detector)).__name__
