"""What `--once` did."""

from dataclasses import dataclass
from typing import Self

from tocsin._feedback import counted
from tocsin.watch.store import Feed, RowAccount, Store


@dataclass(frozen=True)
class MonitorOutcome:
    """`new_rows` came in this run. `rows` counts all since the monitor first started."""

    name: str
    new_rows: int
    machines: int
    learning: int
    open_incidents: int
    problem: str | None
    rows: RowAccount

    @classmethod
    def since(cls, before: Feed, store: Store, problem: str | None) -> Self:
        name = before.monitor
        feed, fleet = store.feeds()[name], [m for m in store.machines(name) if not m.is_group]
        open_now = sum(not incident.part_of for incident in store.open_incidents(name))
        new_rows = feed.rows - (before.rows if feed.started_at == before.started_at else 0)
        learning = sum(machine.learning for machine in fleet)
        problem = problem or feed.problem
        return cls(name, new_rows, len(fleet), learning, open_now, problem, feed.counts)

    def __str__(self) -> str:
        return (
            f"{self.name}: {counted(self.new_rows, 'new row')}, {counted(self.machines, 'machine')}"
            + (f" ({self.learning:,} learning)" if self.learning else "")
            + f", {counted(self.open_incidents, 'open incident')}."
            + (f" Failing: {self.problem}" if self.problem else "")
            + (f"\n  In all, {self.rows}" if self.rows.read else "")
        )


@dataclass(frozen=True)
class WatchOutcome:
    """`undelivered` counts what each receiver has yet to accept."""

    monitors: list[MonitorOutcome]
    undelivered: dict[str, int]
    failed: bool

    def __str__(self) -> str:
        waiting = (
            f"{name}: {counted(count, 'notification')} undelivered."
            for name, count in self.undelivered.items()
        )
        return "\n".join([*map(str, self.monitors), *waiting])
