"""The default for looking back over a series that has no clean history."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from tocsin._feedback import notice, progress
from tocsin._types import Floats, Ints
from tocsin.calibration import CONSERVATIVE, thinned
from tocsin.detectors.base import Basis, Cause, Rows, SeriesDetector, Symptom, Tags
from tocsin.kernels import blocks, parallel_map
from tocsin.series.base import (
    choose_period,
    column_period,
    commonest,
    learnable,
    pruned_beyond,
    quantile,
)
from tocsin.series.hindsight._evidence import Finding, own_findings, relation_findings
from tocsin.series.hindsight._expectations import find_relations

_SECTION_ROWS = 2**15
_SECTION_CYCLES = 16
_MARGIN = 1024
_RELATION_ROWS = 2048
_COLUMNS_PER_TASK = 16
_MOST_CAUSES = 3
_CONTEXT_WIDTHS = (17, 65, 257)
# The score of 5.5 deviations. Lower scores occur in noise, so calibration never prunes them.
_PLAUSIBLE = 6.9


class Hindsight(SeriesDetector):
    """Ranks the anomalies within a series, reading both earlier and later rows.

    Each sensor is held against its baseline, its cycle, the rows beside it, the stretches most
    like it and the other sensors, over every length from 1 row to 512. A row's score is the
    strongest evidence against it. Whatever series is scored serves as its own norm: `fit` keeps
    only the periods and the threshold.

    Parameters:
        period: The cycle in rows, "auto" to find each sensor's own, or None for no cycle.

    Attributes:
        period_: The period of most periodic sensors, or None if there is none.
    """

    period: int | str | None = "auto"

    tags = Tags(series=True, explains=True, looks_ahead=True, expects_anomalies=True)

    def _fit_rows(self, rows: Rows, *, within: bool = False) -> Self:
        super()._fit_rows(rows, within=within)
        if self.calibration == "held_out" and self.false_alarm_rate is not None:
            self.calibration_ = pruned_beyond(
                self.training_scores_, self.false_alarm_rate, _PLAUSIBLE
            )
        return self

    def learn(self, rows: Rows) -> None:
        if self.period != "auto":
            self.period_ = choose_period(self.period, rows)
            self.periods_ = np.full(rows.width, float(self.period_ or 0))
            return
        found = parallel_map(column_period, learnable(rows).T)
        self.periods_ = np.array([period or 0.0 for period in found])
        self.period_ = commonest(self.periods_[self.periods_ > 0])
        if self.period_ is None:
            notice("No period was found, so no cycle is expected of the series.")
        else:
            notice(f"The series repeats every {self.period_:,} rows.")

    def score_rows(self, rows: Rows) -> Floats:
        evidence = np.empty(len(rows.values))
        with progress("Looking back", rows.values.size) as advance:

            def judge(span: _Span) -> None:
                section = _Section(rows.values[span.read], self.periods_)

                def strongest(columns: slice) -> Floats:
                    most = np.zeros(len(section.values))
                    for column in range(columns.start, columns.stop):
                        for finding in section.findings(column):
                            np.maximum(most, finding.evidence, out=most)
                        advance(span.kept.stop - span.kept.start)
                    return most

                found = parallel_map(strongest, blocks(rows.width, _COLUMNS_PER_TASK))
                start = span.kept.start - span.read.start
                evidence[span.kept] = np.max(found, axis=0)[start:][: len(evidence[span.kept])]

            parallel_map(judge, self._spans(len(evidence)))
        return _as_scores(evidence)[rows.steps]

    def explain(self, rows: Rows) -> list[list[Cause]]:
        assert rows.steps is not None
        steps, causes = rows.steps, [list[Cause]() for _ in range(len(rows))]

        def explain(span: _Span) -> None:
            asked = np.flatnonzero((steps >= span.kept.start) & (steps < span.kept.stop))
            if len(asked):
                section = _Section(rows.values[span.read], self.periods_)
                for row, found in zip(
                    asked, section.causes(steps[asked] - span.read.start), strict=True
                ):
                    causes[row] = found

        parallel_map(explain, self._spans(len(rows.values)))
        return causes

    def _spans(self, count: int) -> list["_Span"]:
        """Sections of bounded length keep the time linear, and let the norm move over the years."""
        cycle = int(self.periods_.max())
        sections = max(1, count // max(_SECTION_ROWS, _SECTION_CYCLES * cycle))
        margin = max(_MARGIN, cycle)
        return [
            _Span(kept, slice(max(0, kept.start - margin), kept.stop + margin))
            for kept in blocks(count, -(-count // sections))
        ]


class _Span(NamedTuple):
    kept: slice
    read: slice


class _Section:
    """A stretch of the record, judged by its own standards."""

    def __init__(self, values: Floats, periods: Floats) -> None:
        self.values, self.periods = values, periods
        self.centre, self.unit = np.array([_centre_and_unit(column) for column in values.T]).T
        sample = np.random.default_rng(0).permutation(len(values))[:_RELATION_ROWS]
        self.relations = find_relations(self._standard(values[sample], slice(None)))

    def findings(self, column: int) -> Iterator[Finding]:
        series = self._standard(self.values[:, column], column)
        yield from own_findings(series, float(self.periods[column]) or None)
        if (relation := self.relations[column]) is not None:
            peers = self._standard(self.values[:, relation.peers], relation.peers)
            yield from relation_findings(series, peers @ relation.weights + relation.bias)

    def causes(self, steps: Ints) -> list[list[Cause]]:
        """The few sensors with the most evidence against them at each step."""
        best: list[list[tuple[float, Cause]]] = [[] for _ in steps]
        leading = np.zeros(len(steps))
        for column in range(self.values.shape[1]):
            findings = list(self.findings(column))
            if not findings:
                continue
            weights = np.array([_priority(finding, steps) for finding in findings])
            weight, chosen = weights.max(axis=0), weights.argmax(axis=0)
            leading = np.maximum(leading, weight)
            centre, unit = float(self.centre[column]), float(self.unit[column])
            present = np.isfinite(self.values[steps, column])
            for i in np.flatnonzero(present & (weight >= 0.7 * leading)):
                _, expected, spread, symptom, statistic, basis = findings[chosen[i]]
                cause = Cause(
                    column,
                    centre + unit * float(expected[steps[i]]),
                    unit * spread,
                    symptom,
                    0,
                    statistic,
                    basis,
                )
                best[i] = sorted([*best[i], (-weight[i], cause)])[:_MOST_CAUSES]
        return [
            [cause for weight, cause in found if -weight >= 0.7 * most]
            for found, most in zip(best, leading, strict=True)
        ]

    def _standard(self, values: Floats, columns: int | slice | Ints) -> Floats:
        with np.errstate(over="ignore"):
            return ((values - self.centre[columns]) / self.unit[columns]).clip(-1e12, 1e12)


def _priority(finding: Finding, steps: Ints) -> Floats:
    """A fault in one sensor also upsets its peers' relations, and a plain reason is best."""
    preference = {Symptom.STUCK: 3.0, Symptom.VALUE: 1.3}.get(finding.symptom, 1.0)
    if finding.basis is Basis.OTHERS:
        preference = 0.7
    evidence = finding.evidence[steps]
    return evidence * np.where(evidence > 4, preference, min(preference, 1.0))


