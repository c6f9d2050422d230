"""One monitor's running incidents in memory, and the changes that the store has yet to get."""

from collections import Counter
from collections.abc import Mapping

from tocsin.calibration import INCIDENT_ROWS
from tocsin.watch.incidents._grouping import ties_of
from tocsin.watch.incidents._states import Trigger, move
from tocsin.watch.settings import MonitorSettings
from tocsin.watch.store import Incident, IncidentKind, Machine, Store, stable_id


class IncidentBook:
    """A machine, or the feed as a whole, has at most one running incident on each topic."""

    def __init__(
        self, store: Store, settings: MonitorSettings, machines: Mapping[str, Machine]
    ) -> None:
        self._store, self._settings, self._machines = store, settings, machines
        self.now, self.zoned, self.backlog = 0.0, True, False
        self.running: dict[int | None, dict[str, Incident]] = {}
        self._changed: dict[str, Incident] = {}
        self._moved: set[str] = set()
        self._unacknowledged: set[str] = set()
        self._label_counts: Counter[tuple[str, str]] | None = None
        for incident in store.running_incidents(settings.name):
            self.running.setdefault(incident.machine_id, {})[incident.topic] = incident
        self._judged: dict[int | str | None, dict[str, Incident]] = {}
        for incident in store.incidents_called_normal(settings.name):
            self.remember(self.current(incident))

    def remember(self, incident: Incident) -> None:
        """Keep it at hand, since its verdict may excuse others."""
        self._judged.setdefault(incident.peers or incident.machine_id, {})[incident.key] = incident

    def called_normal(self, machine: Machine, topic: str) -> list[Incident]:
        judged = self._judged.get(machine.group or machine.id, {}).values()
        return [each for each in judged if (each.verdict, each.topic) == ("normal", topic)]

    def current(self, stored: Incident) -> Incident:
        """The one in memory, if it is running, with the answers that the store has for it."""
        running = self.get(stored.machine_id, stored.topic)
        if running is None or running.key != stored.key:
            return stored
        running.acknowledged, running.verdict = stored.acknowledged, stored.verdict
        return running

    def get(self, machine: int | None, topic: str) -> Incident | None:
        return topics.get(topic) if (topics := self.running.get(machine)) else None

    def open(
        self, topic: str, kind: IncidentKind, machine: Machine | None, start: float, reason: str
    ) -> Incident:
        """A pending incident. The same rows give the same id, however they are cut into rounds."""
        monitor, labels = self._settings.name, self._settings.labels
        key = stable_id(monitor, topic, machine and machine.key, start)
        while key in self._changed or self._store.has_incident(key):
            key = stable_id(key)
        incident = Incident(
            key, monitor, kind, start, start, reason, self.now, self.zoned, "pending",
            labels=labels, key=key, topic=topic, backlog=self.backlog,
        )  # fmt: skip
        if machine:
            incident.machine_id, incident.machine = machine.id, machine.name or None
            incident.peers = machine.group
            age = start - (machine.watched_from or start)
            incident.from_birth = age <= INCIDENT_ROWS * (machine.step or 0)
            incident.labels, incident.step = machine.labels | labels, machine.step or 0.0
        self.running.setdefault(incident.machine_id, {})[topic] = incident
        return self.changed(incident)

    def changed(self, incident: Incident) -> Incident:
        self._changed[incident.key] = incident
        return incident

    def move(self, incident: Incident, trigger: Trigger) -> None:
        if not move(incident, trigger, self.now):
            return
        self.changed(incident)
        if incident.state not in ("excused", "muted"):
            self._moved.add(incident.key)
        if trigger in ("confirm", "worsen"):
            self._unacknowledged.add(incident.key)
        if trigger == "confirm":
            incident.ties = ties_of(incident, self._settings, len(self._machines), self._labels())
        if trigger == "clear":
            topics = self.running[incident.machine_id]
            del topics[incident.topic]
            if not topics:
                del self.running[incident.machine_id]

    def end(self, machine: int | None, topic: str, time: float) -> None:
        """Clear what is running on a topic, if anything is. It lasted until `time`."""
        if incident := self.get(machine, topic):
            incident.last = max(incident.last, time)
            self.move(incident, "clear")

    def save(self) -> None:
        changed = self._changed.values()
        self._store.drop_incidents(each.key for each in changed if each.state == "dropped")
        self._store.put_incidents(
            (each for each in changed if each.state != "dropped"), self._moved
        )
        self._store.withdraw_acknowledgements(self._unacknowledged)
        self._changed, self._moved, self._unacknowledged = {}, set(), set()
        self._label_counts = None

    def _labels(self) -> Counter[tuple[str, str]]:
        """How many machines have each label."""
        if self._label_counts is None:
            machines = self._machines.values()
            self._label_counts = Counter(pair for each in machines for pair in each.labels.items())
        return self._label_counts
