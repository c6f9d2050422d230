"""Fit one machine: choose its rows, fill their gaps, and calibrate its detector."""

import hashlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tocsin._feedback import collect_notices, counted, notice
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Reference
from tocsin.detectors.base import Constraints, Detector, LikelihoodDetector, Rows
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.model.scoring import (
    Expectations,
    Explain,
    Scorer,
    SeriesScoring,
    TableScoring,
    Verdicts,
    with_gaps,
)
from tocsin.model.summary import Criteria, MachineSummary, Promise, RowCounts, Stretch
from tocsin.model.training._guidance import constraints_of
from tocsin.model.training._sensitivity import sensitivities
from tocsin.model.training._set_aside import stretches_set_aside
from tocsin.series import Monitor
from tocsin.tables.parsing import Clock, Pace, excluded_rows, ordered_clock
from tocsin.tables.schema import Guidance, Schema

MISSING = ("auto", "drop", "impute")
# The share of rows that "auto" drops for their missing values. Past it, they are filled in.
MOST_DROPPED = 0.2
_LONGEST_GAP = 4_096
# Where training rows may hold anomalies, expected values come from those above this p-value.
_SUSPECT = 0.01


class Outcome(NamedTuple):
    """`verdicts` are those of `detect`, on the machine's rows in the `order` of their times."""

    scorer: Scorer
    summary: MachineSummary
    verdicts: Verdicts | None
    order: Ints


