"""The default for watching a series: a panel of control charts on every sensor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from tocsin._feedback import collect_notices, listing, notice
from tocsin._types import Floats, Ints
from tocsin.calibration import Calibration, ScoreCounts, by_counts
from tocsin.detectors.base import (
    AdaptiveDetector,
    Advance,
    Band,
    Cause,
    Feedback,
    Rows,
    Tags,
)
from tocsin.errors import TocsinError
from tocsin.kernels import parallel_map
from tocsin.series.base import choose_period, excerpt_rows, pieces
from tocsin.series.forecasting import Baseline, Excerpt, checked_order, warm_up
from tocsin.series.monitor import _constants as tuned
from tocsin.series.monitor._adapting import Learner
from tocsin.series.monitor._combiner import combined, hardened, unexcused
from tocsin.series.monitor._explanation import Explanation, band_of, quiet_levels
from tocsin.series.monitor._faults import worst_stretches
from tocsin.series.monitor._fleet import advance_together
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._schedule import Schedule
from tocsin.series.monitor._sensitivity import sensitivity
from tocsin.series.monitor._state import AdaptiveState
from tocsin.series.monitor._teaching import with_fault, with_level_accepted, with_likes_excused

_Result = TypeVar("_Result")
_MOST_SET_ASIDE = 1_000
# Beside the detectors, since scoring must not change one.
_LEARNERS: WeakKeyDictionary["Monitor", Learner] = WeakKeyDictionary()


class Monitor(AdaptiveDetector):
    """Sees spikes, level shifts, drifts, stuck sensors, changes of shape and broken relations.

    It takes the calendar out of each sensor, and compares what is left with its usual level, its
    recent levels, earlier cycles, the level that related sensors imply, and its forecasts. These
    errors, and the size of the last, are watched row by row and as moving means (Shewhart 1931;
    Roberts 1966). The score is the largest departure, in spreads.

    >>> readings = np.random.default_rng(0).normal(20, 1, size=(600, 2))
    >>> readings[590, 1] = 30
    >>> Monitor(period=None).fit(readings[:500]).predict(readings)[[580, 590, 599]]
    array([ 1, -1,  1])

    Parameters:
        order: How many of its own last changes predict a sensor, at most 32. "auto" takes the
            best number up to 8 for each sensor.
        period: The cycle in rows, "auto" to find it, or None for no cycle and no calendar.
        holidays: A country or region whose public holidays may differ, such as "DE" or "US-CA".
        adapt: Whether the streams of a `Model` go on learning. The detector itself never changes.
            For "auto", `tocsin.fit` asks `suits_adapting`.
        relearn_after: How long an alarm lasts before such a stream carries it as a change, as
            a count of rows or a time such as "12h". None is 24 rows, within 20 minutes to 6 hours.

    Attributes:
        period_: The cycle in rows, or None.
        sensitivity_: For each sensor, the smallest step and drift per row that would alarm.
    """

    order: int | str = "auto"
    period: int | str | None = "auto"
    adapt: bool | str = False
    relearn_after: int | str | None = None
    holidays: str | None = None

    @property
    def tags(self) -> Tags:
        return _ADAPTING_TAGS if self.adapt is True else _TAGS

    def suits_adapting(self, rows: int, step: float | None) -> bool:
        """Whether a history of so many rows, `step` seconds apart, is of a process that runs on.

        A short, fast record is a test run, whose faults are to be judged against its start.
        """
        if step is None or self.calibration != "held_out":
            return False
        return rows * step >= tuned.ADAPT_FROM or (rows >= tuned.ADAPT_FROM_ROWS and step >= 30)

    def learn(self, rows: Rows) -> None:
        order = checked_order(self.order)
        if self.tags.adapts and self.calibration != "held_out":
            raise TocsinError(
                "A model that adapts sets its own threshold. Leave `calibration` out."
            )
        baseline = Baseline.learn(rows, cycles=self.period is not None, holidays=self.holidays)
        with collect_notices(mute=baseline.calendar is not None):
            rates = replace(rows, values=baseline.transform.amounts(rows.values, rows.times))
            period = choose_period(self.period, rates)
        self.period_ = period or baseline.period
        # A stream that adapts follows the level itself, so it needs no long memory of it.
        strides = tuned.STRIDES[1:] if self.tags.adapts else tuned.STRIDES
        self.panel_ = Panel.learn(
            baseline, rows, strides, order, None if baseline.covers(period) else period
        )
        if self.tags.adapts:
            self.schedule_ = Schedule.of(
                rows, baseline.transform.step, self.relearn_after, self.period is not None
            )
        if (wandering := self.panel_.wandering & ~rows.constraints.context).any():
            names = rows.names or tuple(f"x{j}" for j in range(rows.width))
            notice(
                f"The history shows no settled level for {listing(compress(names, wandering))}. "
                "A shift there alarms as it happens, but may then pass for normal."
            )

    def score_rows(self, rows: Rows) -> Floats:
        judged, places = self._judge(rows)
        return combined(np.abs(judged.departures).max(axis=0))[places]

    def explain(self, rows: Rows) -> list[list[Cause]]:
        return [causes for piece in self._in_pieces(rows, Explanation.causes) for causes in piece]

    def expect(self, rows: Rows) -> Band:
        def band(judged: Explanation, places: Ints) -> list[Floats]:
            levels = quiet_levels(judged.found, judged.departures, np.array([self.threshold_]))
            return [
                part[places]
                for part in band_of(self.panel_, judged.found.levels, levels, rows.given)
            ]

        return Band(*map(np.concatenate, zip(*self._in_pieces(rows, band), strict=True)))

    @property
    def sensitivity_(self) -> Floats:
        return sensitivity(self.panel_, float(hardened(np.array(self.threshold_))))

    @property
    def history(self) -> int:
        return self.panel_.history

    @property
    def warm_up(self) -> int:
        return warm_up(self.order)

    def start(self) -> AdaptiveState:
        counts = self.calibration_.law
        assert isinstance(counts, ScoreCounts)
        return AdaptiveState.new(self.panel_, counts, self.schedule_.calendar)

    def advance(self, rows: Rows, state: AdaptiveState, *, explain: bool, band: bool) -> Advance:
        return self._learner.advance(rows, state, explain=explain, band=band)

    def threshold(self, state: AdaptiveState) -> float:
        return self._learner.threshold(state)

    def teach(self, rows: Rows, state: AdaptiveState, feedback: Feedback) -> AdaptiveState:
        stretch, threshold = Excerpt.of(rows, slice(None)), self.threshold(state)
        if feedback is Feedback.FAULT:
            return with_fault(self.panel_, state, stretch)
        state = with_level_accepted(self.panel_, state, stretch, threshold)
        if feedback is Feedback.NORMAL:
            state = with_likes_excused(self.panel_, state, stretch, threshold)
        return state

    def set_aside(self, rows: Rows) -> Ints:
        """The faults in the `rows` that it was fitted on: a first row, a last row and a feature."""
        height = max(
            ScoreCounts.of(np.nan_to_num(self.training_scores_)).fault_height, self.threshold_
        )
        found = worst_stretches(self.training_scores_, height)[:_MOST_SET_ASIDE]
        if len(found):
            order = np.argsort(found[:, 2])
            found[order, 2] = [
                first.feature for first, *_ in self.explain(rows.take(found[order, 2]))
            ]
        return found

    def calibrate_series(self, held_out: Floats, budget: float | None) -> Calibration:
        assert self.false_alarm_rate is not None
        return by_counts(held_out, self.false_alarm_rate, budget, fixed=not self.tags.adapts)

    @classmethod
    def advance_together(
        cls, streams: Sequence[tuple[Any, Any]], rows: Rows, *, band: bool
    ) -> Iterator[tuple[Ints, Advance]]:
        learners = [detector._learner for detector, _ in streams]
        return advance_together(learners, [state for _, state in streams], rows, band=band)

    def compact(self, state: AdaptiveState) -> None:
        self.panel_.pack()
        state.pack()

    @property
    def _learner(self) -> Learner:
        """Kept between calls, for as long as the calibration is the same."""
        kept = _LEARNERS.get(self)
        if kept is None or kept.calibration is not self.calibration_:
            kept = _LEARNERS[self] = Learner(
                self.panel_, self.schedule_, self.calibration_, self.warm_up
            )
        return kept

    def _judge(self, rows: Rows) -> tuple[Explanation, Ints]:
        """The verdicts from the first step to the last, and each step's place among them."""
        assert rows.steps is not None
        panel = self.panel_
        kept, steps = excerpt_rows(rows.steps, panel.history)
        places = steps - steps.min()
        found = panel.read(panel.baseline.levels(Excerpt.of(rows, kept)), int(places.max()) + 1)
        return Explanation(panel, found, unexcused(panel, found, rows.given)), places

    def _in_pieces(self, rows: Rows, job: Callable[[Explanation, Ints], _Result]) -> list[_Result]:
        return parallel_map(lambda piece: job(*self._judge(piece)), pieces(rows, self.history))


_TAGS = Tags(
    series=True,
    explains=True,
    constrains=True,
    follows_growth=True,
    chunk_rows=2**13,
    found_at_fit=("period",),
)
_ADAPTING_TAGS = replace(_TAGS, adapts=True)
