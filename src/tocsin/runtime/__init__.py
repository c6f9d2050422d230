"""Models at work: files scored in chunks, durable streams, reloading and incidents. No HTTP."""

from tocsin.runtime._events import EventLog, events
from tocsin.runtime._files import FileScoring
from tocsin.runtime._incidents import AlarmRun, Alarms, IncidentState, IncidentTracker
from tocsin.runtime._reloading import ReloadingModel
from tocsin.runtime._streams import (
    NotSaved,
    Reply,
    SequenceConflict,
    StreamRecord,
    Streams,
    TooManyStreams,
    UnknownStream,
)

__all__ = [
    "AlarmRun", "Alarms", "EventLog", "FileScoring", "IncidentState", "IncidentTracker", "NotSaved",
    "ReloadingModel", "Reply", "SequenceConflict", "StreamRecord", "Streams", "TooManyStreams",
    "UnknownStream", "events",
]  # fmt: skip
