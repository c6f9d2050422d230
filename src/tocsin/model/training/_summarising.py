"""The summary of a fitted model, from those of its machines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from tocsin import __version__
from tocsin.model.summary import MachineSummary, ModelSummary, Provenance, SelectionSummary
from tocsin.model.training._machine import MachineFit
from tocsin.tables.schema import FEATURES


@dataclass(frozen=True)
class JobFacts:
    """What a summary says of the job around the fit. `notices` grows until the fit has ended."""

    source: str | None = None
    notices: Sequence[str] | None = None
    selection: SelectionSummary | None = None


def model_summary(
    job: MachineFit,
    machines: dict[str, MachineSummary],
    read: int,
    facts: JobFacts,
    *,
    adapts: bool,
) -> ModelSummary:
    schema, detector, guidance = job.schema, job.template, job.guidance
    weakest = min(machines.values(), key=lambda machine: machine.calibration.rows)
    rows = replace(
        weakest.rows,
        read=read,
        labelled_anomalous=sum(own.rows.labelled_anomalous for own in machines.values()),
        incomplete=sum(own.rows.incomplete for own in machines.values()),
        used=sum(own.rows.used for own in machines.values()),
    )
    notices = weakest.notices if facts.notices is None else facts.notices
    by, used = schema.by, (*FEATURES, "clock", "machine")
    return ModelSummary(
        **vars(replace(weakest, name=None, rows=rows, notices=list(notices))),
        kind="series" if job.in_time or detector.tags.series else "table",
        detector=type(getattr(detector, "estimator", detector)).__name__,
        columns=schema.names,
        left_out={name: role for name, role in schema.roles.items() if role not in used},
        time=schema.with_role("clock"),
        by=by,
        n_machines=len(machines),
        machines=machines if by else {},
        provenance=Provenance(__version__, now(), facts.source),
        selection=facts.selection,
        adapt=adapts or None,
        direction=dict(guidance.direction) or None,
        limits_by_column=dict(guidance.limits) or None,
        tolerance=dict(guidance.tolerance) or None,
        context=list(guidance.context) or None,
        timezone=guidance.timezone,
    )


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