@dataclass(frozen=True)
class MachineFit:
    """`within` is set by `detect`, which judges the training rows themselves."""

    schema: Schema
    template: Detector
    missing: str
    in_time: bool
    dated: bool
    within: Explain | None
    guidance: Guidance
    zone: str | None

    def fit(self, values: Floats, clock: Clock | None, labels: Floats | None) -> Outcome:
        order, pace = np.arange(len(values)), None
        excluded = excluded_rows(self.guidance.exclude, clock)
        if clock is not None:
            order, clock = ordered_clock(clock.in_zone(self.zone))
            pace = Pace.learn(clock.times)
        if (np.diff(order) != 1).any():
            values = values[order]
        labels = np.zeros(len(values)) if labels is None else labels[order]
        step = pace.step if pace and self.dated else None
        detector, written = make_detector(self.template), values
        if isinstance(detector, Monitor) and detector.adapt == "auto":
            detector.set_params(adapt=detector.suits_adapting(len(values), step))
        given = constraints_of(self.schema, self.guidance, step)
        if given.incident_rate and detector.tags.supervised:
            raise TocsinError("A supervised detector takes no budget of false incidents.")
        if detector.tags.few_labels:
            labels = np.nan_to_num(labels)
        eligible = ~np.isnan(labels) if detector.tags.supervised else labels != 1
        if excluded is not None:
            eligible &= ~excluded[order]
            values = np.where(excluded[order, None], np.nan, values)
        used, incomplete, policy = self._usable(values, eligible, detector)
        set_aside = None
        if detector.tags.series:
            scorer, verdicts, set_aside = self._fit_series(
                detector, values, used, clock, pace, given
            )
        else:
            scorer, verdicts = self._fit_table(detector, values, used, labels == 1, pace, given)
        scorer = replace(scorer, exclude=self.guidance.exclude)
        verdicts = verdicts and scorer.limited(verdicts, written)
        if not self.within:
            scorer = _with_reference(scorer, values, used, eligible & (labels != 1))
        summary = MachineSummary(
            rows=RowCounts(
                len(values), int((labels == 1).sum()), incomplete, policy, int(used.sum())
            ),
            step_seconds=step,
            calibration=Promise.of(detector.calibration_, step),
            likelihood=self._likelihood(scorer, values, used),
            sensitivity=sensitivities(detector, self.schema, given, values),
            set_aside=set_aside,
        )
        return Outcome(scorer, summary, verdicts, order)

    def _likelihood(self, scorer: Scorer, values: Floats, used: Bools) -> Criteria | None:
        # A category's indicators have no density, so they may serve only as a response's inputs.
        dense = bool(scorer.essential) or "category" not in self.schema.roles.values()
        detector = scorer.detector
        if not (isinstance(detector, LikelihoodDetector) and scorer.expectations and dense):
            return None
        seen = scorer.expectations.fill(values[used])
        return Criteria(detector.log_likelihood(seen), detector.aic(seen), detector.bic(seen))

    def _usable(
        self, values: Floats, eligible: Bools, detector: Detector
    ) -> tuple[Bools, int, str]:
        """Which rows to learn from, how many have missing values, and what becomes of those."""
        holes = np.isnan(values)
        incomplete = eligible & holes.any(axis=1)
        affordable = incomplete.sum() <= MOST_DROPPED * eligible.sum() and not detector.tags.series
        drop = self.missing == "drop" or (self.missing == "auto" and affordable)
        used = eligible & ~(incomplete if drop else holes.all(axis=1))
        used &= ~holes[:, detector.essential_features(tuple(self.schema.features))].any(axis=1)
        if used.sum() < 2:
            raise TocsinError(
                f"Too few rows are left to learn from: of {len(values):,}, {(~eligible).sum():,} "
                f"are ruled out by label or time and {incomplete.sum():,} have missing values."
                + (' Try `missing="impute"`.' if drop and incomplete.any() else "")
            )
        policy = "dropped" if drop else "bridged" if detector.tags.series else "imputed"
        if policy == "imputed" and self.missing == "auto":
            cost = counted(incomplete.sum(), "row")
            notice(f"Missing values are imputed: deletion would cost {cost}.")
        return used, int(incomplete.sum()), policy

    def _fit_table(
        self,
        detector: Detector,
        values: Floats,
        used: Bools,
        anomalous: Bools,
        pace: Pace | None,
        given: Constraints,
    ) -> tuple[Scorer, Verdicts | None]:
        schema, rng = self.schema, detector.seeded_generator()
        normal = used & ~anomalous if (used & ~anomalous).any() else used
        expectations, table = None, _chosen(values, used)
        if not detector.tags.fills:
            expectations = Expectations.learn(_chosen(values, normal), schema.owners, rng)
            table = expectations.fill(table, None if self.within else rng)
        rows = Rows.of(
            table,
            training=True,
            in_time=self.in_time,
            labels=anomalous[used] if detector.tags.supervised else None,
            names=tuple(schema.features),
        )
        rows = replace(rows, given=given, within=bool(self.within))
        detector.fit_rows(rows, within=rows.within)
        if expectations and (self.within or detector.tags.expects_anomalies):
            plain = detector.calibration_.p_values(detector.training_scores_) > _SUSPECT
            if 2 <= plain.sum() < len(rows):
                expectations = Expectations.learn(rows.values[plain], schema.owners, rng)
        essential = detector.essential_features(tuple(schema.features))
        scorer = Scorer(detector, expectations, None, pace, essential=essential, constraints=given)
        if not self.within:
            return scorer, None
        known = np.full(len(values), np.nan)
        known[used] = detector.training_scores_
        assert isinstance(scorer.mode, TableScoring)
        return scorer, scorer.mode.judge_rows(values, self.within, known=known)

    def _fit_series(
        self,
        detector: Detector,
        values: Floats,
        used: Bools,
        clock: Clock | None,
        pace: Pace | None,
        given: Constraints,
    ) -> tuple[Scorer, Verdicts | None, list[Stretch] | None]:
        missed = np.zeros(len(values), dtype=np.int64)
        if pace is not None and clock is not None:
            missed[1:] = pace.missed(np.diff(clock.times), _LONGEST_GAP)
            if gaps := int(np.count_nonzero(missed)):
                missed = np.minimum(missed, max(1, 4 * len(values) // gaps))
                notice(
                    f"The clock has {counted(gaps, 'gap')}. The rows just after one are partial."
                )
        kept = values if self.within or used.all() else np.where(used[:, None], values, np.nan)
        record = with_gaps(kept, clock if self.dated else None, missed, pace)
        names = tuple(self.schema.features)
        everything = replace(
            record, ids=record.steps, names=names, given=given, within=bool(self.within)
        )
        rows = everything.take(used)
        detector.fit_rows(rows, within=bool(self.within))
        explainer = None
        if not detector.tags.explains:
            explainer = make_detector("autoregression")
            with collect_notices(mute=True):
                explainer.learn(rows)
        scorer = Scorer(
            detector, None, explainer, pace, dated=self.dated, zone=self.zone, constraints=given
        )
        if detector.tags.adapts:
            settings = repr((replace(detector, n_jobs=None), given, self.zone))
            digest = hashlib.sha256(settings.encode() + kept.tobytes())
            digest.update(b"" if clock is None else clock.times.tobytes())
            scorer = replace(scorer, fingerprint=digest.hexdigest()[:16])
        if not self.within:
            found = detector.set_aside(rows) if isinstance(detector, Monitor) else np.empty(0, int)
            return scorer, None, stretches_set_aside(found, rows, np.flatnonzero(used))
        scores = np.full(len(values), np.nan)
        scores[used] = detector.training_scores_
        dropped = ~used & ~np.isnan(values).all(axis=1)
        scores[dropped] = detector.score_all(everything.take(dropped))
        assert isinstance(scorer.mode, SeriesScoring)
        return scorer, scorer.mode.judge_steps(everything, self.within, scores=scores), None


def _with_reference(scorer: Scorer, values: Floats, used: Bools, normal: Bools) -> Scorer:
    """Freeze what the normal rows and their scores were like, for the drift check."""
    scores = np.full(len(values), np.nan)
    scores[used] = scorer.detector.training_scores_
    reference = Reference.learn(
        _chosen(values, normal), scores[normal], scorer.detector.calibration_
    )
    return replace(scorer, reference=reference)


def _chosen(values: Floats, rows: Bools) -> Floats:
    return values if rows.all() else values[rows]
