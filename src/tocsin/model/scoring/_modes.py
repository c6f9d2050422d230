"""The three ways to score: each row alone, with the rows before it, or in a stream that adapts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tocsin._feedback import notice
from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import AdaptiveDetector, Cause, Constraints, Detector, Feedback, Rows
from tocsin.kernels import blocks
from tocsin.model.scoring._constraining import without_excused
from tocsin.model.scoring._expectations import Expectations
from tocsin.model.scoring._track import Track, with_gaps
from tocsin.model.scoring._verdicts import Explain, Verdicts
from tocsin.tables.parsing import Clock, Pace

_PIECE_CELLS = 2**23


@dataclass(frozen=True, slots=True)
class Scoring:
    """In each method, `missed` has the number of steps that were missed before each row."""

    detector: Detector
    given: Constraints | None

    def judge(
        self, values: Floats, clock: Clock, missed: Ints, track: Track, explain: Explain
    ) -> tuple[Verdicts, Track]:
        raise NotImplementedError

    def remember(self, values: Floats, clock: Clock, missed: Ints, track: Track) -> Track:
        """The track that `judge` would leave."""
        return track

    def threshold(self, track: Track) -> float:
        """The score above which the next row alarms."""
        return self.detector.calibration_.threshold

    def compact(self, track: Track) -> None:
        """Take less memory while the stream waits."""

    def _verdicts(
        self, rows: Rows, values: Floats, scores: Floats, partial: Bools, explain: Explain
    ) -> Verdicts:
        """`values` are those of `rows` before any was filled in."""
        calibration, given = self.detector.calibration_, self.given
        alarms, scored = calibration.alarms(scores), ~np.isnan(scores)
        band = self.detector.expect(rows) if explain >= Explain.BAND else None
        excusing = given and given.excuses_any and not self.detector.tags.constrains
        asked = np.flatnonzero(scored if explain is Explain.EVERY_ROW and not band else alarms)
        causes: dict[int, list[Cause]] = {}
        if len(asked) and (explain > Explain.NOTHING or excusing):
            chosen = rows.take(asked)
            found = self.detector.explain(chosen) or self._general_causes(chosen, values[asked])
            causes = dict(zip(asked.tolist(), found, strict=False))
        p_values = np.where(scored, calibration.p_values(scores), np.nan)
        verdicts = Verdicts(scores, p_values, alarms, partial, causes, band)
        if given and excusing:
            verdicts = without_excused(verdicts, values, given, calibration)
        return verdicts

    def _general_causes(self, rows: Rows, values: Floats) -> list[list[Cause]]:
        """For a detector that gives none."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class TableScoring(Scoring):
    expectations: Expectations | None
    essential: list[int]

    def judge(
        self, values: Floats, clock: Clock, missed: Ints, track: Track, explain: Explain
    ) -> tuple[Verdicts, Track]:
        return self.judge_rows(values, explain), track

    def judge_rows(self, values: Floats, explain: Explain, known: Floats | None = None) -> Verdicts:
        """`known` has the scores of the training rows, in their order, and NaN for other rows."""
        filled = values if self.expectations is None else self.expectations.fill(values)
        missing, rows = np.isnan(values), Rows(filled, given=self.given)
        scores = np.full(len(values), np.nan) if known is None else known.copy()
        open_rows = np.isnan(scores) & ~missing.all(axis=1)
        open_rows &= ~missing[:, self.essential].any(axis=1)
        scored = rows if open_rows.all() else rows.take(open_rows)
        scores[open_rows] = self.detector.score_all(scored)
        if known is not None:  # A training row must not vouch for itself in its own reason.
            rows = replace(rows, ids=np.where(np.isnan(known), -1, np.cumsum(~np.isnan(known)) - 1))
        return self._verdicts(rows, values, scores, np.any(missing, axis=1), explain)

    def _general_causes(self, rows: Rows, values: Floats) -> list[list[Cause]]:
        return self.expectations.explain(values) if self.expectations else []