def _centre_and_unit(column: Floats) -> tuple[float, float]:
    readings = column[np.isfinite(column)]
    if not len(readings):
        return 0.0, 1.0
    centre = quantile(readings, 0.5)
    sizes = np.abs(readings / 2 - centre / 2)
    unit = quantile(sizes, 0.9) * 1.2 or float(sizes.max())
    # Differences in the last bits of a constant are rounding, not readings.
    return centre, max(unit, 1e-9 * abs(centre)) or 1.0


def _as_scores(evidence: Floats) -> Floats:
    """Set the plain anomalies apart, and order the ordinary rows by what lies near them.

    The ordinary rows only trade scores among themselves. So the law of the scores, the threshold
    and the alarms stay as they were, while the lead-up to an event outranks a quiet stretch.
    """
    evidence[evidence < 1e-2] = 0.0
    # Stretch the scale above 5 deviations, so that the fitted tail cannot reach clear anomalies.
    scores = evidence * (1 + np.clip(evidence - 5, 0, 3) ** 2)
    ordinary = scores <= pruned_beyond(scores, CONSERVATIVE, _PLAUSIBLE).threshold
    if ordinary.sum() < 2:
        return scores
    weight = np.minimum(evidence, 4 + 4 * np.log(np.maximum(evidence, 4) / 4)) ** 4
    context = weight.copy()
    for width in _CONTEXT_WIDTHS:
        context += width / 16 * uniform_filter1d(maximum_filter1d(weight, width), width)
    context, own = context[ordinary], scores[ordinary]
    shares = 1 - np.geomspace(1, 1e-4, 256)
    knots = np.quantile(thinned(context), shares), np.quantile(thinned(own), shares)
    scores[ordinary] = np.interp(context, *knots)
    return scores
