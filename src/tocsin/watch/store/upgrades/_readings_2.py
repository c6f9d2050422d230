"""Version 1 counted no rows, and had one position in a query and one time of expiry."""

import json
import sqlite3
from typing import Any

_TABLES = """
CREATE TABLE events (monitor TEXT NOT NULL, time REAL NOT NULL, cells TEXT NOT NULL);
CREATE INDEX events_by_time ON events (monitor, time)
"""
_LONG_AGO = -1e18


def upgrade_readings(sql: sqlite3.Connection) -> None:
    for statement in _TABLES.split(";"):
        sql.execute(statement)
    for monitor, text in sql.execute("SELECT monitor, record FROM feeds").fetchall():
        feed, waiting = json.loads(text), 0
        machines = sql.execute("SELECT id, record FROM machines WHERE monitor = ?", [monitor])
        for id, record in machines.fetchall():
            machine = _machine(json.loads(record))
            waiting += machine["rows"] - machine["counted"]
            sql.execute("UPDATE machines SET record = ? WHERE id = ?", (json.dumps(machine), id))
        feed |= {
            "counts": {"read": feed["rows"], "scored": feed["rows"] - waiting, "waiting": waiting},
            "cursor": _cursor(feed["cursor"]),
            "latest": feed["reached"],
        }
        sql.execute("UPDATE feeds SET record = ? WHERE monitor = ?", (json.dumps(feed), monitor))


def _machine(old: dict[str, Any]) -> dict[str, Any]:
    expired, watched = old["expired"], not old["learning"]
    return old | {
        "expired": [] if expired is None else [[_LONG_AGO, expired - 1e-3]],
        "counted": old["rows"] * watched,
        "judged_at": old["heard_at"] if watched else None,
    }


def _cursor(old: dict[str, Any]) -> dict[str, Any]:
    if "head" in old:
        layout = {name: old.pop(name) for name in ("head", "head_rows")}
        return old | {"layout": layout}
    if "floor" in old:
        # The rows up to the floor are counted as they are found, and the others are read again.
        return {"column": old["column"], "segments": [[*old["floor"], None]]}
    return old
