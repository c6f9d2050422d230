"""A machine whose rows go on, but whose columns have gone blank, is as good as silent."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from tocsin._feedback import listing
from tocsin._types import Bools
from tocsin.watch.incidents._book import IncidentBook
from tocsin.watch.incidents._evidence import Evidence
from tocsin.watch.store import Machine, plain_span

TOPIC = "blanks"
# A column may stay blank for this many times as long as it has twice been seen to.
_PATIENT_GAPS = 3
# Without a history, as many rows as this must be blank.
_PATIENT_STEPS = 5
_ASSUMED_GAP = 43_200.0
# A gap that was called normal may recur, unless it was so long that the column was out of use.
_LONGEST_EXCUSED = 3 * 86_400


@dataclass
class Gaps:
    """By column: `since` when it is blank, and the two `longest` gaps that were no fault."""

    since: dict[str, float] = field(default_factory=dict)
    longest: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def at_first(cls, rows: Evidence, row: int) -> Self:
        """If a model judges even the first row, only that row shows which columns are sparse."""
        blank = np.isnan(rows.values[row]) & rows.numeric & rows.modelled
        sparse = compress(rows.columns, blank) if blank.sum() < rows.numeric.sum() else ()
        return cls(longest={name: [_ASSUMED_GAP] * 2 for name in sparse})


def follow_blanks(
    book: IncidentBook,
    machine: Machine,
    gaps: Gaps,
    rows: Evidence,
    planned: Bools,
    allowed: float | None,
) -> None:
    """`allowed` is the user's longest silence. Planned rows count as complete."""
    places = rows.places[machine.id]
    names = list(compress(rows.columns, rows.numeric))
    blank = np.isnan(rows.values[places][:, rows.numeric])
    if book.get(machine.id, TOPIC) is None:
        blank &= ~planned[:, None]
    gaps.since = {name: since for name, since in gaps.since.items() if name in names}
    patience = allowed or machine.patience or _PATIENT_STEPS * (machine.step or np.inf)
    times, used = rows.times[places], len(names)
    for at in _telling(blank):
        now = set(compress(names, blank[at]))
        _note(book, machine, gaps, now, float(times[at]))
        # Until it has learned, a machine is only missed if it has no reading at all.
        watched = rows.modelled or len(now) >= used
        _judge(book, machine, gaps, float(times[at]), patience if watched else np.inf, used)


def _telling(blank: Bools) -> list[int]:
    """The rows at which a gap starts or ends, those just before, the first and the last."""
    edges = np.flatnonzero((blank[1:] != blank[:-1]).any(axis=1))
    return sorted({0, *edges.tolist(), *(edges + 1).tolist(), len(blank) - 1})


def _note(book: IncidentBook, machine: Machine, gaps: Gaps, blank: set[str], time: float) -> None:
    known = (book.get(machine.id, TOPIC), *book.called_normal(machine, TOPIC))
    for name in gaps.since.keys() - blank:
        length = time - gaps.since.pop(name)
        if not any(incident and name in incident.columns for incident in known):
            gaps.longest[name] = sorted([*gaps.longest.get(name, [0.0]), length])[-2:]
    gaps.since = dict.fromkeys(sorted(blank), time) | gaps.since


def _judge(
    book: IncidentBook, machine: Machine, gaps: Gaps, time: float, patience: float, used: int
) -> None:
    incident = book.get(machine.id, TOPIC)
    if incident and not gaps.since.keys() & incident.columns:
        book.end(machine.id, TOPIC, time)
        incident = None
    waits = {
        name: max(patience, _PATIENT_GAPS * gaps.longest.get(name, [0])[0]) for name in gaps.since
    }
    for normal in book.called_normal(machine, TOPIC):
        for name in waits.keys() & normal.columns if normal.state == "resolved" else ():
            waits[name] = max(waits[name], min(2 * (normal.last - normal.start), _LONGEST_EXCUSED))
    lost = [name for name, since in gaps.since.items() if time - since > waits[name]]
    if incident and incident.state == "accepted" and set(lost) - set(incident.columns):
        book.end(machine.id, TOPIC, time)
        incident = None
    if incident:
        book.changed(incident).last = max(incident.last, time)
    if not set(lost) - set(incident.columns if incident else ()):
        return
    what = "Its rows have no readings" if len(lost) >= used else f"No reading of {listing(lost)}"
    reason = f"{what} for more than {plain_span(min(waits[name] for name in lost))}."
    if incident is None:
        start = min(gaps.since[name] for name in lost)
        incident = book.open(TOPIC, "silence", machine, start, reason)
    incident.reason, incident.columns, incident.last = reason, lost, time
    book.move(incident, "worsen" if incident.state == "acknowledged" else "confirm")
