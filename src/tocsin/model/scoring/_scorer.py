"""One machine's detector, with what it takes to judge rows that are incomplete or late."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Reference
from tocsin.detectors.base import Cause, Detector, Rows
from tocsin.kernels import blocks
from tocsin.model.scoring._expectations import Expectations
from tocsin.registry import part
from tocsin.tables.parsing import Pace

_PIECE_CELLS = 2**23


@part("track")
@dataclass(frozen=True)
class Track:
    """All that a series remembers: its last rows, and the latest time it has seen.

    `stalled` counts the rows since then, whose times were missing, repeated or earlier.
    """

    tail: Floats = field(default_factory=lambda: np.empty((0, 0)))
    latest: float = -np.inf
    stalled: int = 0


class Verdicts(NamedTuple):
    """`causes` has one entry for each alarm, in order."""

    scores: Floats
    partial: Bools
    causes: list[list[Cause]]


@part("scorer")
@dataclass(frozen=True)
class Scorer:
    """A table's detector has `expectations`. A series' has a `narrator` if it gives no reasons."""

    detector: Detector
    expectations: Expectations | None
    narrator: Detector | None
    pace: Pace | None
    reference: Reference | None = None
    essential: list[int] = field(default_factory=list)  # Features that are never filled in.

    def judge(
        self, values: Floats, clock: Floats | None, track: Track, *, explain: bool
    ) -> tuple[Verdicts, Track, int]:
        """The verdicts on rows in arrival order, the track after them, and how many were late."""
        times = np.full(len(values), np.nan) if clock is None else clock
        latest = np.fmax.accumulate(np.append(track.latest, times))
        waits = np.where(np.isfinite(latest[:-1]), times - latest[:-1], np.nan)
        places = np.arange(-1, len(values))
        moved = np.where(latest[1:] > latest[:-1], places[1:], -1 - track.stalled)
        stalled = places - np.maximum.accumulate(np.append(-1 - track.stalled, moved))
        if self.expectations is not None:
            verdicts, tail = self.judge_table(values, explain=explain), track.tail
        else:
            # A row that did not move the clock has filled one step of the wait after it.
            unfilled = waits - stalled[:-1] * (self.pace.step if self.pace else 0.0)
            verdicts, tail = self._judge_series(values, unfilled, track.tail, explain)
        late = waits < 0
        verdicts = verdicts._replace(partial=verdicts.partial | late)
        return verdicts, Track(tail, float(latest[-1]), int(stalled[-1])), int(late.sum())

    def judge_table(
        self, values: Floats, *, explain: bool, known: Floats | None = None
    ) -> Verdicts:
        """`known` has the scores that are settled already, and NaN for the rest."""
        assert self.expectations is not None
        missing, filled = np.isnan(values), self.expectations.fill(values)
        scores = np.full(len(values), np.nan) if known is None else known
        open_rows = np.isnan(scores) & ~missing.all(axis=1)
        open_rows &= ~missing[:, self.essential].any(axis=1)
        scored = filled if open_rows.all() else filled[open_rows]
        scores[open_rows] = self.detector._score_all(Rows.of(scored))
        causes: list[list[Cause]] = []
        if explain and (alarms := self.detector.calibration_.alarms(scores)).any():
            own = self.detector.explain(Rows.of(filled[alarms]))
            causes = own or self.expectations.explain(values[alarms])
        return Verdicts(scores, np.any(missing, axis=1), causes)

    def judge_steps(self, rows: Rows, *, explain: bool, scores: Floats | None = None) -> Verdicts:
        """Judge the steps of a series whose gaps are already filled with NaN."""
        assert rows.steps is not None
        missing = np.isnan(rows.values)
        if scores is None:
            scores = self.detector._score_all(rows)
        scores = np.where(np.all(missing, axis=1)[rows.steps], np.nan, scores)
        holes = np.where(missing.any(axis=1), np.arange(len(missing)), -1)
        partial = rows.steps - np.maximum.accumulate(holes)[rows.steps] <= self.detector.warm_up
        causes: list[list[Cause]] = []
        if explain and (alarms := self.detector.calibration_.alarms(scores)).any():
            causes = (self.narrator or self.detector).explain(rows.take(alarms)) or []
        return Verdicts(scores, partial, causes)

    @property
    def history(self) -> int:
        """How many earlier rows a stream must keep."""
        own = max(self.detector.history, self.detector.warm_up)
        return max(own, self.narrator.history if self.narrator else 0)

    def _judge_series(
        self, values: Floats, waits: Floats, tail: Floats, explain: bool
    ) -> tuple[Verdicts, Floats]:
        history, width = self.history, values.shape[1]
        missed = self.pace.missed(waits, history + 1) if self.pace else np.zeros(len(values), int)
        tail, pieces = tail.reshape(-1, width), []
        # Each gap becomes rows of NaN, so many long gaps are taken a few at a time.
        count = -(-(len(values) + int(missed.sum())) * width // _PIECE_CELLS)
        for piece in blocks(len(values), -(-len(values) // count)):
            record, steps = with_gaps(values[piece], missed[piece])
            record = np.concatenate([tail, record])
            pieces.append(self.judge_steps(Rows(record, steps=steps + len(tail)), explain=explain))
            tail = record[max(0, len(record) - history) :].copy()
        scores, partial, causes = zip(*pieces, strict=True)
        flat = [own for piece_causes in causes for own in piece_causes]
        return Verdicts(np.concatenate(scores), np.concatenate(partial), flat), tail


def with_gaps(values: Floats, missed: Ints) -> tuple[Floats, Ints]:
    """The unbroken record, with `missed` rows of NaN before each row, and the rows' places."""
    steps = np.arange(len(values)) + np.cumsum(missed)
    if steps[-1] + 1 == len(values):
        return values, steps
    record = np.full((steps[-1] + 1, values.shape[1]), np.nan)
    record[steps] = values
    return record, steps
