"""Models at work: files scored in chunks, durable streams, reloading and incidents. No HTTP."""

from tocsin.runtime._events import Duration, EventLog, events
from tocsin.runtime._files import Scoring, score_file

__all__ = ["Duration", "EventLog", "Scoring", "events", "score_file"]
