"""One machine's detector, with what it takes to judge rows that are incomplete or late."""

import sys
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.calibration import Reference
from tocsin.detectors.base import AdaptiveDetector, Constraints, Detector, Feedback
from tocsin.model.scoring._constraining import with_limits
from tocsin.model.scoring._expectations import Expectations
from tocsin.model.scoring._modes import AdaptingScoring, Scoring, SeriesScoring, TableScoring
from tocsin.model.scoring._track import Track
from tocsin.model.scoring._verdicts import Explain, Verdicts
from tocsin.registry import part
from tocsin.tables.parsing import Clock, Exclusion, Pace, excluded_rows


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
        explained = self.explainer.history if self.explainer else 0
        return max(self.detector.history, self.detector.warm_up, explained)

    @cached_property
    def settings(self) -> str:
        """Equal for machines that can be scored together."""
        given = self.constraints and [
            np.asarray(part).tolist() for part in vars(self.constraints).values()
        ]
        return sys.intern(repr((type(self.detector), given, self.dated, self.zone, self.exclude)))

    @cached_property
    def mode(self) -> Scoring:
        detector, given = self.detector, self.constraints
        if not detector.tags.series:
            return TableScoring(detector, given, self.expectations, self.essential)
        in_time = self.explainer, self.pace, self.dated, self.history
        if isinstance(detector, AdaptiveDetector) and detector.tags.adapts:
            return AdaptingScoring(detector, given, *in_time, self.fingerprint)
        return SeriesScoring(detector, given, *in_time)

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
            (missed, late), track = track.after_times(clock.times[run], self.pace, self.history + 1)
            verdicts, track = self.mode.judge(seen[run], clock.take(run), missed, track, explain)
            pieces.append(verdicts._replace(partial=verdicts.partial | late, late=int(late.sum())))
            return track

        track = track.through(clock.times, self.pace, judge_run)
        return self.limited(Verdicts.joined(pieces), values), track

    def skip(self, last: Floats, clock: Clock, track: Track) -> Track:
        """Move the track past rows unscored. `clock` covers them all, `last` only the final few."""
        early = clock.times[: len(clock.times) - len(last)]
        clock = clock.take(slice(len(early), None))
        last, clock = _blanked(last, excluded_rows(self.exclude, clock)), clock.in_zone(self.zone)

        def pass_time(run: slice, track: Track) -> Track:
            return track.after_times(early[run], self.pace, 0)[1]

        def remember(run: slice, track: Track) -> Track:
            (missed, _), track = track.after_times(clock.times[run], self.pace, self.history + 1)
            return self.mode.remember(last[run], clock.take(run), missed, track)

        return track.through(early, self.pace, pass_time).through(clock.times, self.pace, remember)

    def teach(self, values: Floats, clock: Clock | None, track: Track, feedback: Feedback) -> Track:
        """Only a stream that adapts learns from this."""
        if not isinstance(self.mode, AdaptingScoring):
            return track
        clock = (clock or Clock.unknown(len(values))).in_zone(self.zone)
        return self.mode.teach(values, clock, track, feedback)

    def limited(self, verdicts: Verdicts, values: Floats) -> Verdicts:
        """With an alarm on each row that is past a limit, whatever the detector said."""
        if self.constraints is None:
            return verdicts
        return with_limits(verdicts, values, self.constraints, self.detector.calibration_)


def _blanked(values: Floats, rows: Bools | None) -> Floats:
    return values if rows is None else np.where(rows[:, None], np.nan, values)