@dataclass(frozen=True, slots=True)
class SeriesScoring(Scoring):
    explainer: Detector | None
    pace: Pace | None
    dated: bool
    history: int

    def judge(
        self, values: Floats, clock: Clock, missed: Ints, track: Track, explain: Explain
    ) -> tuple[Verdicts, Track]:
        # Each gap becomes rows of NaN, so many long gaps are taken a few at a time.
        count = -(-(len(values) + int(missed.sum())) * values.shape[1] // _PIECE_CELLS)
        pieces = []
        for piece in blocks(len(values), -(-len(values) // count)):
            new = self._record(values[piece], clock.take(piece), missed[piece])
            verdicts, track = self._advance(new, track, explain)
            pieces.append(verdicts)
        return Verdicts.joined(pieces), track

    def remember(self, values: Floats, clock: Clock, missed: Ints, track: Track) -> Track:
        return track.after_rows(self._record(values, clock, missed), self.history)[1]

    def judge_steps(self, rows: Rows, explain: Explain, scores: Floats | None = None) -> Verdicts:
        """Judge the steps of a series whose gaps are already filled with NaN."""
        assert rows.steps is not None
        missing = np.isnan(rows.values)
        if scores is None:
            scores = self.detector.score_all(rows)
        scores = np.where(np.all(missing, axis=1)[rows.steps], np.nan, scores)
        holes = np.where(missing.any(axis=1), np.arange(len(missing)), -1)
        partial = rows.steps - np.maximum.accumulate(holes)[rows.steps] <= self.detector.warm_up
        return self._verdicts(rows, rows.table, scores, partial, explain)

    def _advance(self, new: Rows, track: Track, explain: Explain) -> tuple[Verdicts, Track]:
        rows, track = track.after_rows(new, self.history)
        return self.judge_steps(rows, explain), track

    def _record(self, values: Floats, clock: Clock, missed: Ints) -> Rows:
        record = with_gaps(values, clock if self.dated else None, missed, self.pace)
        return replace(record, given=self.given)

    def _general_causes(self, rows: Rows, values: Floats) -> list[list[Cause]]:
        return (self.explainer and self.explainer.explain(rows)) or []


@dataclass(frozen=True, slots=True)
class AdaptingScoring(SeriesScoring):
    detector: AdaptiveDetector
    fingerprint: str

    def remember(self, values: Floats, clock: Clock, missed: Ints, track: Track) -> Track:
        return self.judge(values, clock, missed, track, Explain.NOTHING)[1]

    def threshold(self, track: Track) -> float:
        return self.detector.threshold(self._learned(track))

    def teach(self, values: Floats, clock: Clock, track: Track, feedback: Feedback) -> Track:
        rows = self._record(values, clock, np.zeros(len(values), dtype=np.int64))
        learned = self.detector.teach(rows, self._learned(track), feedback)
        return replace(track, learned=learned, learner=self.fingerprint, before_leap=None)

    def compact(self, track: Track) -> None:
        if track.learner == self.fingerprint and track.learned is not None:
            self.detector.compact(track.learned)

    def follows(self, track: Track, time: float) -> bool:
        """Whether a row at this time is simply the stream's next one."""
        if self.pace is None or track.learned is None or track.before_leap or track.stalled:
            return False
        return track.learner == self.fingerprint and 0 < time - track.latest <= self.pace.longest

    def _advance(self, new: Rows, track: Track, explain: Explain) -> tuple[Verdicts, Track]:
        step = self.detector.advance(
            new,
            self._learned(track),
            explain=explain > Explain.NOTHING,
            band=explain >= Explain.BAND,
        )
        return Verdicts.of(step), replace(track, learned=step.state, learner=self.fingerprint)

    def _learned(self, track: Track) -> Any:
        if track.learner not in ("", self.fingerprint):
            notice("The stream learned under another model, so it starts again from this one.")
        elif track.learned is not None:
            return track.learned
        return self.detector.start()
