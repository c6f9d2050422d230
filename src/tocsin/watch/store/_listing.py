"""Incidents and planned work for the terminal, from a store that a watcher may be running on."""

from pathlib import Path

from tocsin._feedback import notice
from tocsin.errors import TocsinError
from tocsin.watch.store._database import FILE_NAME
from tocsin.watch.store._incident_records import Answer, Incident
from tocsin.watch.store._planned import PlannedWork
from tocsin.watch.store._records import plain_span, plain_time
from tocsin.watch.store._store import Store


def list_incidents(folder: Path, *, only_open: bool) -> list[Incident]:
    """Oldest first."""
    if not (folder / FILE_NAME).exists():
        notice(f"No watcher has run on {folder} yet.")
        return []
    with Store(folder) as store:
        return (store.open_incidents() if only_open else store.incidents())[::-1]


def existing_store(folder: Path) -> Store:
    if not (folder / FILE_NAME).exists():
        raise TocsinError(f"No watcher has run on {folder} yet.")
    return Store(folder)


def answer_incidents(folder: Path, answers: list[tuple[str, Answer]]) -> list[Incident]:
    """If any id is unknown, no answer is saved."""
    with existing_store(folder) as store, store.transaction():
        return [store.answer(incident, answer) for incident, answer in answers]


def incident_table(incidents: list[Incident]) -> str:
    """A group stands for its members."""
    listed = {incident.id for incident in incidents}
    rows: list[tuple[str, ...]] = [
        (
            each.id,
            ("open" if each.is_open else "resolved")
            + (f", {each.verdict or 'acknowledged'}" if each.acknowledged else ""),
            each.severity,
            plain_time(each.start, each.zoned),
            "" if each.is_open else each.lasted,
            each.subject,
            each.reason,
        )
        for each in incidents
        if each.part_of not in listed
    ]
    if not rows:
        return "No incidents."
    rows.insert(0, ("Id", "Status", "Severity", "Start", "Lasted", "Where", "Reason"))
    return _table(rows)


def planned_table(planned: list[PlannedWork]) -> str:
    rows: list[tuple[str, ...]] = [
        (
            work.id,
            work.start,
            work.end,
            f"every {plain_span(work.repeat)}" if work.repeat else "",
            ", ".join([*work.monitors, *work.machines]) or "all",
            work.note,
        )
        for work in planned
    ]
    header = "Id", "Start", "End", "Repeats", "For", "Note"
    return _table([header, *rows]) if rows else "No planned work."


def _table(rows: list[tuple[str, ...]]) -> str:
    widths = [min(40, max(map(len, column))) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(line.replace("\n", " ") for line in lines)
