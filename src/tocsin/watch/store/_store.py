"""Every query of the store."""

import json
import math
from collections.abc import Iterable
from typing import Any, Literal

from tocsin.errors import TocsinError
from tocsin.watch.store._database import Database
from tocsin.watch.store._records import Answer, Feed, Incident, Machine, Message, Reading

Files = Literal["models", "streams"]

# An incident's chart shows this many steps on each side, and they are kept for as long as it is.
CONTEXT_STEPS = 150

_WITH_ANSWERS = (
    "SELECT record, incident IS NOT NULL, verdict FROM incidents LEFT JOIN answers ON incident = id"
)


class Store(Database):
    """Only a monitor's own thread writes its feed, machines, readings and incidents."""

    # Feeds and machines

    def feeds(self) -> dict[str, Feed]:
        rows = self._sql.execute("SELECT monitor, record FROM feeds ORDER BY monitor")
        return {monitor: Feed(**json.loads(record)) for monitor, record in rows}

    def put_feed(self, feed: Feed) -> None:
        self._sql.execute("REPLACE INTO feeds VALUES (?, ?)", (feed.monitor, _record(feed)))

    def drop_feed(self, monitor: str) -> None:
        """With its machines and all that is theirs. Incidents stay until they expire."""
        self._sql.execute("DELETE FROM feeds WHERE monitor = ?", [monitor])
        self._sql.execute("DELETE FROM machines WHERE monitor = ?", [monitor])

    def machines(self, monitor: str) -> list[Machine]:
        rows = self._sql.execute("SELECT record FROM machines WHERE monitor = ?", [monitor])
        return [Machine(**json.loads(record)) for (record,) in rows]

    def machine(self, machine: int | None) -> Machine | None:
        row = self._sql.execute("SELECT record FROM machines WHERE id = ?", [machine]).fetchone()
        return Machine(**json.loads(row[0])) if row else None

    def put_machines(self, machines: Iterable[Machine]) -> None:
        self._sql.executemany(
            "INSERT INTO machines VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET record = excluded.record",
            ((machine.id, machine.monitor, _record(machine)) for machine in machines),
        )

    def drop_machine(self, machine: int) -> None:
        self._sql.execute("DELETE FROM machines WHERE id = ?", [machine])

    def file(self, table: Files, machine: int) -> bytes | None:
        row = self._sql.execute(f"SELECT file FROM {table} WHERE machine = ?", [machine]).fetchone()
        return row[0] if row else None

    def put_files(self, table: Files, files: dict[int, bytes]) -> None:
        self._sql.executemany(f"REPLACE INTO {table} VALUES (?, ?)", files.items())

    # Readings

    def readings(
        self, machine: int, start: float | None = None, end: float = math.inf
    ) -> list[Reading]:
        """In time order."""
        rows = self._sql.execute(
            "SELECT * FROM readings WHERE machine = ? AND time BETWEEN ? AND ?"
            " ORDER BY time, number",
            (machine, -math.inf if start is None else start, end),
        )
        return list(map(Reading._make, rows))

    def times(self, machine: int) -> list[float]:
        rows = self._sql.execute("SELECT time FROM readings WHERE machine = ?", (machine,))
        return [time for (time,) in rows]

    def put_readings(self, readings: Iterable[Reading]) -> None:
        self._sql.executemany("REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)", readings)

    def expire_readings(self, machine: Machine) -> None:
        self._sql.execute(
            "DELETE FROM readings WHERE machine = :id AND time < :before AND NOT EXISTS ("
            " SELECT * FROM incidents WHERE machine = :id"
            " AND time BETWEEN start - :context AND last + :context)",
            {
                "id": machine.id,
                "before": machine.expired,
                "context": CONTEXT_STEPS * (machine.step or 0),
            },
        )

    # Incidents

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
