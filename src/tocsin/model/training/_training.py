"""From a prepared table to a model, or to the anomalies within it, machine by machine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from tocsin._feedback import collect_notices, notice, notice_each, progress
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, alarm_on_text
from tocsin.model.training._machine import MachineFit, Outcome
from tocsin.model.training._peers import machines_and_groups
from tocsin.model.training._summarising import JobFacts, model_summary
from tocsin.tables.parsing import calendar_zone
from tocsin.tables.schema import MAX_MACHINES, Prepared, Schema, machine_names


class MachineResult(NamedTuple):
    """`rows` are the machine's positions in the table that it was fitted from."""

    name: str
    rows: Ints
    outcome: Outcome | TocsinError
    notices: Sequence[str]


Results: TypeAlias = dict[str, MachineResult]


def train(
    prepared: Prepared,
    detector: Detector,
    missing: str = "auto",
    elsewhere: Callable[[MachineFit], Results] | None = None,
    facts: JobFacts | None = None,
) -> Fitted:
    """Fit copies of `detector`, one per machine, on rows that are not labelled anomalous.

    `elsewhere` fits the machines on a cluster. `prepared` then only settles the columns.
    """
    if detector.tags.looks_ahead:
        raise TocsinError(f"{type(detector).__name__} looks ahead, so only `detect` can use it.")
    if detector.tags.supervised and prepared.labels is None:
        raise TocsinError(f"{type(detector).__name__} learns from labels. Give `label`.")
    job = _job(prepared, detector, missing, None)
    if elsewhere is not None and job.schema.group:
        raise TocsinError("A cluster fits each machine by itself, so it cannot take `group`.")
    if elsewhere is not None:
        return _assembled(job, elsewhere(job), facts)
    batch = Batch.of(job.schema, prepared.frame)
    return _assembled(job, fit_machines(job, batch, prepared.labels), facts)


def look_within(
    prepared: Prepared, detector: Detector, missing: str = "auto", explain: Explain = Explain.ALARMS
) -> tuple[Fitted, Scored]:
    """Fit on all rows, whatever their labels, and judge those same rows."""
    if detector.tags.supervised:
        raise TocsinError("`detect` never learns from labels. Use `fit` for a supervised detector.")
    job = _job(prepared, detector, missing, explain)
    scored = Scored(Batch.of(job.schema, prepared.frame))
    model = _assembled(job, results := fit_machines(job, scored.batch, None))
    for _, rows, outcome, _ in results.values():
        if isinstance(outcome, Outcome) and outcome.verdicts is not None:
            scored.add(rows[outcome.order], outcome.verdicts)
    alarm_on_text(scored, model.scorers)
    return model, scored


def fit_machines(job: MachineFit, batch: Batch, labels: Floats | None) -> Results:
    """One machine's failure leaves the others to go on."""
    machines = machines_and_groups(batch, in_time=job.in_time) if batch.groups else batch.machines
    _check_count(len(machines))
    names, results = machine_names(batch.frame, job.schema.by), {}
    with thread_limit(job.template.n_jobs), progress("Fitting", len(machines)) as advance:
        for key, rows in machines.items():
            outcome: Outcome | TocsinError
            with collect_notices(mute=True) as notices:
                try:
                    outcome = job.fit(*batch.part(rows), None if labels is None else labels[rows])
                except TocsinError as error:
                    outcome = error
                    notice(f"No model could be fitted, so rows are unscored. {error}")
            results[key] = MachineResult(names.get(key, key), rows, outcome, notices)
            advance(1)
    return results


def schema_for(detector: Detector, schema: Schema) -> Schema:
    """The columns that this detector can use."""
    if not detector.tags.reads_entities and "entity" in schema.roles.values():
        notice(f"{type(detector).__name__} has no use for repeated IDs, so they are left out.")
        schema = schema.without("entity")
    # A response that defaults to the last column must not become a date's weekday.
    kinds, features = schema.kinds, tuple(schema.features)
    if any(kinds[at] in ("hour", "weekday") for at in detector.essential_features(features)):
        schema = schema.without("calendar")
    return schema


def _job(
    prepared: Prepared, detector: Detector, missing: str, within: Explain | None
) -> MachineFit:
    schema = schema_for(detector, prepared.schema)
    time, guidance = schema.with_role("clock"), prepared.guidance
    zone = calendar_zone(prepared.frame[time], guidance.timezone) if schema.dated else None
    return MachineFit(
        schema, detector, missing, prepared.in_time, schema.dated, within, guidance, zone
    )


def _assembled(job: MachineFit, results: Results, facts: JobFacts | None = None) -> Fitted:
    _check_count(len(results))
    scorers, summaries, errors = {}, {}, []
    for key, (name, _, outcome, notices) in results.items():
        if isinstance(outcome, TocsinError):
            errors.append(outcome)
        else:
            scorers[key] = outcome.scorer
            summaries[key] = replace(outcome.summary, name=name, notices=notices)
    if not scorers:
        raise errors[0]
    if len(results) > 1:
        failed_first = sorted(results, key=scorers.__contains__)
        notice_each({results[key].name: results[key].notices for key in failed_first}, "machine")
    else:
        for text in next(iter(results.values())).notices:
            notice(text)
    read = sum(len(result.rows) for result in results.values())
    adapts = any(scorer.detector.tags.adapts for scorer in scorers.values())
    summary = model_summary(job, summaries, read, facts or JobFacts(), adapts=adapts)
    return Fitted(job.schema, scorers, summary, job.template.n_jobs)


def _check_count(machines: int) -> None:
    if machines > MAX_MACHINES:
        raise TocsinError(f"{machines:,} machines is past the limit of {MAX_MACHINES:,}.")
