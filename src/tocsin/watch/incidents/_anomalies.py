"""Follow each machine's alarms, row by row, so that no cutting into rounds changes an incident."""

import math

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.calibration import INCIDENT_ROWS
from tocsin.detectors.base import Symptom
from tocsin.watch.incidents._book import IncidentBook
from tocsin.watch.incidents._evidence import Deviation, Evidence
from tocsin.watch.incidents._extents import CLEAR, covers, extent_of, is_echo
from tocsin.watch.incidents._planned import WorkPlan
from tocsin.watch.incidents._severity import take_in
from tocsin.watch.store import Incident, IncidentKind, Machine

TOPIC = "anomaly"
_ECHO_STEPS = 64
_HIGHEST_SCORE = 1e300  # JSON has no infinity.


class Anomalies:
    """`settled` gathers the new levels that planned work announced, once they are known."""

    def __init__(self, book: IncidentBook, min_duration: float) -> None:
        self._book, self._min_duration = book, min_duration
        self.settled: list[Incident] = []

    def follow(
        self, machine: Machine, rows: Evidence, departing: Bools, bounds: Floats, plan: WorkPlan
    ) -> None:
        places = rows.places[machine.id]
        in_work = plan.covers(machine, rows.times[places]).tolist()
        for row, departs, planned in zip(
            places.tolist(), departing[places].tolist(), in_work, strict=True
        ):
            breaches = rows.breaches(row, bounds) if departs else []
            if breaches or (departs and not planned):
                self._depart(machine, rows, row, breaches, plan, planned)
            elif incident := self._book.get(machine.id, TOPIC):
                self._rest(incident, rows, row, planned)
            if row in rows.new_normals and (incident := self._book.get(machine.id, TOPIC)):
                incident.reason = f"Taken as the new normal: {incident.reason}"

    def _rest(self, incident: Incident, rows: Evidence, row: int, planned: bool) -> None:
        """A row counts as quiet only if it could have shown the trouble."""
        present = dict(zip(rows.columns, ~np.isnan(rows.values[row]), strict=True))
        judged = not (planned or np.isnan(rows.scores[row]))
        limits_only = bool(incident.extents) and not any(each.size for each in incident.extents)
        if (judged or limits_only) and present.get(next(iter(incident.columns), ""), True):
            self._book.changed(incident).quiet += 1
            incident.calm += 1
            incident.past_limit = False
            if incident.quiet >= INCIDENT_ROWS:
                self._book.move(incident, "clear")

    def _depart(
        self,
        machine: Machine,
        rows: Evidence,
        row: int,
        breaches: list[Deviation],
        plan: WorkPlan,
        planned: bool,
    ) -> None:
        book, time = self._book, float(rows.times[row])
        incident = book.get(machine.id, TOPIC)
        found = [] if planned else rows.deviations(row)
        if not (found or breaches):
            return
        settling = incident is not None and _is_settling(incident, time)
        faults = [] if settling else [d for d in found if not self._excuses(machine, incident, d)]
        faults = [*breaches, *(found if breaches else faults)]
        tolerated = incident is not None and incident.state in ("excused", "accepted")
        if planned and incident and incident.state in ("firing", "acknowledged"):
            incident.past_limit = True  # It stays as it is until the work is over.
            book.changed(incident).quiet = 0
            return
        if incident and not (faults or tolerated):
            self._rest(incident, rows, row, planned)
            return
        if incident and faults and (tolerated or _is_recurrence(incident, faults)):
            book.move(incident, "clear")
            incident = None
        if incident is None:
            kind: IncidentKind = "anomaly" if rows.alarms[row] or breaches else "change"
            incident = book.open(TOPIC, kind, machine, time, "")
            incident.severity = "info"
            if not faults:
                book.move(incident, "excuse")
            elif not breaches and (work := plan.new_level(machine, time, found)) is not None:
                incident.note, incident.verdict, incident.acknowledged = work, "normal", True
                book.move(incident, "normal")
                book.remember(incident)
        if _is_settling(incident, incident.last) and not _is_settling(incident, time):
            self.settled.append(incident)
        self._record(incident, rows, row, faults or found)
        incident.past_limit = bool(breaches)
        lasted = incident.last - incident.start >= self._min_duration
        if planned and incident.state == "pending":
            incident.note = plan.note(machine, time)
            book.move(incident, "mute")
        elif not planned and (lasted or incident.severity == "critical"):
            book.move(incident, "confirm")

    def _excuses(self, machine: Machine, running: Incident | None, deviation: Deviation) -> bool:
        latest = None
        if running and (running.state == "excused" or running.verdict == "normal"):
            extents = (each for each in running.extents if each.column == deviation.column)
            latest = next((extent.latest for extent in extents), None)
        return any(
            covers(extent, deviation, latest)
            for incident in self._book.called_normal(machine, TOPIC)
            for extent in incident.extents
        )

    def _record(self, incident: Incident, rows: Evidence, row: int, found: list[Deviation]) -> None:
        time, step = float(rows.times[row]), incident.step
        self._book.changed(incident).quiet = 0
        incident.alarms += bool(rows.alarms[row] or not rows.modelled)
        if time - incident.last <= _ECHO_STEPS * step:
            found = [deviation for deviation in found if not is_echo(incident, deviation)]
        incident.calm = 0 if found else incident.calm + 1
        if not found:
            return
        lapse = time - incident.last - step
        if incident.state == "pending" and lapse > max(step, incident.last - incident.start) / 2:
            incident.start = time  # Two blips are no lasting fault.
        incident.last = max(incident.last, time)
        if incident.state == "accepted" and not _is_settling(incident, time):
            # What was called normal must not grow by what it excuses.
            for deviation in found:
                if extent := extent_of(incident, deviation):
                    extent.latest = deviation.observed
            return
        is_peak = _is_peak(incident, found[0])
        if (news := take_in(incident, found, time)) or is_peak:
            incident.reason = _reason(rows, row, found)
            incident.columns = [each.column for each in found] + incident.columns
        named = (*incident.columns, *(each.column for each in found))
        incident.columns = [*filter(None, dict.fromkeys(named))]
        if (score := float(rows.scores[row])) > (incident.score or -math.inf):
            incident.score = min(score, _HIGHEST_SCORE)
        if news:
            incident.escalated = time
            self._book.move(incident, "worsen")


