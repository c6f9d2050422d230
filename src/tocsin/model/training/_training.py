"""From a prepared table to a model, or to the anomalies within it, machine by machine."""

from collections.abc import Sequence
from dataclasses import replace

from tocsin._checks import require_choice
from tocsin._feedback import collect_notices, notice, notice_each, progress
from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, alarm_on_text
from tocsin.model.training._machine import MISSING, MachineFit, Outcome
from tocsin.model.training._summarising import model_summary
from tocsin.tables.parsing import calendar_zone
from tocsin.tables.schema import MAX_MACHINES, Prepared, machine_names


def train(prepared: Prepared, detector: Detector, missing: str = "auto") -> Fitted:
    """Fit copies of `detector`, one per machine, on rows that are not labelled anomalous."""
    if detector.tags.looks_ahead:
        raise TocsinError(f"{type(detector).__name__} looks ahead, so only `detect` can use it.")
    if detector.tags.supervised and prepared.labels is None:
        raise TocsinError(f"{type(detector).__name__} learns from labels. Give --label.")
    return _fit_machines(prepared, detector, missing, None)[0]


def look_within(
    prepared: Prepared, detector: Detector, missing: str = "auto", explain: Explain = Explain.ALARMS
) -> tuple[Fitted, Scored]:
    """Fit on all rows, whatever their labels, and judge those same rows."""
    if detector.tags.supervised:
        raise TocsinError("`detect` never learns from labels. Use `fit` for a supervised detector.")
    model, batch, outcomes = _fit_machines(
        replace(prepared, labels=None), detector, missing, explain
    )
    scored = Scored(batch)
    for key, outcome in outcomes.items():
        assert outcome.verdicts is not None
        scored.add(batch.machines[key][outcome.order], outcome.verdicts)
    alarm_on_text(scored, model.scorers)
    return model, scored


def _fit_machines(
    prepared: Prepared, detector: Detector, missing: str, within: Explain | None
) -> tuple[Fitted, Batch, dict[str, Outcome]]:
    require_choice("missing", missing, MISSING)
    if not detector.tags.reads_entities:
        prepared = replace(prepared, schema=prepared.schema.without_entities())
    schema, time = prepared.schema, prepared.schema.with_role("clock")
    batch = Batch.of(schema, prepared.frame)
    machines = batch.machines
    if len(machines) > MAX_MACHINES:
        raise TocsinError(f"{len(machines):,} machines is past the limit of {MAX_MACHINES:,}.")
    zone = calendar_zone(prepared.frame[time], prepared.guidance.timezone) if schema.dated else None
    job = MachineFit(
        schema, detector, missing, prepared.in_time, schema.dated, within, prepared.guidance, zone
    )
    outcomes: dict[str, Outcome] = {}
    failures: dict[str, TocsinError] = {}
    notices: dict[str, Sequence[str]] = {}
    with thread_limit(detector.n_jobs), progress("Fitting", len(machines)) as advance:
        for key, rows in machines.items():
            labels = None if prepared.labels is None else prepared.labels[rows]
            with collect_notices(mute=len(machines) > 1) as notices[key]:
                try:
                    outcomes[key] = job.fit(*batch.part(rows), labels)
                except TocsinError as error:
                    failures[key] = error
                    if len(machines) > 1:
                        notice(f"No model could be fitted, so rows are unscored. {error}")
            advance(1)
    if not outcomes:
        raise next(iter(failures.values()))
    if len(machines) > 1:
        names = machine_names(prepared.frame, schema.with_role("machine"))
        notice_each({names[key]: notices[key] for key in [*failures, *outcomes]}, "machine")
    summaries = {key: replace(own.summary, notices=notices[key]) for key, own in outcomes.items()}
    scorers = {key: own.scorer for key, own in outcomes.items()}
    summary = model_summary(prepared, detector, summaries)
    return Fitted(schema, scorers, summary, detector.n_jobs), batch, outcomes
