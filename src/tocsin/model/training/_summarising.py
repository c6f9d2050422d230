"""The summary of a fitted model, from those of its machines."""

from dataclasses import replace
from datetime import UTC, datetime

from tocsin import __version__
from tocsin.detectors.base import Detector
from tocsin.model.summary import MachineSummary, ModelSummary, Provenance
from tocsin.tables.schema import FEATURES, Prepared, machine_names


def model_summary(
    prepared: Prepared, detector: Detector, machines: dict[str, MachineSummary]
) -> ModelSummary:
    schema, by = prepared.schema, prepared.schema.with_role("machine")
    guidance = prepared.guidance
    weakest = min(machines.values(), key=lambda machine: machine.calibration.rows)
    rows = replace(
        weakest.rows,
        read=len(prepared.frame),
        labelled_anomalous=sum(own.rows.labelled_anomalous for own in machines.values()),
        incomplete=sum(own.rows.incomplete for own in machines.values()),
        used=sum(own.rows.used for own in machines.values()),
    )
    names, used = machine_names(prepared.frame, by), (*FEATURES, "clock", "machine")
    return ModelSummary(
        **vars(replace(weakest, rows=rows)),
        kind="series" if prepared.in_time or detector.tags.series else "table",
        detector=type(getattr(detector, "estimator", detector)).__name__,
        columns=schema.names,
        left_out={name: role for name, role in schema.roles.items() if role not in used},
        time=schema.with_role("clock"),
        by=by,
        n_machines=len(machines),
        machines={key: replace(own, name=names[key]) for key, own in machines.items() if by},
        provenance=Provenance(__version__, now()),
        adapt=detector.tags.adapts or None,
        direction=dict(guidance.direction) or None,
        limits_by_column=dict(guidance.limits) or None,
        tolerance=dict(guidance.tolerance) or None,
        context=list(guidance.context) or None,
        timezone=guidance.timezone,
    )


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
