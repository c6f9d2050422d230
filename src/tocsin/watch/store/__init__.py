"""Cursors, stream states, readings, incidents and the outbox, in one SQLite file."""

from tocsin.watch.store._database import FILE_NAME
from tocsin.watch.store._labels import with_labels
from tocsin.watch.store._listing import answer_incidents, incident_table, list_incidents
from tocsin.watch.store._machines import Feed, Machine, Reading, RowCounts
from tocsin.watch.store._readings import CONTEXT_STEPS, Writes
from tocsin.watch.store._records import (
    SEVERITIES,
    Answer,
    Incident,
    Kind,
    Message,
    Severity,
    iso_time,
    plain_span,
    plain_time,
    stable_id,
)
from tocsin.watch.store._store import Store

__all__ = [
    "CONTEXT_STEPS", "FILE_NAME", "SEVERITIES", "Answer", "Feed", "Incident", "Kind", "Machine",
    "Message", "Reading", "RowCounts", "Severity", "Store", "Writes", "answer_incidents",
    "incident_table", "iso_time", "list_incidents", "plain_span", "plain_time", "stable_id",
    "with_labels",
]  # fmt: skip
