"""The form for planned work."""

from dataclasses import dataclass, field
from typing import Self

from tocsin.errors import TocsinError
from tocsin.watch.settings import planned_work
from tocsin.watch.store import Incident, PlannedWork, iso_time

_MOST_NAMED = 100


@dataclass(frozen=True)
class PlanningForm:
    """Its fields as they were typed, so that it can be shown again with a mistake."""

    start: str = ""
    end: str = ""
    timezone: str = ""
    note: str = ""
    repeat: str = ""
    until: str = ""
    machines: list[str] = field(default_factory=list)
    monitors: list[str] = field(default_factory=list)
    new_level: bool = False

    @classmethod
    def posted(cls, fields: dict[str, list[str]]) -> Self:
        def text(name: str) -> str:
            return "".join(fields.get(name, ())).strip()

        return cls(
            text("start"),
            text("end"),
            text("timezone"),
            text("note"),
            text("repeat"),
            text("until"),
            machines=[line.strip() for line in text("machines").splitlines() if line.strip()],
            monitors=fields.get("monitors", []),
            new_level="new_level" in fields,
        )

    @classmethod
    def covering(cls, incident: Incident, members: list[Incident]) -> Self:
        parts = members or [incident]
        names = {part.machine for part in parts}
        return cls(
            start=iso_time(incident.start, zoned=False)[:19],
            end=iso_time(incident.last + max(incident.step, 1), zoned=False)[:19],
            timezone="UTC" if incident.zoned else "",
            machines=[] if None in names or len(names) > _MOST_NAMED else sorted(map(str, names)),
            monitors=sorted({part.monitor for part in parts}),
        )

    def work(self, monitors: list[str]) -> PlannedWork:
        """Raises the mistake. `monitors` are those that exist."""
        if unknown := set(self.monitors) - set(monitors):
            raise TocsinError(f"there is no monitor {unknown.pop()!r}.")
        return planned_work(vars(self))
