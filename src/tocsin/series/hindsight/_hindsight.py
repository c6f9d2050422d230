"""The default for looking back over a series that has no clean history."""

from dataclasses import KW_ONLY, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from tocsin._feedback import notice, progress
from tocsin._types import Bools, Floats
from tocsin.calibration import CONSERVATIVE, thinned
from tocsin.detectors.base import Cause, Rows, SeriesDetector, Tags
from tocsin.kernels import blocks, parallel_map
from tocsin.series.base import (
    Transform,
    choose_period,
    column_period,
    commonest,
    learnable,
    pruned_beyond,
)
from tocsin.series.hindsight._expectations import pulse_period
from tocsin.series.hindsight._section import Section
from tocsin.series.hindsight._suspects import SUSPICIOUS, Suspects, causes

_SECTION_ROWS = 2**15
_SECTION_CYCLES = 16
_MARGIN = 1024
# Windows are compared with a sample of others, as large as this budget of readings × sample allows.
_COMPARISONS, _SAMPLE_SIZES = 2**28, (1024, 8192)
_PROXIMITY_WIDTHS = (17, 65, 257)
# The score of 5.5 deviations. Lower scores occur in noise, so calibration never prunes them.
_PLAUSIBLE = 6.9


class _Judgement(NamedTuple):
    """The scores of a whole record, and the suspects of the rows that are `explained`."""

    record: Floats
    scores: Floats
    explained: Bools
    suspects: Suspects


