"""What the store keeps. Field names are stored data: add new ones with a default, and rename none.

A name that ends in `_at` is a moment on the watcher's own clock. Other times are on the clock of
the data. Both are seconds since 1970.
"""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

Kind = Literal["anomaly", "change", "silence"]
Answer = Literal["acknowledge", "normal", "fault"]
Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")

_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = -6e10, 2.5e11  # Within the years that `datetime` can hold.


@dataclass
class Incident:
    """`last` is its latest alarm. One that stands for a fleet lists its `machines`."""

    id: str
    monitor: str
    kind: Kind
    start: float
    last: float
    reason: str
    opened_at: float
    zoned: bool
    machine_id: int | None = None
    machine: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    score: float | None = None
    alarms: int = 0
    machines: list[str] = field(default_factory=list)
    part_of: str | None = None
    announced: bool = False
    resolved_at: float | None = None
    severity: Severity = "warning"
    # These two come from the table of answers, which the console and the terminal write.
    acknowledged: bool = False
    verdict: str | None = None

    @property
    def is_open(self) -> bool:
        return self.resolved_at is None

    @property
    def subject(self) -> str:
        if self.machines:
            return f"{self.monitor}, {len(self.machines):,} machines"
        return f"{self.monitor}, {self.machine}" if self.machine else self.monitor

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that a webhook gets, and `incidents --json` prints."""
        return {
            "id": self.id,
            "status": "open" if self.is_open else "resolved",
            "kind": self.kind,
            "severity": self.severity,
            "monitor": self.monitor,
            "machine": self.machine,
            "start": iso_time(self.start, self.zoned),
            "end": None if self.is_open else iso_time(self.last, self.zoned),
            "reason": self.reason,
            "columns": self.columns,
            "score": self.score,
            "alarms": self.alarms,
            "labels": self.labels,
            "machines": self.machines,
            "part_of": self.part_of,
            "acknowledged": self.acknowledged,
            "verdict": self.verdict,
        }


class Message(NamedTuple):
    """A notification that one receiver has yet to accept: the incident as it was then."""

    number: int
    incident: Incident


def stable_id(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:12]


def iso_time(seconds: float, zoned: bool = True) -> str:
    """In UTC. Times that the data gave without a zone stay as they were written."""
    moment = _EPOCH + timedelta(seconds=min(max(seconds, _EARLIEST), _LATEST))
    return (moment.replace(tzinfo=UTC) if zoned else moment).isoformat()


def plain_time(seconds: float, zoned: bool) -> str:
    return iso_time(seconds, False)[:19].replace("T", " ") + (" UTC" if zoned else "")


def plain_span(seconds: float) -> str:
    for size, unit in ((86_400, "d"), (3_600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
