"""Planned work: that of the watch file, and what was added while the watcher ran."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from tocsin._feedback import listing
from tocsin.errors import TocsinError
from tocsin.watch.store._database import Database


@dataclass(frozen=True)
class PlannedWork:
    """Times are in ISO 8601, and `repeat` is in seconds. An empty list stands for all."""

    start: str
    end: str
    monitors: list[str] = field(default_factory=list)
    machines: list[str] = field(default_factory=list)
    note: str = ""
    repeat: float | None = None
    until: str | None = None
    timezone: str | None = None
    new_level: bool = False
    id: str = ""
    from_file: bool = False


class PlannedStore(Database):
    def planned(self) -> list[PlannedWork]:
        rows = self._sql.execute("SELECT record FROM planned ORDER BY rowid")
        return [PlannedWork(**json.loads(record)) for (record,) in rows]

    def add_planned(self, work: PlannedWork) -> None:
        """A mistyped monitor would page all through the work, so it is refused."""
        with self.transaction():
            known = [monitor for (monitor,) in self._sql.execute("SELECT monitor FROM feeds")]
            if not work.from_file and (unknown := [n for n in work.monitors if n not in known]):
                raise TocsinError(f"There is no monitor {unknown[0]!r}, only {listing(known)}.")
            self._sql.execute(
                "REPLACE INTO planned VALUES (?, ?)", (work.id, json.dumps(vars(work)))
            )

    def put_planned_of_file(self, planned: list[PlannedWork]) -> None:
        self._sql.execute("DELETE FROM planned WHERE json_extract(record, '$.from_file')")
        for work in planned:
            self.add_planned(work)

    def finish_planned(self, id: str) -> PlannedWork:
        """End it now, if it is going on."""
        work = self._added(id)
        start, end = datetime.fromisoformat(work.start), datetime.fromisoformat(work.end)
        now = datetime.now(start.tzinfo or (ZoneInfo(work.timezone) if work.timezone else None))
        now = now.replace(tzinfo=start.tzinfo, microsecond=0)
        if work.repeat or now < start:
            raise TocsinError(f"The planned work {id!r} repeats or has not begun. Remove it.")
        self.add_planned(work := replace(work, end=min(now, end).isoformat()))
        return work

    def drop_planned(self, id: str) -> None:
        with self.transaction():
            self._sql.execute("DELETE FROM planned WHERE id = ?", [self._added(id).id])

    def _added(self, id: str) -> PlannedWork:
        if (work := next((each for each in self.planned() if each.id == id), None)) is None:
            raise TocsinError(f"There is no planned work {id!r}.")
        if work.from_file:
            raise TocsinError(f"The planned work {id!r} is in the watch file. Change it there.")
        return work
