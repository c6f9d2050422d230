"""The protocol of a detector that goes on learning: score, then learn, with explicit state."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base._cause import Band, Cause
from tocsin.detectors.base._detector import SeriesDetector
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._tags import Tags


class Feedback(Enum):
    """What a person says of a stretch that a stream has scored."""

    # The level that it is at is the new normal, if it still goes on.
    ACCEPT = auto()
    # The same, and departures like it are no longer to alarm.
    NORMAL = auto()
    # Nothing is to be learned from it. This takes back either of the others.
    FAULT = auto()


class Change(NamedTuple):
    """At this row a stream took a lasting change as the new normal. Levels are in its units."""

    row: int
    feature: int
    old: float
    new: float


class Advance(NamedTuple):
    """An adapting detector's verdicts on new rows, and its state after them.

    Attributes:
        scores: NaN for a row with no value.
        causes: An entry for each alarm, if they were asked for and it can give them.
        accepted: By row and feature, the level that the feature is still away from, or NaN.
    """

    state: Any
    scores: Floats
    p_values: Floats
    alarms: Bools
    partial: Bools
    causes: Sequence[list[Cause]] = ()
    band: Band | None = None
    accepted: Floats | None = None
    changes: Sequence[Change] = ()


class AdaptiveDetector(SeriesDetector):
    """A detector whose streams go on learning. It changes neither itself nor a given state.

    To be saved, a state holds only arrays, numbers and text, in tuples, lists or dictionaries.
    """

    @property
    def tags(self) -> Tags:
        return Tags(series=True, adapts=True)

    def start(self) -> Any:
        """The state of a stream that has seen no rows."""
        raise NotImplementedError

    def advance(self, rows: Rows, state: Any, *, explain: bool, band: bool) -> Advance:
        """Judge each row, then learn from it. How rows are cut into calls must change nothing."""
        raise NotImplementedError

    def threshold(self, state: Any) -> float:
        """The score above which the next row alarms."""
        return self.threshold_

    def teach(self, rows: Rows, state: Any, feedback: Feedback) -> Any:
        """The state after a person's word on these past rows."""
        return state

    @classmethod
    def advance_together(
        cls, streams: Sequence[tuple[Any, Any]], rows: Rows, *, band: bool
    ) -> Iterator[tuple[Ints, Advance]]:
        """Advance some of many streams, each a detector and its state, by one of `rows` each.

        Gives groups: their places, and an `Advance` with a row and a state for each stream. The
        streams that it leaves out go through `advance`, so this only saves time.
        """
        return iter(())

    def compact(self, state: Any) -> None:
        """Take less memory while this stream waits among thousands. No value may change."""


class OnlineDetector(AdaptiveDetector):
    """An adapting detector that is written a row at a time. It sees only rows that have a value.

    >>> class Follower(OnlineDetector):
    ...     def learn(self, rows):
    ...         self.mean_ = np.nanmean(rows.table, axis=0)
    ...     def start(self):
    ...         return self.mean_
    ...     def score_one(self, row, state):
    ...         return np.nanmax(np.abs(row - state))
    ...     def learn_one(self, row, state):
    ...         return state + 0.5 * np.nan_to_num(row - state)
    >>> model = Follower().fit(np.random.default_rng(0).normal(size=(300, 1)))
    >>> model.predict(np.full((6, 1), 20.0))[[0, 5]]
    array([-1,  1])
    """

    def score_one(self, row: Floats, state: Any) -> float:
        raise NotImplementedError

    def learn_one(self, row: Floats, state: Any) -> Any:
        """The state after this row."""
        raise NotImplementedError

    def advance(self, rows: Rows, state: Any, *, explain: bool, band: bool) -> Advance:
        scores, state = self._run(rows, state)
        p_values = np.where(np.isnan(scores), np.nan, self.calibration_.p_values(scores))
        partial = np.any(np.isnan(rows.table), axis=1)
        return Advance(state, scores, p_values, self.calibration_.alarms(scores), partial)

    def score_rows(self, rows: Rows) -> Floats:
        return self._run(rows, self.start())[0]

    def score_all(self, rows: Rows) -> Floats:
        """Each score depends on all earlier rows, so they cannot be cut into chunks."""
        return self._checked_scores(rows)

    def _run(self, rows: Rows, state: Any) -> tuple[Floats, Any]:
        scores = np.full(len(rows.values), np.nan)
        for at in np.flatnonzero(~np.isnan(rows.values).all(axis=1)):
            scores[at] = self.score_one(rows.values[at], state)
            state = self.learn_one(rows.values[at], state)
        return scores[rows.steps], state
