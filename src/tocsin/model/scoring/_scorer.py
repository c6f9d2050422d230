"""One machine's detector, with what it takes to judge rows that are incomplete or late."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Reference
from tocsin.detectors.base import Band, Cause, Detector, Rows
from tocsin.kernels import blocks
from tocsin.model.scoring._expectations import Expectations
from tocsin.model.scoring._track import Track, with_gaps
from tocsin.registry import part
from tocsin.tables.parsing import Clock, Pace

_PIECE_CELLS = 2**23


class Explain(IntEnum):
    """How much to say beside the scores. Each level costs more, and includes those before."""

    NOTHING = auto()
    ALARMS = auto()
    BAND = auto()  # From a detector that gives one.
    EVERY_ROW = auto()

    @classmethod
    def of(cls, details: bool) -> "Explain":
        return cls.EVERY_ROW if details else cls.ALARMS


class Verdicts(NamedTuple):
    """On some of a machine's rows. `causes` are keyed by position among them."""

    scores: Floats
    p_values: Floats
    alarms: Bools
    partial: Bools
    causes: dict[int, list[Cause]]
    band: Band | None
    late: int = 0

    @classmethod
    def joined(cls, pieces: list["Verdicts"]) -> "Verdicts":
        if len(pieces) == 1:
            return pieces[0]
        starts = np.cumsum([0, *(len(piece.scores) for piece in pieces)]).tolist()
        *by_row, causes, bands, late = zip(*pieces, strict=True)
        scores, p_values, alarms, partial = map(np.concatenate, by_row)
        shifted = zip(starts, causes, strict=False)
        all_causes = {start + at: own[at] for start, own in shifted for at in own}
        band = bands[0] and Band(*map(np.concatenate, zip(*bands, strict=True)))
        return cls(scores, p_values, alarms, partial, all_causes, band, sum(late))


@part("scorer")
@dataclass(frozen=True)
class Scorer:
    """One machine's model.

    Attributes:
        expectations: Fill a table's gaps, and give the causes that its detector does not.
        explainer: Gives the causes that a series' detector does not.
        reference: What the drift check compares with.
        essential: The features that are never filled in.
        dated: Whether the clock holds dates. Only then does the detector see it.
    """

    detector: Detector
    expectations: Expectations | None
    explainer: Detector | None = field(metadata={"saved_as": "narrator"})
    pace: Pace | None
    reference: Reference | None = None
    essential: list[int] = field(default_factory=list)
    dated: bool = False

    @property
    def history(self) -> int:
        """How many earlier rows a stream must keep."""
        own = max(self.detector.history, self.detector.warm_up)
        return max(own, self.explainer.history if self.explainer else 0)

    def judge(
        self, values: Floats, clock: Clock | None, track: Track, explain: Explain
    ) -> tuple[Verdicts, Track]:
        """The verdicts on rows in arrival order, and the track after them."""
        clock = clock or Clock.unknown(len(values))
        (missed, late), track = track.after_times(clock.times, self.pace, self.history + 1)
        if self.expectations is not None:
            verdicts = self.judge_table(values, explain)
        else:
            # Each gap becomes rows of NaN, so many long gaps are taken a few at a time.
            count = -(-(len(values) + int(missed.sum())) * values.shape[1] // _PIECE_CELLS)
            pieces = []
            for piece in blocks(len(values), -(-len(values) // count)):
                own = clock.take(piece) if self.dated else None
                new = with_gaps(values[piece], own, missed[piece], self.pace)
                rows, track = track.after_rows(new, self.history)
                pieces.append(self.judge_steps(rows, explain))
            verdicts = Verdicts.joined(pieces)
        return verdicts._replace(partial=verdicts.partial | late, late=int(late.sum())), track

    def skip(self, last: Floats, clock: Clock, track: Track) -> Track:
        """The track after rows with this `clock`, of which the `last` few are enough to know."""
        (missed, _), track = track.after_times(clock.times, self.pace, self.history + 1)
        if self.expectations is not None:
            return track
        end = slice(-len(last), None)
        new = with_gaps(last, clock.take(end) if self.dated else None, missed[end], self.pace)
        return track.after_rows(new, self.history)[1]

    def judge_table(
        self, values: Floats, explain: Explain, known: Floats | None = None
    ) -> Verdicts:
        """`known` has the scores that are settled already, and NaN for the rest."""
        assert self.expectations is not None
        missing, rows = np.isnan(values), Rows(self.expectations.fill(values))
        scores = np.full(len(values), np.nan) if known is None else known
        open_rows = np.isnan(scores) & ~missing.all(axis=1)
        open_rows &= ~missing[:, self.essential].any(axis=1)
        scored = rows if open_rows.all() else rows.take(open_rows)
        scores[open_rows] = self.detector._score_all(scored)
        return self._verdicts(rows, values, scores, np.any(missing, axis=1), explain)

    def judge_steps(self, rows: Rows, explain: Explain, scores: Floats | None = None) -> Verdicts:
        """Judge the steps of a series whose gaps are already filled with NaN."""
        assert rows.steps is not None
        missing = np.isnan(rows.values)
        if scores is None:
            scores = self.detector._score_all(rows)
        scores = np.where(np.all(missing, axis=1)[rows.steps], np.nan, scores)
        holes = np.where(missing.any(axis=1), np.arange(len(missing)), -1)
        partial = rows.steps - np.maximum.accumulate(holes)[rows.steps] <= self.detector.warm_up
        return self._verdicts(rows, rows.values, scores, partial, explain)

    def _verdicts(
        self, rows: Rows, unfilled: Floats, scores: Floats, partial: Bools, explain: Explain
    ) -> Verdicts:
        calibration = self.detector.calibration_
        alarms, scored = calibration.alarms(scores), ~np.isnan(scores)
        band = self.detector.expect(rows) if explain >= Explain.BAND else None
        asked = np.flatnonzero(scored if explain is Explain.EVERY_ROW and not band else alarms)
        causes = self._causes(rows, unfilled, asked) if explain > Explain.NOTHING else {}
        p_values = np.where(scored, calibration.p_values(scores), np.nan)
        return Verdicts(scores, p_values, alarms, partial, causes, band)

    def _causes(self, rows: Rows, unfilled: Floats, asked: Ints) -> dict[int, list[Cause]]:
        if not len(asked):
            return {}
        causes = self.detector.explain(rows.take(asked))
        if not causes and self.expectations is not None:
            causes = self.expectations.explain(unfilled[asked])
        elif not causes and self.explainer is not None:
            causes = self.explainer.explain(rows.take(asked))
        return dict(zip(asked.tolist(), causes or [], strict=False))
