"""Models at work: files scored in chunks, durable streams, reloading and incidents. No HTTP."""

from tocsin.runtime._events import Duration, EventLog, events
from tocsin.runtime._files import FileScoring
from tocsin.runtime._incidents import Alarms, Incident, IncidentState, IncidentTracker, Span
from tocsin.runtime._reloading import ReloadingModel
from tocsin.runtime._streams import (
    Answer,
    NotSaved,
    SequenceConflict,
    StreamRecord,
    Streams,
    TooManyStreams,
    UnknownStream,
)

__all__ = [
    "Alarms", "Answer", "Duration", "EventLog", "FileScoring", "Incident", "IncidentState",
    "IncidentTracker", "NotSaved", "ReloadingModel", "SequenceConflict",
    "Span", "StreamRecord", "Streams", "TooManyStreams", "UnknownStream", "events",
]  # fmt: skip
