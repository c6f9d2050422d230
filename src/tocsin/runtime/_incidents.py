"""Merge one machine's alarms into incidents as its rows arrive, in constant memory."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.tables.parsing import Span

# In steps. Neighbouring rows with a longer silence between them are not one incident.
_OUTAGE = 10


@dataclass(frozen=True)
class AlarmRun:
    """A run of alarms, with the score and reason of its peak. Rows count from the stream's start.

    Its `id` depends only on where it began, so no cutting of the rows and no restart changes it.
    """

    id: str
    first_row: int
    last_row: int
    peak_row: int
    start: float
    end: float
    alarms: int
    score: float
    p_value: float
    reason: str
    resolved: bool = False


@dataclass(frozen=True)
class IncidentState:
    rows: int = 0
    open: AlarmRun | None = None


class Alarms(NamedTuple):
    """One machine's next rows in time order. `reason` gives the words for a position among them.

    A row that is `changed` does not alarm, but keeps the incident going.
    """

    seconds: Floats
    alarmed: Bools
    scores: Floats
    p_values: Floats
    reason: Callable[[int], str]
    changed: Bools | None = None


@dataclass(frozen=True)
class IncidentTracker:
    """Alarms with no more than `quiet` between them are one incident. `step` is in seconds."""

    quiet: Span
    step: float | None = None

    def advance(
        self, stream: str, state: IncidentState, rows: Alarms
    ) -> tuple[list[AlarmRun], IncidentState]:
        """Every incident that these rows open, extend or resolve, and the state after them."""
        active = rows.alarmed if rows.changed is None else rows.alarmed | rows.changed
        at, before = np.flatnonzero(active), state.open
        positions, seconds = state.rows + at, rows.seconds[at]
        earlier_rows = np.append(before.last_row if before else -np.inf, positions)
        earlier_seconds = np.append(before.end if before else -np.inf, seconds)
        begins = self._apart(np.diff(earlier_rows), np.diff(earlier_seconds))
        begins &= rows.alarmed[at] | np.isinf(earlier_rows[:-1])
        continued, *new = np.split(at, np.flatnonzero(begins))
        incidents = [before] if before else []
        if before and len(continued):
            incidents = [_joined(before, _incident(stream, state.rows, rows, continued))]
        incidents += [_incident(stream, state.rows, rows, own) for own in new]
        count, still_open = state.rows + len(rows.alarmed), None
        if incidents:
            last = incidents[-1]
            waited = rows.seconds[-1] - last.end if len(rows.seconds) else 0.0
            if not self._apart(np.array(count - last.last_row), np.array(waited)):
                still_open = last
        changed = [
            own if own is still_open else replace(own, resolved=True)
            for own in incidents
            if not (own is before and own is still_open)
        ]
        return changed, IncidentState(count, still_open)

    def _apart(self, rows: Floats, seconds: Floats) -> Bools:
        """Whether an alarm so many rows and seconds after the last one starts a new incident."""
        (quiet, timed), step = self.quiet, self.step or 0.0
        apart = ((seconds - step if timed else rows - 1) > quiet) & (rows > 1)
        if step:
            return apart | (seconds > _OUTAGE * step + quiet * (1 if timed else step))
        return apart


def _incident(stream: str, offset: int, rows: Alarms, at: np.ndarray) -> AlarmRun:
    scores = np.where(rows.alarmed[at], rows.scores[at], 0.0)
    first, last, peak = int(at[0]), int(at[-1]), int(at[scores.argmax()])
    start, end = rows.seconds[[first, last]].tolist()
    return AlarmRun(
        hashlib.sha256(repr((stream, offset + first, start)).encode()).hexdigest()[:16],
        offset + first, offset + last, offset + peak, start, end, int(rows.alarmed[at].sum()),
        float(rows.scores[peak]), float(rows.p_values[peak]), rows.reason(peak),
    )  # fmt: skip


def _joined(earlier: AlarmRun, later: AlarmRun) -> AlarmRun:
    return replace(
        later if later.alarms and (later.score > earlier.score or not earlier.alarms) else earlier,
        id=earlier.id, first_row=earlier.first_row, start=earlier.start,
        last_row=later.last_row, end=later.end, alarms=earlier.alarms + later.alarms,
    )  # fmt: skip
