"""What the store keeps of incidents. Field names are stored data."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from tocsin.watch.store._records import iso_time, plain_span

IncidentKind = Literal["anomaly", "change", "silence", "forecast"]
Answer = Literal["acknowledge", "normal", "fault", "undo"]
Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
# `watch.incidents` has what each means, and the transitions between them.
IncidentStage = Literal[
    "pending", "excused", "muted", "firing", "acknowledged", "accepted", "resolved", "dropped"
]
OPEN_STAGES: tuple[IncidentStage, ...] = ("muted", "firing", "acknowledged")


@dataclass
class Extent:
    """How far one column has departed to one `side`: 1 is up, −1 down, and 0 stuck or erratic.

    `least` and `most` are distances in the column's units, and `size` is the largest in spreads.
    `expected` is from the first such row, and `latest` is the last one's reading.
    """

    column: str
    side: int
    text: str  # For a column of text, its value. Or "stuck".
    since: float
    latest: float
    expected: float = 0.0
    spread: float = 0.0
    least: float = 0.0
    most: float = 0.0
    size: float = 0.0
    rows: int = 0
    reported: float | None = None  # Its `most` when people were last told of it.
    excess: float = 0.0  # How far it has been past its limit.

    @property
    def place(self) -> tuple[str, int, str]:
        return self.column, self.side, self.text


class Suspect(NamedTuple):
    monitor: str
    machine: str | None
    machine_id: int | None
    column: str | None
    since: float
    reason: str
    labels: dict[str, str]


@dataclass
class Incident:
    """`last` is its latest sign of trouble. A group stands for `parts` others, and ranks them."""

    id: str
    monitor: str
    kind: IncidentKind
    start: float
    last: float
    reason: str
    opened_at: float
    zoned: bool
    state: IncidentStage = "firing"
    severity: Severity = "warning"
    machine_id: int | None = None
    machine: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    score: float | None = None
    alarms: int = 0
    resolved_at: float | None = None
    note: str | None = None  # Of the planned work that explains it.

    key: str = ""  # Its name in the store. A group may take over its `id`.
    topic: str = ""  # A machine has one incident at a time on each.
    step: float = 0.0
    peers: str | None = None  # Its machine's group, for all of which `normal` holds.
    from_birth: bool = False  # Its machine has had it from its first rows.
    extents: list[Extent] = field(default_factory=list)
    quiet: int = 0  # Normal rows since the last that was not.
    calm: int = 0  # The same, with the alarms that only echo the fault.
    seen_at: float | None = None  # When a silence had lasted until `last`.
    past_limit: bool = False  # At its latest row.
    escalations: int = 0  # How often it has got worse.
    escalated: float | None = None  # When it last did.
    backlog: bool = False  # It was in the source before the monitor first started.
    # What it may share with others, and how many of its monitor's machines share that.
    ties: dict[str, int] = field(default_factory=dict)

    parts: int = 0
    machines: list[str] = field(default_factory=list)
    ranked: list[Suspect] = field(default_factory=list)

    # The dispatcher writes these.
    part_of: str | None = None
    pages: int = 0  # How often it was sent as open.
    sent: int | None = None  # While receivers take it for open: its `escalations` as last seen.
    # The console and the terminal write these.
    acknowledged: bool = False
    verdict: str | None = None

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        """From its stored JSON."""
        incident = cls(**record)
        incident.extents = [Extent(**extent) for extent in record.get("extents", ())]
        incident.ranked = [Suspect(*suspect) for suspect in record.get("ranked", ())]
        return incident

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STAGES

    @property
    def subject(self) -> str:
        if len(self.machines) > 1:
            return f"{self.monitor}, {len(self.machines):,} machines"
        return f"{self.monitor}, {self.machine}" if self.machine else self.monitor

    @property
    def lasted(self) -> str:
        return plain_span(self.last - self.start) if self.last > self.start else "1 row"

    @property
    def suspects(self) -> list[Suspect]:
        """Likeliest first."""
        where = self.monitor, self.machine, self.machine_id
        since = {extent.column: extent.since for extent in reversed(self.extents)}
        return self.ranked or [
            Suspect(*where, column or None, since.get(column, self.start), self.reason, self.labels)
            for column in self.columns or [""]
        ]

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
            "suspects": [
                {
                    "monitor": suspect.monitor,
                    "machine": suspect.machine,
                    "column": suspect.column,
                    "since": iso_time(suspect.since, self.zoned),
                    "reason": suspect.reason,
                }
                for suspect in self.suspects
            ],
            "part_of": self.part_of,
            "pages": self.pages,
            "planned": self.note,
            "acknowledged": self.acknowledged,
            "verdict": self.verdict,
        }


class Message(NamedTuple):
    """A notification that one receiver has yet to accept: the incident as it was then."""

    number: int
    incident: Incident
