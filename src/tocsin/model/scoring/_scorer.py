"""One machine's detector, with what it takes to judge rows that are incomplete or late."""

import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tocsin._feedback import notice
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Reference
from tocsin.detectors.base import AdaptiveDetector, Cause, Constraints, Detector, Feedback, Rows
from tocsin.kernels import blocks
from tocsin.model.scoring._constraining import with_limits, without_excused
from tocsin.model.scoring._expectations import Expectations
from tocsin.model.scoring._track import Track, with_gaps
from tocsin.model.scoring._verdicts import Explain, Verdicts
from tocsin.registry import part
from tocsin.tables.parsing import Clock, Exclusion, Pace, excluded_rows

_PIECE_CELLS = 2**23


@part("scorer")
@dataclass(frozen=True)
class Scorer:
    """One machine's model.

    Attributes:
        expectations: Fill a table's gaps and give its causes, where its detector does not.
        explainer: Gives the causes that a series' detector does not.
        reference: What the drift check compares with.
        essential: The features that are never filled in.
        dated: Whether the clock holds dates. Only then does the detector see it.
        zone: The calendar's, if it is not the one that each time is written in.
        fingerprint: Tells an adapting model from others, whose streams it cannot continue.
        exclude: Periods whose rows the detector does not see.
    """

    detector: Detector
    expectations: Expectations | None
    explainer: Detector | None
    pace: Pace | None
    reference: Reference | None = None
    essential: list[int] = field(default_factory=list)
    dated: bool = False
    zone: str | None = None
    constraints: Constraints | None = None
    fingerprint: str = ""
    exclude: tuple[Exclusion, ...] = ()

    @property
    def history(self) -> int:
        """How many earlier rows a stream must keep."""
        own = max(self.detector.history, self.detector.warm_up)
        return max(own, self.explainer.history if self.explainer else 0)

    @cached_property
    def settings(self) -> str:
        """Equal for machines that can be scored together."""
        given = self.constraints and [
            np.asarray(part).tolist() for part in vars(self.constraints).values()
        ]
        return sys.intern(repr((type(self.detector), given, self.dated, self.zone, self.exclude)))

    def follows(self, track: Track, time: float) -> bool:
        """Whether a row at this time is simply the next one of an adapting stream."""
        if self.pace is None or track.learned is None or track.before_leap or track.stalled:
            return False
        return track.learner == self.fingerprint and 0 < time - track.latest <= self.pace.longest

    def judge(
        self,
        values: Floats,
        clock: Clock | None,
        track: Track,
        explain: Explain,
        excluded: Bools | None = None,
    ) -> tuple[Verdicts, Track]:
        """The verdicts on rows in arrival order, and the track after them.

        The detector does not see the values of `excluded` rows. Limits hold for all.
        """
        seen = _blanked(_blanked(values, excluded), excluded_rows(self.exclude, clock))
        clock, pieces = (clock or Clock.unknown(len(values))).in_zone(self.zone), []

        def judge_run(run: slice, track: Track) -> Track:
            verdicts, track = self._judge_run(seen[run], clock.take(run), track, explain)
            pieces.append(verdicts)
            return track

        track = track.through(clock.times, self.pace, judge_run)
        return self.limited(Verdicts.joined(pieces), values), track

    def skip(self, last: Floats, clock: Clock, track: Track) -> Track:
        """Move the track past rows unscored. `clock` covers them all, `last` only the final few."""
        if self.detector.tags.adapts:
            return self.judge(last, clock, track, Explain.NOTHING)[1]
        early = clock.times[: len(clock.times) - len(last)]
        clock = clock.take(slice(len(early), None))
        last, clock = _blanked(last, excluded_rows(self.exclude, clock)), clock.in_zone(self.zone)

        def pass_time(run: slice, track: Track) -> Track:
            return track.after_times(early[run], self.pace, 0)[1]

        def remember(run: slice, track: Track) -> Track:
            (missed, _), track = track.after_times(clock.times[run], self.pace, self.history + 1)
            if not self.detector.tags.series:
                return track
            rows = self._record(last[run], clock.take(run), missed)
            return track.after_rows(rows, self.history)[1]

        return track.through(early, self.pace, pass_time).through(clock.times, self.pace, remember)

    def teach(self, values: Floats, clock: Clock | None, track: Track, feedback: Feedback) -> Track:
        assert isinstance(self.detector, AdaptiveDetector)
        rows = self._record(values, (clock or Clock.unknown(len(values))).in_zone(self.zone))
        learned = self.detector.teach(rows, self._learned(track), feedback)
        return replace(track, learned=learned, learner=self.fingerprint, before_leap=None)

    def threshold(self, track: Track) -> float:
        """The score above which the next row alarms. In an adapting stream it moves."""
        if isinstance(self.detector, AdaptiveDetector) and self.detector.tags.adapts:
            return self.detector.threshold(self._learned(track))
        return self.detector.calibration_.threshold

    def filled(self, values: Floats) -> Floats:
        """A table's rows as its detector takes them."""
        return values if self.expectations is None else self.expectations.fill(values)

    def judge_table(
        self, values: Floats, explain: Explain, known: Floats | None = None
    ) -> Verdicts:
        """`known` has the scores of the training rows, in their order, and NaN for other rows."""
        missing, rows = np.isnan(values), Rows(self.filled(values), given=self.constraints)
        scores = np.full(len(values), np.nan) if known is None else known.copy()
        open_rows = np.isnan(scores) & ~missing.all(axis=1)
        open_rows &= ~missing[:, self.essential].any(axis=1)
        scored = rows if open_rows.all() else rows.take(open_rows)
        scores[open_rows] = self.detector.score_all(scored)
        if known is not None:  # A training row must not vouch for itself in its own reason.
            rows = replace(rows, ids=np.where(np.isnan(known), -1, np.cumsum(~np.isnan(known)) - 1))
        return self._verdicts(rows, values, scores, np.any(missing, axis=1), explain)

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

    def _judge_run(
        self, values: Floats, clock: Clock, track: Track, explain: Explain
    ) -> tuple[Verdicts, Track]:
        (missed, late), track = track.after_times(clock.times, self.pace, self.history + 1)
        if not (tags := self.detector.tags).series:
            verdicts = self.judge_table(values, explain)
        else:
            # Each gap becomes rows of NaN, so many long gaps are taken a few at a time.
            count = -(-(len(values) + int(missed.sum())) * values.shape[1] // _PIECE_CELLS)
            pieces = []
            for piece in blocks(len(values), -(-len(values) // count)):
                new = self._record(values[piece], clock.take(piece), missed[piece])
                if tags.adapts:
                    judged, track = self._adapt(new, track, explain)
                else:
                    rows, track = track.after_rows(new, self.history)
                    judged = self.judge_steps(rows, explain)
                pieces.append(judged)
            verdicts = Verdicts.joined(pieces)
        return verdicts._replace(partial=verdicts.partial | late, late=int(late.sum())), track

    def _record(self, values: Floats, clock: Clock, missed: Ints | None = None) -> Rows:
        missed = np.zeros(len(values), dtype=np.int64) if missed is None else missed
        record = with_gaps(values, clock if self.dated else None, missed, self.pace)
        return replace(record, given=self.constraints)

    def _adapt(self, rows: Rows, track: Track, explain: Explain) -> tuple[Verdicts, Track]:
        assert isinstance(self.detector, AdaptiveDetector)
        step = self.detector.advance(
            rows,
            self._learned(track),
            explain=explain > Explain.NOTHING,
            band=explain >= Explain.BAND,
        )
        return Verdicts.of(step), replace(track, learned=step.state, learner=self.fingerprint)

    def _learned(self, track: Track) -> Any:
        assert isinstance(self.detector, AdaptiveDetector)
        if track.learner not in ("", self.fingerprint):
            notice("The stream learned under another model, so it starts again from this one.")
        elif track.learned is not None:
            return track.learned
        return self.detector.start()

    def _verdicts(
        self, rows: Rows, values: Floats, scores: Floats, partial: Bools, explain: Explain
    ) -> Verdicts:
        """`values` are those of `rows` before any was filled in."""
        calibration, given = self.detector.calibration_, self.constraints
        alarms, scored = calibration.alarms(scores), ~np.isnan(scores)
        band = self.detector.expect(rows) if explain >= Explain.BAND else None
        excusing = given and given.excuses_any and not self.detector.tags.constrains
        asked = np.flatnonzero(scored if explain is Explain.EVERY_ROW and not band else alarms)
        causes = self._causes(rows, values, asked) if explain > Explain.NOTHING or excusing else {}
        p_values = np.where(scored, calibration.p_values(scores), np.nan)
        verdicts = Verdicts(scores, p_values, alarms, partial, causes, band)
        if given and excusing:
            verdicts = without_excused(verdicts, values, given, calibration)
        return verdicts

    def limited(self, verdicts: Verdicts, values: Floats) -> Verdicts:
        """With an alarm on each row that is past a limit, whatever the detector said."""
        if self.constraints is None:
            return verdicts
        return with_limits(verdicts, values, self.constraints, self.detector.calibration_)

    def _causes(self, rows: Rows, values: Floats, asked: Ints) -> dict[int, list[Cause]]:
        if not len(asked):
            return {}
        causes = self.detector.explain(rows.take(asked))
        if not causes and self.expectations is not None:
            causes = self.expectations.explain(values[asked])
        elif not causes and self.explainer is not None:
            causes = self.explainer.explain(rows.take(asked))
        return dict(zip(asked.tolist(), causes or [], strict=False))


def _blanked(values: Floats, rows: Bools | None) -> Floats:
    return values if rows is None else np.where(rows[:, None], np.nan, values)
