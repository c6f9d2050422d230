"""Models at work: files scored in chunks, durable streams, reloading and incidents. No HTTP."""

from tocsin.runtime._events import EventLog, events
from tocsin.runtime._files import FileScoring
from tocsin.runtime._incidents import Alarms, Incident, IncidentState, IncidentTracker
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
    "Alarms", "Answer", "EventLog", "FileScoring", "Incident", "IncidentState", "IncidentTracker",
    "NotSaved", "ReloadingModel", "SequenceConflict", "StreamRecord", "Streams", "TooManyStreams",
    "UnknownStream", "events",
]  # fmt: skip
