"""One unit of work: all that it changes reaches the disk together, or not at all."""

import time
from dataclasses import dataclass, field
from typing import Any

from tocsin.watch.store import Feed, Incident, Kind, Machine, Store, Writes, stable_id


@dataclass
class Round:
    """Gathers the changes in memory, so that the store is locked only while they are written."""

    store: Store
    feed: Feed
    labels: dict[str, str]
    now: float = field(init=False)
    machines: dict[int, Machine] = field(default_factory=dict)
    writes: Writes = field(default_factory=Writes)
    incidents: dict[str, Incident] = field(default_factory=dict)
    taught: list[Incident] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.now = time.time()
        self.open_incidents = {own.id: own for own in self.store.open_incidents(self.feed.monitor)}

    def changed(self, machine: Machine) -> Machine:
        self.machines[machine.id] = machine
        return machine

    def incidents_of(self, machine: Machine) -> list[Incident]:
        return [own for own in self.open_incidents.values() if own.machine_id == machine.id]

    def id_of(self, kind: Kind, machine: Machine | None, start: object) -> str:
        """The same rows give the same ids, however they were cut into rounds."""
        return stable_id(self.feed.monitor, kind, machine and machine.key, start)

    def open(
        self, id: str, kind: Kind, machine: Machine | None, start: float, reason: str, **more: Any
    ) -> Incident:
        incident = Incident(
            id, self.feed.monitor, kind, start, start, reason, self.now, self.feed.zoned, **more
        )
        incident.labels = (machine.labels if machine else incident.labels) | self.labels
        if machine:
            incident.machine_id, incident.machine = machine.id, machine.name or None
        self.incidents[id] = self.open_incidents[id] = incident
        return incident

    def resolve(self, incident: Incident, end: float | None = None) -> None:
        if self.open_incidents.pop(incident.id, None):
            incident.last = max(incident.last, incident.last if end is None else end)
            incident.resolved_at, self.incidents[incident.id] = self.now, incident

    def commit(self, receivers: list[str]) -> list[Incident]:
        """Returns the incidents whose end was put in the outbox."""
        store = self.store
        with store.transaction():
            store.put_incidents(self.incidents.values())
            store.put_incidents(self._settled_groups())
            store.mark_taught(self.taught)
            ended = [own for own in self.incidents.values() if own.announced and not own.is_open]
            store.post(ended, receivers)
            store.write(self.feed, self.machines.values(), self.writes)
        return ended

    def _settled_groups(self) -> list[Incident]:
        """A fleet's incident ends with the last of its machines'."""
        ended = {own.part_of for own in self.incidents.values() if not own.is_open}
        ended -= {own.part_of for own in self.open_incidents.values()}
        groups = [own for own in self.open_incidents.values() if own.id in ended]
        for group in groups:
            self.resolve(group, max(member.last for member in self.store.members(group.id)))
        return groups
