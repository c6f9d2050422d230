"""The queries on incidents, answers and the outbox."""

import json
from collections.abc import Iterable
from typing import Any

from tocsin.errors import TocsinError
from tocsin.watch.store._readings import ReadingStore
from tocsin.watch.store._records import Answer, Incident, Message

_WITH_ANSWERS = (
    "SELECT record, incident IS NOT NULL, verdict FROM incidents LEFT JOIN answers ON incident = id"
)


class Store(ReadingStore):
    """Only a monitor's own thread writes its feed, machines, readings and incidents."""

    def incident(self, incident: str) -> Incident | None:
        return next(iter(self._incidents("id = ?", incident)), None)

    def incidents(self) -> list[Incident]:
        """All, with the newest first."""
        return self._incidents("TRUE ORDER BY start DESC, id")

    def open_incidents(self, monitor: str | None = None) -> list[Incident]:
        chosen = "resolved_at IS NULL AND monitor = coalesce(?, monitor) ORDER BY start DESC, id"
        return self._incidents(chosen, monitor)

    def resolved_incidents(self, monitor: str | None, most: int) -> list[Incident]:
        """The latest, with a fleet's counted as one."""
        chosen = "resolved_at > 0 AND +part_of IS NULL AND monitor = coalesce(?, monitor)"
        return self._incidents(f"{chosen} ORDER BY start DESC LIMIT ?", monitor, most)

    def incidents_of(self, machine: int) -> list[Incident]:
        return self._incidents("machine = ? ORDER BY start DESC", machine)

    def onset(self, incident: Incident) -> float:
        """When its cause began. A change alarms for a while before it is taken as normal."""
        if incident.kind != "change" or incident.machine_id is None:
            return incident.start
        earlier = (own for own in self.incidents_of(incident.machine_id) if own.kind == "anomaly")
        before = next((own for own in earlier if own.start <= incident.start), incident)
        lasted = before.last - before.start
        return before.start if incident.start - before.last <= lasted else incident.start

    def members(self, group: str) -> list[Incident]:
        return self._incidents("part_of = ? ORDER BY start, id", group)

    def unannounced(self, monitor: str) -> list[Incident]:
        chosen = "part_of IS NULL AND announced = 0 AND monitor = ? ORDER BY start, id"
        return self._incidents(chosen, monitor)

    def starting_between(self, monitor: str, start: float, end: float) -> list[Incident]:
        chosen = "monitor = ? AND start BETWEEN ? AND ? ORDER BY start, id"
        return self._incidents(chosen, monitor, start, end)

    def announced_incidents(self, resolved_since: float) -> list[Incident]:
        """Those that are open, or were until lately."""
        chosen = "(resolved_at IS NULL OR resolved_at >= ?) AND announced"
        return self._incidents(chosen, resolved_since)

    def put_incidents(self, incidents: Iterable[Incident]) -> None:
        self._sql.executemany(
            "INSERT INTO incidents VALUES (:id, :monitor, :machine_id, :part_of, :start, :last,"
            " :announced, :resolved_at, :record) ON CONFLICT (id) DO UPDATE SET"
            " (part_of, start, last, announced, resolved_at, record)"
            " = (:part_of, :start, :last, :announced, :resolved_at, :record)",
            (vars(incident) | {"record": _record(incident)} for incident in incidents),
        )

    def expire_incidents(self, monitor: str, resolved_before: float) -> None:
        self._sql.execute(
            "DELETE FROM incidents WHERE resolved_at < ? AND monitor = ?"
            " AND (announced OR part_of IS NOT NULL)",
            (resolved_before, monitor),
        )

    def _incidents(self, condition: str, *values: object) -> list[Incident]:
        rows = self._sql.execute(f"{_WITH_ANSWERS} WHERE {condition}", values)
        return [
            Incident(**json.loads(record) | {"acknowledged": bool(seen), "verdict": verdict})
            for record, seen, verdict in rows
        ]

    # Answers, which any process may give. The monitor acts on a verdict in its next round.

    def answer(self, incident: str, answer: Answer) -> Incident:
        """An answer to a fleet's incident holds for each machine's. A verdict acknowledges too."""
        self._sql.execute(
            "INSERT INTO answers SELECT id, :verdict, NULL FROM incidents"
            " WHERE id = :id OR part_of = :id"
            " ON CONFLICT (incident) DO UPDATE SET verdict = coalesce(:verdict, verdict)",
            {"id": incident, "verdict": None if answer == "acknowledge" else answer},
        )
        if (answered := self.incident(incident)) is None:
            raise TocsinError(f"There is no incident {incident!r}.")
        return answered

    def untaught(self, monitor: str) -> list[Incident]:
        chosen = "id IN (SELECT incident FROM answers WHERE verdict IS NOT taught)"
        return self._incidents(f"{chosen} AND monitor = ? ORDER BY start", monitor)

    def mark_taught(self, incidents: Iterable[Incident]) -> None:
        self._sql.executemany(
            "UPDATE answers SET taught = ? WHERE incident = ?",
            ((incident.verdict, incident.id) for incident in incidents),
        )

    # The outbox

    def post(self, incidents: Iterable[Incident], receivers: list[str]) -> None:
        self._sql.executemany(
            "INSERT INTO outbox (receiver, record) VALUES (?, ?)",
            ((receiver, _record(incident)) for incident in incidents for receiver in receivers),
        )

    def outbox(self, receiver: str, after: int, most: int) -> list[Message]:
        rows = self._sql.execute(
            "SELECT number, record FROM outbox WHERE receiver = ? AND number > ?"
            " ORDER BY number LIMIT ?",
            (receiver, after, most),
        )
        return [Message(number, Incident(**json.loads(record))) for number, record in rows]

    def undelivered(self) -> dict[str, int]:
        return dict(self._sql.execute("SELECT receiver, count(*) FROM outbox GROUP BY receiver"))

    def delivered(self, message: Message) -> None:
        self._sql.execute("DELETE FROM outbox WHERE number = ?", [message.number])

    def drop_outbox(self, receiver: str) -> None:
        self._sql.execute("DELETE FROM outbox WHERE receiver = ?", [receiver])


def _record(value: Any) -> str:
    return json.dumps(vars(value), separators=(",", ":"))
