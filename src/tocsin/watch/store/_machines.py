"""What the store keeps of feeds, machines and readings.

A name that ends in `_at` is a moment on the watcher's own clock. Other times are on the clock of
the data. Both are seconds since 1970.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tocsin._feedback import counted


@dataclass
class RowCounts:
    """What became of the rows read: each is scored, waiting, a repeat, or rejected for a reason."""

    read: int = 0
    scored: int = 0
    waiting: int = 0
    repeats: int = 0
    rejected: dict[str, int] = field(default_factory=dict)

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
    reached: float | None = None
    heard_at: float | None = None
    checked_at: float | None = None
    failing_at: float | None = None
    problem: str | None = None
    removed: bool = False  # From the file.
    rows: int = 0  # Readings taken in.
    counts: RowCounts = field(default_factory=RowCounts)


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
    expired: float | None = None  # Readings before this time are gone, except around incidents.

    learning: bool = True
    progress: float = 0.0
    problem: str | None = None
    tracked: int = 0  # The last reading that was looked at for incidents.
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
    group: str | None = None  # The group that it is a member of.
    is_group: bool = False  # It stands for a group: it has no rows, and is heard when a member is.

    score: float | None = None
    threshold: float | None = None
    # For each column of numbers: observed, expected, low and high, at the last reading.
    band: dict[str, list[float | None]] = field(default_factory=dict)


class Reading(NamedTuple):
    """`cells` is a JSON list of text. `band` is float64: expected, low and high, by column."""

    machine: int
    time: float
    number: int
    cells: str
    score: float | None = None
    alarm: bool = False
    band: bytes | None = None
