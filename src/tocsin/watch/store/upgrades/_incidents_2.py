"""Version 1 kept an incident's state in flags, its answers apart, and no extents."""

import json
import math
import sqlite3
from typing import Any

import numpy as np

_TABLES = """
CREATE TABLE incidents (
    key TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, monitor TEXT NOT NULL, machine INTEGER,
    is_group INTEGER NOT NULL, state TEXT NOT NULL, start REAL NOT NULL, last REAL NOT NULL,
    resolved_at REAL, record TEXT NOT NULL,
    moved INTEGER NOT NULL, part_of TEXT, pages INTEGER NOT NULL DEFAULT 0, sent INTEGER,
    acknowledged INTEGER NOT NULL, verdict TEXT, inherited INTEGER NOT NULL DEFAULT 0,
    unread INTEGER NOT NULL DEFAULT 0, taught TEXT
);
CREATE INDEX incidents_by_machine ON incidents (machine);
CREATE INDEX incidents_by_group ON incidents (part_of);
CREATE INDEX incidents_by_state ON incidents (state);
CREATE INDEX incidents_by_start ON incidents (start);
CREATE INDEX incidents_by_end ON incidents (resolved_at);
CREATE INDEX incidents_that_moved ON incidents (moved) WHERE moved;
CREATE INDEX incidents_with_answers ON incidents (unread) WHERE unread > 0;
CREATE TABLE ledgers (monitor TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE memories (
    monitor TEXT, machine INTEGER, record TEXT NOT NULL, PRIMARY KEY (monitor, machine)
) WITHOUT ROWID;
CREATE TABLE planned (id TEXT PRIMARY KEY, record TEXT NOT NULL)
"""

_Fields = dict[str, Any]


def upgrade_incidents(sql: sqlite3.Connection) -> None:
    """It reads feeds, machines and readings as version 1 wrote them, so it goes first."""
    feeds, machines = _records(sql, "monitor", "feeds"), _records(sql, "id", "machines")
    incidents = _records(sql, "id", "incidents ORDER BY start")
    answers = {id: rest for id, *rest in sql.execute("SELECT * FROM answers")}
    for statement in ("DROP TABLE answers", "DROP TABLE incidents", *_TABLES.split(";")):
        sql.execute(statement)
    latest = {(old["monitor"], old["machine_id"], old["kind"]): id for id, old in incidents.items()}
    for id, old in incidents.items():
        feed, machine = feeds.get(old["monitor"], {}), machines.get(old["machine_id"], {})
        verdict, taught = answers.get(id, (None, None))
        new = _restated(old | {"acknowledged": id in answers, "verdict": verdict})
        new["step"] = machine.get("step") or 0.0
        if machine and old["kind"] == "anomaly":
            _measure(sql, new, feed, machine)
        if taught == "normal" and id == latest[old["monitor"], old["machine_id"], old["kind"]]:
            going_on = {"anomaly": machine.get("run"), "silence": (machine or feed).get("retired")}
            new["state"] = (
                "accepted" if going_on.get(old["kind"]) and not new["parts"] else new["state"]
            )
        if old["kind"] == "change" and machine.get("run") and old["resolved_at"] is None:
            new |= {"state": "resolved", "resolved_at": machine["heard_at"]}  # Its alarms tell it.
        inherited = answers.get(old["part_of"], [False])[0] == verdict
        sql.execute(
            "INSERT INTO incidents VALUES (:id, :id, :monitor, :machine_id, :parts > 0, :state,"
            " :start, :last, :resolved_at, :record, 1, :part_of, :pages, :sent, :acknowledged,"
            " :verdict, :inherited, :verdict IS NOT :taught AND NOT :parts, :taught)",
            new | {"record": json.dumps(new), "inherited": inherited, "taught": taught},
        )
    sql.execute(  # Or it would be sent again as worse.
        "UPDATE incidents SET record = json_set(record, '$.severity', 'critical') WHERE id IN"
        " (SELECT part_of FROM incidents WHERE json_extract(record, '$.severity') = 'critical')"
    )
    for number, message in _records(sql, "number", "outbox").items():
        record = json.dumps(_restated(message))
        sql.execute("UPDATE outbox SET record = ? WHERE number = ?", (record, number))
    sql.execute(
        "INSERT INTO ledgers SELECT monitor, '{\"caught_up\":true}' FROM feeds"
        " WHERE json_extract(record, '$.rows')"
    )
    sql.execute("UPDATE feeds SET record = json_remove(record, '$.silence', '$.retired')")
    sql.execute("UPDATE machines SET record = json_remove(record, '$.run', '$.retired')")


def _records(sql: sqlite3.Connection, key: str, table: str) -> dict[Any, _Fields]:
    rows = sql.execute(f"SELECT {key}, record FROM {table}")
    return {name: json.loads(record) for name, record in rows}


def _restated(old: _Fields) -> _Fields:
    is_open, announced = old["resolved_at"] is None, old["announced"]
    answered = "acknowledged" if old["acknowledged"] else "firing"
    past_limit = " its limit of " in old["reason"]
    whole_feed = old["kind"] == "silence" and not (old["machine_id"] or old["machines"])
    return {name: value for name, value in old.items() if name != "announced"} | {
        "key": old["id"],
        "state": answered if is_open else "resolved",
        "topic": "silence" if old["kind"] == "silence" else "anomaly",
        "severity": "critical" if past_limit or whole_feed else "warning",
        "parts": len(old["machines"]),
        "pages": int(announced),
        "sent": 0 if is_open and (announced or old["part_of"]) else None,
    }


def _measure(sql: sqlite3.Connection, incident: _Fields, feed: _Fields, machine: _Fields) -> None:
    """Find its extents in the readings, so that `normal` knows what it covers."""
    if (run := machine["run"]) and run["start"] == incident["start"]:
        incident["quiet"] = machine["rows"] - 1 - run["last_row"]
    extents: dict[tuple[str, int], _Fields] = {}
    for time, cells, blob in sql.execute(
        "SELECT time, cells, band FROM readings WHERE machine = :machine_id AND alarm"
        " AND time BETWEEN :start AND :last AND band IS NOT NULL ORDER BY time",
        incident,
    ):
        row = dict(zip(feed["columns"], json.loads(cells), strict=False))
        bands = np.frombuffer(blob, "<f8").reshape(3, -1).T.tolist()
        for column, (expected, low, high) in zip(machine["band"], bands, strict=False):
            try:
                value = float(row.get(column, ""))
            except ValueError:
                continue
            side, amount = (1 if value > expected else -1), abs(value - expected)
            spread = abs((high if side > 0 else low) - expected) / 5
            if (value < low or value > high) and spread > 0 and math.isfinite(amount / spread):
                first = {"since": time, "expected": expected, "spread": spread, "least": amount}
                extent = extents.setdefault((column, side), first | {"most": 0, "size": 0})
                size = max(extent["size"], amount / spread)
                extent |= {
                    "column": column, "side": side, "latest": value, "size": size,
                    "least": min(extent["least"], amount), "most": max(extent["most"], amount),
                    "text": "", "excess": amount * (incident["severity"] == "critical"),
                }  # fmt: skip
    incident["extents"] = [extent | {"reported": extent["most"]} for extent in extents.values()]
    if any(extent["size"] >= 20 for extent in extents.values()):
        incident["severity"] = "critical"
