"""The watcher's log. Every line, and every problem that is stored, has its secrets hidden here."""

import re
import sqlite3
import threading
import time
import traceback
from collections.abc import Callable

from tocsin.errors import TocsinError
from tocsin.watch.store import Incident, plain_time
from tocsin.watch.toml import Secrets

_REMIND_SECONDS = 3_600
_MOST_NOTICES = 200


class Journal:
    """Safe to call from any thread."""

    def __init__(self, write: Callable[[str], None], secrets: Secrets) -> None:
        self._write, self.hidden, self._lock = write, secrets.hidden, threading.Lock()
        self._noticed: dict[str, tuple[float, set[str]]] = {}

    def say(self, subject: str, text: str) -> None:
        with self._lock:
            self._write(self.hidden(f"{plain_time(time.time(), True)} {subject}: {text}"))

    def notice(self, subject: str, text: str) -> None:
        """At most once an hour for each kind, since every round may raise the same."""
        since, kinds = self._noticed.get(subject, (0.0, set()))
        if time.time() > since + _REMIND_SECONDS:
            since, kinds = self._noticed[subject] = time.time(), set()
        if (kind := getattr(text, "kind", text)) not in kinds and len(kinds) < _MOST_NOTICES:
            kinds.add(kind)
            self.say(subject, text)

    def incident(self, incident: Incident) -> None:
        event = (
            ("opened" if incident.pages < 2 else "was sent again")
            if incident.is_open
            else "resolved"
        )
        moment = plain_time(incident.start if incident.is_open else incident.last, incident.zoned)
        reason = f": {incident.reason}" if incident.is_open else "."
        line = f"Incident {incident.id} {event} at {moment}{reason}"
        self.say(incident.subject.replace("\n", " "), line.replace("\n", " "))

    def problem(self, subject: str, error: Exception, before: str | None) -> str:
        """The error in words that a page may show. It is logged unless it was so `before`."""
        if isinstance(error, sqlite3.OperationalError):  # Such as a full disk.
            error = TocsinError(f"The store cannot be used: {error}.")
        expected = isinstance(error, TocsinError)
        text = self.hidden(str(error) if expected else f"{type(error).__name__}: {error}")
        if expected and re.search(r" --[a-z]", text):
            text += " In the watch file, such a flag is a key, as in day_first = true."
        if text != before:
            self.say(subject, text if expected else "".join(traceback.format_exception(error)))
        return text
