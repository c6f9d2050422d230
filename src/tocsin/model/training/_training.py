"""From a prepared table to a model, or to the anomalies within it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tocsin._checks import require_choice
from tocsin._feedback import collect_notices, counted, notice, notice_each, progress
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Reference
from tocsin.detectors.base import Detector, LikelihoodDetector, Rows
from tocsin.ensembles import AutoEnsemble
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model._model import Model
from tocsin.model.scoring import Expectations, ResultBuilder, Scorer, Verdicts, with_gaps
from tocsin.model.summary import machine_summary, model_summary
from tocsin.tables.parsing import Pace, in_time_order
from tocsin.tables.schema import MAX_MACHINES, Prepared, machine_names, machine_rows

MISSING = ("auto", "drop", "impute")
# The share of rows that "auto" drops for their missing values. Past it, they are filled in.
MOST_DROPPED = 0.2
_LONGEST_GAP = 4_096
# When looking within, expectations come from rows that are not even suspect.
_SUSPECT = 0.01


def choose_detector(
    choice: object = "auto",
    *,
    in_time: bool,
    within: bool = False,
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Detector:
    """The unfitted detector that `fit` uses for these settings, or with `within`, `detect`."""
    if not (isinstance(choice, str) and choice == "auto"):
        detector = make_detector(choice)
    elif in_time:
        detector = make_detector("hindsight" if within else "monitor")
    else:
        detector = AutoEnsemble("mixed" if within else "normal")
    given = {"false_alarm_rate": false_alarm_rate, "calibration": calibration, "n_jobs": n_jobs}
    detector.set_params(**{name: value for name, value in given.items() if value is not None})
    if getattr(detector, "random_state", "none") in (0, None):  # An estimator's own seed stands.
        detector.set_params(random_state=random_state)
    return detector


def suited(prepared: Prepared, detector: Detector, time: str | bool) -> Prepared:
    """A detector for series makes row order time, unless the user has said it is not."""
    if prepared.in_time or not detector.tags.series:
        return prepared
    name = type(detector).__name__
    if time is False:
        raise TocsinError(f"{name} is for series, but the data was declared a plain table.")
    notice(f"{name} is for series, so row order is taken as time.")
    return replace(prepared, in_time=True)


def train(prepared: Prepared, detector: Detector, missing: str = "auto") -> Model:
    """Fit copies of `detector`, one per machine, on rows that are not labelled anomalous."""
    if detector.tags.looks_ahead:
        raise TocsinError(f"{type(detector).__name__} looks ahead, so only `detect` can use it.")
    return _Job(prepared, detector, missing, within=False).run()[0]


def look_within(
    prepared: Prepared, detector: Detector, missing: str = "auto"
) -> tuple[Model, pd.DataFrame]:
    """Fit on all rows, whatever their labels, and judge those same rows."""
    if detector.tags.supervised:
        raise TocsinError("`detect` never learns from labels. Use `fit` for a supervised detector.")
    job = _Job(replace(prepared, labels=None), detector, missing, within=True)
    model, result = job.run()
    return model, result.frame()


@dataclass(frozen=True)
class _Fitted:
    scorer: Scorer
    summary: dict[str, Any]
    verdicts: Verdicts | None


@dataclass(frozen=True)
class _Job:
    prepared: Prepared
    template: Detector
    missing: str
    within: bool

    def run(self) -> tuple[Model, ResultBuilder]:
        require_choice("missing", self.missing, MISSING)
        schema, frame = self.prepared.schema, self.prepared.frame
        if self.template.tags.supervised and self.prepared.labels is None:
            raise TocsinError(f"{type(self.template).__name__} learns from labels. Give --label.")
        machines = machine_rows(frame, schema.with_role("machine"))
        if len(machines) > MAX_MACHINES:
            raise TocsinError(f"{len(machines):,} machines is past the limit of {MAX_MACHINES:,}.")
        fitted: dict[str, _Fitted] = {}
        failures: dict[str, TocsinError] = {}
        with thread_limit(self.template.n_jobs), progress("Fitting", len(machines)) as advance:
            values = schema.encode(frame)
            result = ResultBuilder(schema, frame if self.within else frame.iloc[:0], values)
            for name, rows in machines.items():
                try:
                    with collect_notices(mute=len(machines) > 1) as heard:
                        rows, own = self._fit_machine(values, rows)
                except TocsinError as error:
                    failures[name] = error
                    continue
                own.summary["notices"], fitted[name] = heard, own
                if own.verdicts is not None:
                    result.add(rows, own.verdicts, own.scorer.detector.calibration_)
                advance(1)
        if not fitted:
            raise next(iter(failures.values()))
        if len(machines) > 1:
            unscored = "No model could be fitted, so rows are unscored."
            told = {name: [f"{unscored} {error}"] for name, error in failures.items()}
            told |= {name: own.summary["notices"] for name, own in fitted.items()}
            names = machine_names(frame, schema.with_role("machine"))
            notice_each({names[key]: texts for key, texts in told.items()}, "machine")
        summaries = {name: own.summary for name, own in fitted.items()}
        summary = model_summary(self.prepared, self.template, summaries)
        scorers = {name: own.scorer for name, own in fitted.items()}
        return Model(schema, scorers, summary, self.template.n_jobs), result

    def _fit_machine(self, values: Floats, rows: Ints) -> tuple[Ints, _Fitted]:
        """Returns the machine's rows in the order they were analysed in, and what was fitted."""
        clock = pace = None
        if self.prepared.clock is not None:
            order, clock = in_time_order(self.prepared.clock[rows])
            rows, pace = rows[order], Pace.learn(clock)
        if len(rows) < len(values) or (np.diff(rows) != 1).any():
            values = values[rows]
        labels = np.zeros(len(rows)) if self.prepared.labels is None else self.prepared.labels[rows]
        detector = make_detector(self.template)
        eligible = ~np.isnan(labels) if detector.tags.supervised else labels != 1
        used, counts = self._usable(values, eligible, detector)
        if detector.tags.series:
            scorer, verdicts = self._fit_series(detector, values, used, clock, pace)
        else:
            scorer, verdicts = self._fit_table(detector, values, used, labels == 1, pace)
        if not self.within:
            scorer = _with_reference(scorer, values, used, eligible & (labels != 1))
        counts = {"read": len(rows), "labelled_anomalous": int((labels == 1).sum())} | counts
        summary = machine_summary(self.prepared, scorer, counts)
        # A category's indicators have no density, so they may serve only as a response's inputs.
        dense = bool(scorer.essential) or "category" not in self.prepared.schema.roles.values()
        if isinstance(detector, LikelihoodDetector) and scorer.expectations is not None and dense:
            seen = scorer.expectations.fill(values[used])
            criteria = (detector.log_likelihood, detector.aic, detector.bic)
            summary["likelihood"] = {criterion.__name__: criterion(seen) for criterion in criteria}
        return rows, _Fitted(scorer, summary, verdicts)

    def _usable(self, values: Floats, eligible: Bools, detector: Detector) -> tuple[Bools, dict]:
        """Which rows to learn from, under the policy for missing values."""
        holes = np.isnan(values)
        incomplete = eligible & holes.any(axis=1)
        affordable = incomplete.sum() <= MOST_DROPPED * eligible.sum() and not detector.tags.series
        drop = self.missing == "drop" or (self.missing == "auto" and affordable)
        used = eligible & ~(incomplete if drop else holes.all(axis=1))
        used &= ~holes[:, detector._essential(tuple(self.prepared.schema.features))].any(axis=1)
        if used.sum() < 2:
            raise TocsinError(
                f"Too few rows are left to learn from: of {len(values):,}, {(~eligible).sum():,} "
                f"are ruled out by their label and {incomplete.sum():,} have missing values."
                + (" Try --missing impute." if drop and incomplete.any() else "")
            )
        policy = "dropped" if drop else "bridged" if detector.tags.series else "imputed"
        if policy == "imputed" and self.missing == "auto":
            cost = counted(incomplete.sum(), "row")
            notice(f"Missing values are imputed: deletion would cost {cost}.")
        return used, {
            "incomplete": int(incomplete.sum()),
            "missing": policy,
            "used": int(used.sum()),
        }

    def _fit_table(
        self, detector: Detector, values: Floats, used: Bools, anomalous: Bools, pace: Pace | None
    ) -> tuple[Scorer, Verdicts | None]:
        schema, rng = self.prepared.schema, detector._rng()
        normal = used & ~anomalous if (used & ~anomalous).any() else used
        expectations = Expectations.learn(_chosen(values, normal), schema.owners, rng)
        rows = Rows.of(
            expectations.fill(_chosen(values, used), None if self.within else rng),
            training=True,
            in_time=self.prepared.in_time,
            labels=detector._labels(anomalous[used], used.sum())
            if detector.tags.supervised
            else None,
            names=tuple(schema.features),
        )
        detector._fit_rows(rows, within=self.within)
        if self.within or detector.tags.expects_anomalies:
            plain = detector.calibration_.p_values(detector.training_scores_) > _SUSPECT
            if 2 <= plain.sum() < len(rows):
                expectations = Expectations.learn(rows.values[plain], schema.owners, rng)
        essential = detector._essential(tuple(schema.features))
        scorer = Scorer(detector, expectations, None, pace, essential=essential)
        if not self.within:
            return scorer, None
        known = np.full(len(values), np.nan)
        known[used] = detector.training_scores_
        return scorer, scorer.judge_table(values, explain=True, known=known)

    def _fit_series(
        self,
        detector: Detector,
        values: Floats,
        used: Bools,
        clock: Floats | None,
        pace: Pace | None,
    ) -> tuple[Scorer, Verdicts | None]:
        missed = np.zeros(len(values), dtype=np.int64)
        if pace is not None and clock is not None:
            missed[1:] = pace.missed(np.diff(clock), _LONGEST_GAP)
            if gaps := int(np.count_nonzero(missed)):
                missed = np.minimum(missed, max(1, 4 * len(values) // gaps))
                notice(
                    f"The clock has {counted(gaps, 'gap')}. The rows just after one are partial."
                )
        kept = values if self.within or used.all() else np.where(used[:, None], values, np.nan)
        record, steps = with_gaps(kept, missed)
        names = tuple(self.prepared.schema.features)
        everything = Rows(record, steps, steps, names=names, within=self.within)
        rows = everything.take(used)
        detector._fit_rows(rows, within=self.within)
        narrator = None
        if not detector.tags.explains:
            narrator = make_detector("autoregression")
            with collect_notices(mute=True):
                narrator.learn(rows)
        scorer = Scorer(detector, None, narrator, pace)
        if not self.within:
            return scorer, None
        scores = np.full(len(values), np.nan)
        scores[used] = detector.training_scores_
        dropped = ~used & ~np.isnan(values).all(axis=1)
        scores[dropped] = detector._score_all(everything.take(dropped))
        return scorer, scorer.judge_steps(everything, explain=True, scores=scores)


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
