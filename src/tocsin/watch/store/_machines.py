"""What the store keeps of feeds, machines and readings.

A name that ends in `_at` is a moment on the watcher's own clock. Other times are on the clock of
the data. Both are seconds since 1970.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tocsin._feedback import counted


@dataclass
class RowAccount:
    """What became of the rows read: each is scored, waiting, a repeat, or rejected for a reason."""

    read: int = 0
    scored: int = 0
    waiting: int = 0
    repeats: int = 0
    rejected: dict[str, int] = field(default_factory=dict)

    def add_read(self, rows: int, unreadable: dict[str, int]) -> None:
        self.read += rows + sum(unreadable.values())
        for reason, count in unreadable.items():
            self.reject(reason, count)

    def count_scored(self, rows: int) -> None:
        """Of those that were waiting."""
        self.waiting, self.scored = self.waiting - rows, self.scored + rows

    def give_up(self, reason: str, rows: int) -> None:
        """Reject some that were waiting."""
        self.waiting -= max(0, rows)
        self.reject(reason, max(0, rows))

    def reject(self, reason: str, rows: int) -> None:
        if rows:
            self.rejected[reason] = self.rejected.get(reason, 0) + rows

    def __str__(self) -> str:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.rejected.items())
        return (
            f"{counted(self.read, 'row')} read: {self.scored:,} scored, {self.waiting:,} waiting, "
            f"{self.repeats:,} repeated, {sum(self.rejected.values()):,} rejected"
            + (f" ({reasons})." if reasons else ".")
        )


@dataclass
class Buckets:
    """How far a log of events has been counted. `plan` has the fields of its `Bucketing`."""

    plan: dict[str, Any]
    columns: list[str] = field(default_factory=list)  # Those of the events' cells.
    started: bool = False
    next: float = 0.0  # The start of the first period that has no row yet.
    kept: float = -math.inf  # Events before this time are gone.
    newest: float | None = None
    newest_at: float = 0.0


@dataclass
class Feed:
    """A monitor's place in its source. `columns` only grows, so a reading's cells need no names.

    `settings` has digests of what the monitor ran with, to tell which state an edit outdates.
    """

    monitor: str
    started_at: float
    every: float = 0.0
    settings: dict[str, str] = field(default_factory=dict)
    cursor: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    clock: str | None = None
    zoned: bool = True
    # How long it has gone on, on a clock of its own, and the time of the row that took it there.
    reached: float | None = None
    latest: float | None = None
    dated_until: float = 0.0  # The last time that was given to a row of a feed with no clock.
    revising: int = 0  # For this many more rounds, newest rows are expected to change.
    refused_at: float | None = None  # When a machine last found no place.
    heard_at: float | None = None
    checked_at: float | None = None
    failing_at: float | None = None
    problem: str | None = None
    removed: bool = False  # From the file.
    rows: int = 0  # Readings taken in.
    counts: RowAccount = field(default_factory=RowAccount)
    bucketed: bool = False
    buckets: Buckets | None = None

    @property
    def reading_counts(self) -> RowAccount:
        """Where readings are counted: nowhere if they are periods, whose events are the rows."""
        return RowAccount() if self.bucketed else self.counts


@dataclass
class Machine:
    """`rows` counts its readings, and so is the number of the last one."""

    id: int
    monitor: str
    key: str
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    newest: float | None = None
    # The stretches of time whose readings are gone, except around incidents.
    expired: list[list[float]] = field(default_factory=list)
    # Rows that are not complete yet: each one's time, its cells, and when it was first read.
    waiting: list[list[Any]] = field(default_factory=list)
    ties: int = 0  # The readings that have the time of the one before.
    rewound: float | None = None  # Its last time, while its clock passes a stretch again.
    corrected: float | None = None  # The time of its last row, if that changed a reading by much.

    learning: bool = True
    progress: float = 0.0
    problem: str | None = None
    tracked: int = 0  # The last reading that was looked at for incidents.
    counted: int = 0  # The last reading that is no longer counted as waiting.
    checkpoint: int = 0  # The last reading that the stored stream state has seen.
    replay_from: float | None = None  # The earliest time among the readings after that one.

    recent: list[float] = field(default_factory=list)  # The times of the last few readings.
    heard: float | None = None  # How far the feed had come when the last reading arrived.
    heard_at: float = 0.0
    step: float | None = None
    patience: float | None = None
    retired: bool = False

    watched_from: float | None = None  # The time of the first row that its model judged.
    judged_at: float | None = None
    status: str = "ok"  # Of its last judged row: "ok", "alarm" or "changed".
    group: str | None = None  # The key of the group that it is a member of.
    borrows: bool = False  # Its model is its group's.
    is_group: bool = False  # It stands for a group: it has no rows, and is heard when a member is.
    member_rows: int = 0  # Those that a group's members have sent while it had no model.
    retry_rows: int = 0  # As many of them as may be a history.

    score: float | None = None
    threshold: float | None = None
    # For each column of numbers: observed, expected, low and high, at the last reading.
    band: dict[str, list[float | None]] = field(default_factory=dict)

    @property
    def last_time(self) -> float | None:
        """That of the row that it sent last."""
        return self.waiting[-1][0] if self.waiting else self.recent[-1] if self.recent else None

    @property
    def kept_from(self) -> float:
        last = self.last_time or math.inf
        return max((high for _, high in self.expired if high < last), default=-math.inf)


class Reading(NamedTuple):
    """`cells` is a JSON list of text. `band` is float64: expected, low and high, by column."""

    machine: int
    time: float
    number: int
    cells: str
    score: float | None = None
    alarm: bool = False
    band: bytes | None = None
