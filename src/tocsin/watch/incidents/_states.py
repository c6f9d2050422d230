"""An incident is a state machine. This is its one table of transitions.

pending       Trouble was seen, but has not lasted long enough. Nobody is shown it.
excused       It is like one that was called normal. Nobody is shown it.
muted         A limit is broken during planned work. It is shown as open, and is not sent.
firing        Open, and sent.
acknowledged  Open, and someone is on it.
accepted      It was called normal, and goes on. It is shown as resolved.
resolved      It is over.
dropped       It ended before it fired, and is forgotten.
"""

from typing import Literal

from tocsin.watch.store import OPEN_STAGES, Incident, IncidentStage

# The first five come from rows, silence and time, and the rest are a person's answers.
Trigger = Literal[
    "confirm", "excuse", "mute", "worsen", "clear", "acknowledge", "normal", "fault", "undo"
]

TRANSITIONS: dict[IncidentStage, dict[Trigger, IncidentStage]] = {
    "pending": {
        "confirm": "firing",
        "excuse": "excused",
        "mute": "muted",
        "normal": "accepted",  # A new level that planned work announced.
        "clear": "dropped",
    },
    "excused": {"clear": "dropped"},
    "muted": {"confirm": "firing", "clear": "dropped"},
    "firing": {
        "worsen": "firing",
        "acknowledge": "acknowledged",
        "fault": "acknowledged",
        "normal": "accepted",
        "clear": "resolved",
    },
    "acknowledged": {
        "worsen": "firing",
        "undo": "firing",
        "normal": "accepted",
        "clear": "resolved",
    },
    "accepted": {"undo": "firing", "fault": "acknowledged", "clear": "resolved"},
    "resolved": {},
    "dropped": {},
}


def move(incident: Incident, trigger: Trigger, now: float) -> bool:
    """Returns whether the table has such a transition. If not, nothing changes."""
    if (state := TRANSITIONS[incident.state].get(trigger)) is None:
        return False
    if state in ("accepted", "resolved"):
        incident.resolved_at = incident.resolved_at or now
    elif state in OPEN_STAGES:
        incident.resolved_at = None
    if trigger == "confirm":
        incident.opened_at, incident.note = now, None
    if trigger in ("confirm", "worsen"):
        incident.acknowledged = False
        incident.verdict = None if incident.verdict == "normal" else incident.verdict
    incident.escalations += trigger == "worsen"
    incident.state = state
    return True
