"""The queries on incidents, answers and the outbox.

Three parties write an incident's row, each to columns of its own: its monitor the `record`, the
dispatcher how it was grouped and sent, and any process the answers. A counter tells the monitor of
new answers, and the flag `moved` tells the dispatcher of a new state.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from tocsin.errors import TocsinError
from tocsin.watch.store._database import Database
from tocsin.watch.store._incident_records import Answer, Incident, Message

_BESIDE = ("id", "part_of", "pages", "sent", "acknowledged", "verdict")
_LISTED = "state NOT IN ('pending', 'excused')"
_OPEN = "state IN ('muted', 'firing', 'acknowledged')"
_NEWEST_FIRST = "ORDER BY start DESC, id"
_ANSWERS = {
    "acknowledge": "acknowledged = 1",
    "normal": "acknowledged = 1, verdict = 'normal'",
    "fault": "acknowledged = 1, verdict = 'fault'",
    "undo": "acknowledged = 0, verdict = NULL",
}


class IncidentStore(Database):
    # What people see

    def incident(self, incident: str) -> Incident | None:
        return next(iter(self._incidents(f"id = ? AND {_LISTED}", incident)), None)

    def incidents(self) -> list[Incident]:
        """All, with the newest first."""
        return self._incidents(f"{_LISTED} {_NEWEST_FIRST}")

    def open_incidents(self, monitor: str | None = None) -> list[Incident]:
        chosen = f"{_OPEN} AND monitor = coalesce(?, monitor) {_NEWEST_FIRST}"
        return self._incidents(chosen, monitor)

    def open_pages(self, monitor: str | None = None) -> list[Incident]:
        """The open incidents that are part of no other."""
        chosen = f"{_OPEN} AND +part_of IS NULL AND monitor = coalesce(?, monitor)"
        return self._incidents(chosen, monitor)

    def machines_in_trouble(self, start: float, end: float, beside: str, most: int) -> list[int]:
        """Those with an incident that began in a range, and is no part of the group `beside`."""
        rows = self._sql.execute(
            "SELECT machine FROM incidents WHERE start BETWEEN ? AND ? AND machine NOTNULL"
            " AND part_of IS NOT ? LIMIT ?",
            (start, end, beside, most),
        )
        return [machine for (machine,) in rows]

    def resolved_incidents(self, monitor: str | None, most: int) -> list[Incident]:
        """The latest, with a group counted as one."""
        chosen = "resolved_at > 0 AND +part_of IS NULL AND monitor = coalesce(?, monitor)"
        return self._incidents(f"{chosen} ORDER BY start DESC LIMIT ?", monitor, most)

    def incidents_of(self, machine: int) -> list[Incident]:
        return self._incidents(f"machine = ? AND {_LISTED} {_NEWEST_FIRST}", machine)

    def members(self, group: str) -> list[Incident]:
        return self._incidents("part_of = ? ORDER BY start, id", group)

    def announced_incidents(self, resolved_since: float) -> list[Incident]:
        """Those that were sent and are open, or were until lately."""
        return self._incidents(f"({_OPEN} OR resolved_at >= ?) AND pages", resolved_since)

    # Answers

    def answer(self, incident: str, answer: Answer) -> Incident:
        """An answer to a group also holds for each member that has no verdict of its own."""
        with self.transaction():
            if self.incident(incident) is None:
                raise TocsinError(f"There is no incident {incident!r}.")
            given = f"UPDATE incidents SET {_ANSWERS[answer]}, unread = unread + NOT is_group"
            # Who answered is kept for the weightiest answer: an acknowledgement claims no verdict.
            claim = "iif(verdict IS NULL, ?, inherited)" if answer == "acknowledge" else "?"
            self._sql.execute(
                f"{given}, inherited = {claim}, moved = is_group OR moved WHERE id = ?",
                (0, incident),
            )
            free = "verdict IS NULL" if answer in ("normal", "fault") else "NOT acknowledged"
            self._sql.execute(
                f"{given}, inherited = {claim} WHERE part_of = ? AND (inherited OR {free})",
                (1, incident),
            )
            return self._incidents("id = ?", incident)[0]

    def unread_answers(self, monitor: str) -> list[tuple[Incident, int, str | None]]:
        """Each incident, how many answers it has had since, and the verdict that was acted on."""
        rows = self._sql.execute(
            f"SELECT unread, taught, record, {', '.join(_BESIDE)} FROM incidents"
            " WHERE unread > 0 AND +monitor = ?",
            [monitor],
        )
        return [(_incident(row), unread, taught) for unread, taught, *row in rows]

    def mark_answers_read(self, read: Iterable[tuple[int, str | None, str]]) -> None:
        """Takes a count of answers, the verdict that was acted on, and the incident's key."""
        self._sql.executemany(
            "UPDATE incidents SET unread = unread - ?, taught = ? WHERE key = ?", read
        )

    def withdraw_acknowledgements(self, keys: Iterable[str]) -> None:
        self._sql.executemany(
            "UPDATE incidents SET acknowledged = 0, verdict = nullif(verdict, 'normal')"
            " WHERE key = ?",
            ([key] for key in keys),
        )

    # A monitor's part

    def running_incidents(self, monitor: str) -> list[Incident]:
        """All but those whose cause is over."""
        states = "'pending', 'excused', 'muted', 'firing', 'acknowledged', 'accepted'"
        return self._incidents(f"state IN ({states}) AND monitor = ? AND NOT is_group", monitor)

    def incidents_called_normal(self, monitor: str) -> list[Incident]:
        return self._incidents("verdict = 'normal' AND monitor = ? AND NOT is_group", monitor)

    def has_incident(self, key: str) -> bool:
        return bool(self._sql.execute("SELECT 1 FROM incidents WHERE key = ?", [key]).fetchone())

    def put_incidents(self, incidents: Iterable[Incident], moved: Collection[str] = ()) -> None:
        """`moved` has the keys of those that the dispatcher must look at."""
        self._sql.executemany(
            "INSERT INTO incidents (key, id, monitor, machine, is_group, state, start, last,"
            " resolved_at, record, moved, acknowledged, verdict, taught) VALUES (:key, :id,"
            " :monitor, :machine_id, :parts > 0, :state, :start, :last, :resolved_at, :record,"
            " :moved, :acknowledged, :verdict, :verdict) ON CONFLICT (key) DO UPDATE SET"
            " (monitor, state, start, last, resolved_at, record, moved)"
            " = (:monitor, :state, :start, :last, :resolved_at, :record, moved OR :moved)",
            (
                vars(incident) | {"record": _json(incident), "moved": incident.key in moved}
                for incident in incidents
            ),
        )

    def drop_incidents(self, keys: Iterable[str]) -> None:
        self._sql.executemany("DELETE FROM incidents WHERE key = ?", ([key] for key in keys))

    def expire_incidents(self, monitor: str, resolved_before: float) -> None:
        """One that was called normal lasts while it has a machine or a group to excuse."""
        self._sql.execute(
            "DELETE FROM incidents AS old WHERE resolved_at < ? AND +monitor = ? AND NOT moved"
            " AND +state = 'resolved' AND NOT (verdict IS 'normal' AND"
            " (json_extract(record, '$.peers') NOT NULL"
            " OR EXISTS (SELECT * FROM machines WHERE machines.id = old.machine)))"
            " AND NOT EXISTS"
            " (SELECT * FROM incidents WHERE id = old.part_of AND resolved_at IS NULL)",
            (resolved_before, monitor),
        )

    def memories(self, monitor: str) -> dict[int, dict[str, Any]]:
        """What a monitor's ledger remembers of each machine, between incidents."""
        rows = self._sql.execute(
            "SELECT machine, record FROM memories WHERE monitor = ?", [monitor]
        )
        return {machine: json.loads(record) for machine, record in rows}

    def put_memories(self, monitor: str, memories: Mapping[int, Any]) -> None:
        """None drops a machine's."""
        self._sql.executemany(
            "REPLACE INTO memories VALUES (?, ?, ?)",
            ((monitor, machine, _json(kept)) for machine, kept in memories.items() if kept),
        )
        self._sql.executemany(
            "DELETE FROM memories WHERE monitor = ? AND machine = ?",
            ((monitor, machine) for machine, kept in memories.items() if not kept),
        )

    def ledgers(self) -> dict[str, dict[str, Any]]:
        rows = self._sql.execute("SELECT monitor, record FROM ledgers")
        return {monitor: json.loads(record) for monitor, record in rows}

    def put_ledger(self, monitor: str, record: Any) -> None:
        self._sql.execute("REPLACE INTO ledgers VALUES (?, ?)", (monitor, _json(record)))

    def drop_ledger(self, monitor: str) -> None:
        self._sql.execute("DELETE FROM ledgers WHERE monitor = ?", [monitor])
        self._sql.execute("DELETE FROM memories WHERE monitor = ?", [monitor])

    # The dispatcher's part

    def any_moved(self) -> bool:
        return bool(self._sql.execute("SELECT 1 FROM incidents WHERE moved LIMIT 1").fetchone())

    def revisit_groups(self, most_parts: int) -> None:
        """Have the open ones looked at again. Members move only when their state does."""
        self._sql.execute(
            f"UPDATE incidents SET moved = 1 WHERE {_OPEN} AND is_group"
            " AND json_extract(record, '$.parts') <= ?",
            [most_parts],
        )

    def moved_incidents(self) -> list[Incident]:
        return sorted(self._incidents("moved"), key=lambda each: (each.start, each.key))

    def firing_since(self, start: float) -> list[Incident]:
        """Those that were sent, and that nobody has answered."""
        chosen = "state = 'firing' AND +start >= ? AND +part_of IS NULL AND NOT acknowledged"
        return self._incidents(f"{chosen} AND sent IS NOT NULL ORDER BY +start, id", start)

    def mark_dispatched(self, incidents: Iterable[Incident]) -> None:
        self._sql.executemany(
            "UPDATE incidents SET (id, part_of, pages, sent, moved)"
            " = (:id, :part_of, :pages, :sent, 0) WHERE key = :key",
            map(vars, incidents),
        )

    # The outbox

    def post(self, incidents: Iterable[Incident], receivers: list[str]) -> None:
        self._sql.executemany(
            "INSERT INTO outbox (receiver, record) VALUES (?, ?)",
            ((receiver, _json(incident)) for incident in incidents for receiver in receivers),
        )

    def outbox(self, receiver: str, after: int, most: int) -> list[Message]:
        rows = self._sql.execute(
            "SELECT number, record FROM outbox WHERE receiver = ? AND number > ?"
            " ORDER BY number LIMIT ?",
            (receiver, after, most),
        )
        return [Message(number, Incident.of(json.loads(record))) for number, record in rows]

    def undelivered(self) -> dict[str, int]:
        return dict(self._sql.execute("SELECT receiver, count(*) FROM outbox GROUP BY receiver"))

    def delivered(self, message: Message) -> None:
        with self.transaction():
            self._sql.execute("DELETE FROM outbox WHERE number = ?", [message.number])

    def drop_outbox(self, receiver: str) -> None:
        with self.transaction():
            self._sql.execute("DELETE FROM outbox WHERE receiver = ?", [receiver])

    def _incidents(self, condition: str, *values: object) -> list[Incident]:
        query = f"SELECT record, {', '.join(_BESIDE)} FROM incidents WHERE {condition}"
        return list(map(_incident, self._sql.execute(query, values)))


def _incident(row: Iterable[Any]) -> Incident:
    record, *columns = row
    beside = dict(zip(_BESIDE, columns, strict=True))
    return Incident.of(json.loads(record) | beside | {"acknowledged": bool(beside["acknowledged"])})


_json = json.JSONEncoder(separators=(",", ":"), default=vars).encode
