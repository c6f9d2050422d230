"""The queries on feeds, machines, their models and their readings."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import to_json  # A round writes every machine, and this is far quicker.

from tocsin._stream_table import StreamTable
from tocsin.watch.store._database import Database
from tocsin.watch.store._machines import Buckets, Feed, Machine, Reading, RowAccount

# An incident's chart shows this many steps on each side, and they are kept for as long as it is.
CONTEXT_STEPS = 150
_MOST_STRETCHES = 16
_MACHINES_AT_ONCE = 1_000
# Python writes infinity in a way that SQLite does not take for JSON.
_BRIEF_RECORD = "iif(json_valid(record), json_remove(record, '$.band', '$.recent'), record)"


class Expiry(NamedTuple):
    """Readings up to `number` go, unless their time lies from `before` to `after`.

    The machine remembers their stretches of time. One ends at a wait of more than `gap`.
    """

    machine: Machine
    before: float
    after: float
    number: int
    gap: float


@dataclass
class Writes:
    """What a round has yet to store, beside its feed, its machines and its incidents."""

    readings: list[Reading] = field(default_factory=list)
    models: dict[int, bytes] = field(default_factory=dict)
    streams: dict[int, bytes] = field(default_factory=dict)
    expiring: list[Expiry] = field(default_factory=list)
    forgotten: list[Machine] = field(default_factory=list)
    events: list[tuple[float, str]] = field(default_factory=list)
    changed_events: dict[int, str] = field(default_factory=dict)
    events_before: float | None = None  # These go.


class ReadingStore(Database):
    def write(self, feed: Feed, machines: Iterable[Machine], writes: Writes) -> None:
        """Call it after the round's incidents are put, as they keep readings from expiring."""
        self.put_feed(feed)
        self.put_machines(machines)
        self.put_readings(writes.readings)
        self._sql.executemany("REPLACE INTO models VALUES (?, ?)", writes.models.items())
        states = {str(machine): state for machine, state in writes.streams.items()}
        StreamTable(self._sql).put(feed.monitor, states)
        self.put_machines([expiry.machine for expiry in writes.expiring if self._expire(expiry)])
        self._put_events(feed.monitor, writes)
        for machine in writes.forgotten:
            self.drop_machine(machine.id)

    def feeds(self) -> dict[str, Feed]:
        rows = self._sql.execute("SELECT monitor, record FROM feeds ORDER BY monitor")
        return {monitor: _feed(json.loads(record)) for monitor, record in rows}

    def put_feed(self, feed: Feed) -> None:
        self._sql.execute("REPLACE INTO feeds VALUES (?, ?)", (feed.monitor, _record(feed)))

    def drop_feed(self, monitor: str) -> None:
        """With its machines and all that is theirs. Incidents stay until they expire."""
        self._sql.execute("DELETE FROM feeds WHERE monitor = ?", [monitor])
        self._sql.execute("DELETE FROM events WHERE monitor = ?", [monitor])
        self._sql.execute("DELETE FROM machines WHERE monitor = ?", [monitor])

    def machines(self, monitor: str) -> list[Machine]:
        rows = self._sql.execute("SELECT record FROM machines WHERE monitor = ?", [monitor])
        return [Machine(**json.loads(record)) for (record,) in rows]

    def each_machine(self, monitor: str, ids: Iterable[int] | None = None) -> Iterator[Machine]:
        """Some machines, or else all without `band` and `recent`, which are slow to parse.

        This is for a thread that runs beside the rounds. It reads many machines as one row, since
        after each row it must wait for the interpreter's lock.
        """
        record = "record" if ids is not None else _BRIEF_RECORD
        if ids is None:
            every = "SELECT json_group_array(id) FROM machines WHERE monitor = ?"
            ids = json.loads(self._sql.execute(every, [monitor]).fetchone()[0])
        chosen = sorted(ids)
        for at in range(0, len(chosen), _MACHINES_AT_ONCE):
            (records,) = self._sql.execute(
                f"SELECT group_concat({record}) FROM machines"
                " WHERE id IN (SELECT value FROM json_each(?))",
                [json.dumps(chosen[at : at + _MACHINES_AT_ONCE])],
            ).fetchone()
            yield from (Machine(**fields) for fields in json.loads(f"[{records or ''}]"))

    def machine_ids(self, monitor: str, most: int) -> list[int]:
        rows = self._sql.execute(
            "SELECT id FROM machines WHERE monitor = ? LIMIT ?", (monitor, most)
        )
        return [id for (id,) in rows]

    def machine(self, machine: int | None) -> Machine | None:
        row = self._sql.execute("SELECT record FROM machines WHERE id = ?", [machine]).fetchone()
        return Machine(**json.loads(row[0])) if row else None

    def put_machines(self, machines: Iterable[Machine]) -> None:
        self._sql.executemany(
            "INSERT INTO machines VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET record = excluded.record",
            (
                (machine.id, machine.monitor, to_json(vars(machine)).decode())
                for machine in machines
            ),
        )

    def drop_machine(self, machine: int) -> None:
        self._sql.execute("DELETE FROM machines WHERE id = ?", [machine])

    def model(self, machine: int) -> bytes | None:
        row = self._sql.execute("SELECT file FROM models WHERE machine = ?", [machine]).fetchone()
        return row[0] if row else None

    def stream(self, machine: Machine) -> bytes | None:
        return StreamTable(self._sql).get(machine.monitor, str(machine.id))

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

    def kept_readings(self, machine: Machine) -> list[Reading]:
        """In the order that they came, without those that stay only for an incident's sake."""
        readings = sorted(self.readings(machine.id), key=lambda reading: reading.number)
        for low, high in machine.expired:
            readings = [reading for reading in readings if not low <= reading.time <= high]
        return readings

    def has_incidents(self, machine: int) -> bool:
        found = self._sql.execute("SELECT 1 FROM incidents WHERE machine = ?", [machine])
        return found.fetchone() is not None

    def times(self, machine: int) -> list[float]:
        rows = self._sql.execute("SELECT time FROM readings WHERE machine = ?", (machine,))
        return [time for (time,) in rows]

    def put_readings(self, readings: Iterable[Reading]) -> None:
        self._sql.executemany("REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)", readings)

    def _expire(self, expiry: Expiry) -> bool:
        """Whether any reading was old enough."""
        machine = expiry.machine
        given = expiry._asdict() | {
            "id": machine.id,
            "context": CONTEXT_STEPS * (machine.step or 0),
        }
        times: list[float] = []
        for side in ("time < :before", "time > :after"):
            old = f"FROM readings WHERE machine = :id AND {side} AND number <= :number"
            if found := self._sql.execute(f"SELECT time {old}", given).fetchall():
                times += (time for (time,) in found)
                self._sql.execute(
                    f"DELETE {old} AND NOT EXISTS (SELECT * FROM incidents WHERE machine = :id"
                    " AND time BETWEEN start - :context AND last + :context)",
                    given,
                )
        stretches: list[list[float]] = []
        for low, high in sorted([*machine.expired, *([time, time] for time in times)]):
            if stretches and low - stretches[-1][1] <= expiry.gap:
                stretches[-1][1] = max(high, stretches[-1][1])
            else:
                stretches.append([low, high])
        machine.expired = sorted(sorted(stretches, key=lambda s: s[0] - s[1])[:_MOST_STRETCHES])
        return bool(times)

    # Events that are counted by period

    def events(self, monitor: str, start: float, end: float) -> list[tuple[int, float, str]]:
        """Each one's number, time and cells."""
        return self._sql.execute(
            "SELECT rowid, time, cells FROM events WHERE monitor = ? AND time BETWEEN ? AND ?",
            (monitor, start, end),
        ).fetchall()

    def nth_event(self, monitor: str, start: float, count: int) -> float | None:
        """The time of the event that follows so many others from `start` on."""
        row = self._sql.execute(
            "SELECT time FROM events WHERE monitor = ? AND time >= ? ORDER BY 1 LIMIT 1 OFFSET ?",
            (monitor, start, count),
        ).fetchone()
        return row and row[0]

    def _put_events(self, monitor: str, writes: Writes) -> None:
        self._sql.executemany(
            "INSERT INTO events VALUES (?, ?, ?)", ((monitor, *event) for event in writes.events)
        )
        self._sql.executemany(
            "UPDATE events SET cells = ? WHERE rowid = ?",
            ((cells, number) for number, cells in writes.changed_events.items()),
        )
        self._sql.execute(
            "DELETE FROM events WHERE monitor = ? AND time < ?", (monitor, writes.events_before)
        )


def _feed(record: dict[str, Any]) -> Feed:
    counts, buckets = RowAccount(**record.pop("counts")), record.pop("buckets", None)
    return Feed(**record, counts=counts, buckets=buckets and Buckets(**buckets))


def _record(value: Any) -> str:
    return json.dumps(vars(value), separators=(",", ":"), default=vars)
