"""How each monitor and machine is doing, as the pages and the metrics both tell it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

from tocsin.watch.store import Feed, Incident, Machine, Store

# From the most urgent to the least.
STATES = ("incident", "silent", "failing", "learning", "normal", "retired")


@dataclass(frozen=True)
class MachineStatus:
    machine: Machine
    incidents: list[Incident]

    @property
    def state(self) -> str:
        if kinds := {incident.kind for incident in self.incidents}:
            return "silent" if "silence" in kinds else "incident"
        if self.machine.retired:
            return "retired"
        if self.machine.problem:
            return "failing"
        return "learning" if self.machine.learning else "normal"

    @property
    def name(self) -> str:
        return self.machine.name or self.machine.monitor

    @property
    def remark(self) -> str:
        if self.incidents:
            return self.incidents[0].reason
        if self.machine.learning and not self.machine.problem:
            return f"{self.machine.progress:.0%} of its history"
        return self.machine.problem or ""


@dataclass(frozen=True)
class MonitorStatus:
    """`incidents` are the open ones. `machines` are in order of urgency, then of name."""

    feed: Feed
    machines: list[MachineStatus]
    incidents: list[Incident]

    @classmethod
    def read(cls, store: Store, feed: Feed) -> Self:
        incidents, own = store.open_incidents(feed.monitor), defaultdict(list)
        for incident in incidents:
            own[incident.machine_id].append(incident)
        machines = [MachineStatus(each, own[each.id]) for each in store.machines(feed.monitor)]
        machines.sort(key=lambda status: (STATES.index(status.state), status.name))
        return cls(feed, machines, incidents)

    @property
    def counts(self) -> Counter[str]:
        return Counter(machine.state for machine in self.machines)


def monitor_statuses(store: Store) -> list[MonitorStatus]:
    return [MonitorStatus.read(store, feed) for feed in store.feeds().values() if not feed.removed]