class Hindsight(SeriesDetector):
    """Ranks the anomalies within a series, reading both earlier and later rows.

    Each sensor is held against its baseline, its calendar and cycle, the rows beside it, the
    windows most like its own and the other sensors, over every length from 1 row to 512. A row's
    score is the strongest evidence against it. Whatever series is scored serves as its own norm.

    Its parts are the multiscale scan of Dümbgen and Spokoiny (2001), the outlier statistic of Fox
    (1972) and the discords of Keogh, Lin and Fu (2005).

    Parameters:
        period: The cycle in rows, "auto" to find each sensor's own, or None for no cycle.
        rank_by_proximity: Order the rows that are too ordinary to alarm at the default rate by the
            evidence around them, so that the lead-up to an event outranks a quiet stretch. Their
            scores and p-values then describe their surroundings. With False, each is the row's own.
        holidays: A country or region, such as "DE", whose holidays may be like Sundays.

    Attributes:
        period_: The period of most periodic sensors, or None if there is none.

    >>> wave = np.sin(np.arange(1000) * np.pi / 10) + np.random.default_rng(0).normal(0, 0.1, 1000)
    >>> wave[700] += 1
    >>> int(Hindsight().fit(wave[:, None]).training_scores_.argmax())
    700
    """

    period: int | str | None = "auto"
    _: KW_ONLY
    rank_by_proximity: bool = True
    holidays: str | None = None

    tags = Tags(
        series=True,
        explains=True,
        looks_ahead=True,
        expects_anomalies=True,
        constrains=True,
        follows_growth=True,
    )

    def fit_rows(self, rows: Rows, *, within: bool = False) -> Self:
        super().fit_rows(rows, within=within)
        if self.calibration == "held_out" and self.false_alarm_rate is not None:
            found = pruned_beyond(self.training_scores_, self.false_alarm_rate, _PLAUSIBLE)
            # Nothing tells this record's rare weather from its faults, so no interval would hold.
            self.calibration_ = replace(found, interval=None)
        return self

    def learn(self, rows: Rows) -> None:
        if self.period == "auto":
            self._find_periods(rows)
        else:
            self.period_ = choose_period(self.period, rows)
            self.periods_ = np.full(rows.width, float(self.period_ or 0))
        # `detect` goes on to score and explain these same rows.
        self._judgement = self._judge(rows, asked=np.zeros(len(rows.values), dtype=bool))

    def score_rows(self, rows: Rows) -> Floats:
        asked = np.zeros(len(rows.values), dtype=bool)
        return (self._recalled(rows, asked) or self._judge(rows, asked)).scores[rows.steps]

    def explain(self, rows: Rows) -> list[list[Cause]]:
        assert rows.steps is not None
        asked = np.bincount(rows.steps, minlength=len(rows.values)) > 0
        return causes(
            (self._recalled(rows, asked) or self._judge(rows, asked)).suspects, rows.steps
        )

    def _find_periods(self, rows: Rows) -> None:
        transform = Transform.learn(
            rows.values, rows.times, names=rows.names, counter=rows.constraints.counter
        )
        amounts = learnable(replace(rows, values=transform.amounts(rows.values, rows.times)))
        self.periods_ = np.array(parallel_map(_period, amounts.T))
        self.period_ = commonest(self.periods_[self.periods_ > 0])
        if self.period_ is None:
            notice("No period was found, so no cycle is expected of the series.")
        else:
            notice(f"The series repeats every {self.period_:,} rows.")

    def _recalled(self, rows: Rows, asked: Bools) -> _Judgement | None:
        """What `learn` found, if these are its rows and it explained all that are `asked`."""
        judgement: _Judgement | None = getattr(self, "_judgement", None)
        if judgement is None or rows.ids is None or rows.values is not judgement.record:
            return None
        return judgement if judgement.explained[asked].all() else None

    def _judge(self, rows: Rows, asked: Bools) -> _Judgement:
        """Sections of bounded length keep the time linear, and let the norm move over the years."""
        length, cycle = len(rows.values), int(self.periods_.max())
        count = max(1, length // max(_SECTION_ROWS, _SECTION_CYCLES * cycle))
        sections, margin = blocks(length, -(-length // count)), max(_MARGIN, cycle)
        sample_size = int(np.clip(_COMPARISONS // rows.values.size, *_SAMPLE_SIZES))
        with progress("Looking back", len(sections) * rows.width) as advance:

            def judge(kept: slice) -> tuple[Floats, Suspects]:
                read = slice(max(0, kept.start - margin), kept.stop + margin)
                clock = rows.clock and rows.clock.take(read)
                part = replace(rows, values=rows.values[read], clock=clock, ids=None, labels=None)
                part = replace(part, steps=np.arange(len(part.values)))
                section = Section(part, self.periods_, sample_size, self.holidays)
                evidence, suspects = section.judge(asked[read], advance)
                suspects["row"] += read.start
                inside = (suspects["row"] >= kept.start) & (suspects["row"] < kept.stop)
                return evidence[kept.start - read.start : kept.stop - read.start], suspects[inside]

            evidence, suspects = map(
                np.concatenate, zip(*parallel_map(judge, sections), strict=True)
            )
        scores = _as_scores(evidence)
        if self.rank_by_proximity:
            # Among pulses, such as heartbeats, an event lasts about one cycle.
            pulses = pulse_period(rows.values[:_SECTION_ROWS, self.periods_.argmax()]) or np.inf
            _rank_by_proximity(scores, evidence, max(pulses, _PROXIMITY_WIDTHS[1]))
        return _Judgement(rows.values, scores, asked | (evidence >= SUSPICIOUS), suspects)


def _period(column: Floats) -> float:
    return column_period(column) or pulse_period(column)


def _as_scores(evidence: Floats) -> Floats:
    """Stretch the scale above 5 deviations, so that a fitted tail cannot reach clear anomalies."""
    return np.where(evidence < 1e-2, 0.0, evidence * (1 + np.clip(evidence - 5, 0, 3) ** 2))


def _rank_by_proximity(scores: Floats, evidence: Floats, widest: float) -> None:
    """Let the ordinary rows trade scores among themselves, by the evidence around each.

    The law of the scores stays as it was, and so do the threshold and alarms at the default rate.
    """
    ordinary = scores <= pruned_beyond(scores, CONSERVATIVE, _PLAUSIBLE).threshold
    if ordinary.sum() < 2:
        return
    weight = np.minimum(evidence, 4 + 4 * np.log(np.maximum(evidence, 4) / 4)) ** 4
    nearby = weight.copy()
    for width in (width for width in _PROXIMITY_WIDTHS if width <= widest):
        nearby += width / 16 * uniform_filter1d(maximum_filter1d(weight, width), width)
    nearby, own = nearby[ordinary], scores[ordinary]
    shares = 1 - np.geomspace(1, 1e-4, 256)
    knots = np.quantile(thinned(nearby), shares), np.quantile(thinned(own), shares)
    scores[ordinary] = np.interp(nearby, *knots)