def _is_settling(incident: Incident, time: float) -> bool:
    """A new level after planned work is whatever its first steps show."""
    announced = incident.state == "accepted" and incident.note is not None
    return announced and time - incident.start <= INCIDENT_ROWS * incident.step


def _is_recurrence(incident: Incident, found: list[Deviation]) -> bool:
    """Whether only its echoes have kept it open, and this is the next fault."""
    clear = (each for each in found if each.size >= CLEAR or each.symptom is Symptom.PAST_LIMIT)
    return incident.calm >= INCIDENT_ROWS and any(not is_echo(incident, each) for each in clear)


def _is_peak(incident: Incident, leading: Deviation) -> bool:
    """Whether a row gives a better reason: the column that it names has gone further."""
    if not incident.reason:
        return True
    extent = extent_of(incident, leading)
    if extent is None or incident.columns[:1] != [leading.column]:
        return False
    if leading.symptom is Symptom.PAST_LIMIT:
        return leading.amount > extent.excess
    return not extent.excess and leading.amount > extent.most + leading.spread


def _reason(rows: Evidence, row: int, found: list[Deviation]) -> str:
    if reason := rows.reason(row):
        return reason
    parts = (
        f"{column} = {observed:.10g}, {'above' if observed > level else 'below'} its limit of "
        f"{level:.10g}"
        if symptom is Symptom.PAST_LIMIT
        else f"{column} = {observed:.4g}, still away from its normal {level:.4g}"
        for column, observed, level, _, symptom, *_ in found
        if column
    )
    return "; ".join(parts) or "The readings are unusual."
