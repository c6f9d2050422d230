"""Cursors, stream states, readings, incidents and the outbox, in one SQLite file."""

from tocsin.watch.store._database import FILE_NAME
from tocsin.watch.store._incident_records import (
    OPEN_STAGES,
    SEVERITIES,
    Answer,
    Extent,
    Incident,
    IncidentKind,
    IncidentStage,
    Message,
    Severity,
    Suspect,
)
from tocsin.watch.store._labels import with_labels
from tocsin.watch.store._listing import (
    answer_incidents,
    existing_store,
    incident_table,
    list_incidents,
    planned_table,
)
from tocsin.watch.store._machines import Buckets, Feed, Machine, Reading, RowAccount
from tocsin.watch.store._planned import PlannedWork
from tocsin.watch.store._readings import CONTEXT_STEPS, Expiry, Writes
from tocsin.watch.store._records import iso_time, plain_span, plain_time, stable_id
from tocsin.watch.store._store import Store

__all__ = [
    "CONTEXT_STEPS", "FILE_NAME", "OPEN_STAGES", "SEVERITIES", "Answer", "Buckets", "Expiry",
    "Extent", "Feed", "Incident", "IncidentKind", "IncidentStage", "Machine", "Message",
    "PlannedWork", "Reading", "RowAccount", "Severity", "Store", "Suspect", "Writes",
    "answer_incidents", "existing_store", "incident_table", "iso_time", "list_incidents",
    "plain_span", "plain_time", "planned_table", "stable_id", "with_labels",
]  # fmt: skip
