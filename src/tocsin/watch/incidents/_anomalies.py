"""Follow each machine's alarms, row by row, so that no cutting into rounds changes an incident."""

import math

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.calibration import INCIDENT_ROWS
from tocsin.detectors.base import Symptom
from tocsin.watch.incidents._book import IncidentBook
from tocsin.watch.incidents._evidence import Deviation, Evidence
from tocsin.watch.incidents._extents import CLEAR, covers, extent_of, is_echo, severity_of, widen
from tocsin.watch.incidents._planned import Schedule
from tocsin.watch.store import SEVERITIES, Incident, Kind, Machine

TOPIC = "anomaly"
# For this many steps a fault may grow and spread, and still be the one that was reported.
_ONSET_STEPS = 10
# A reported size must grow by these factors for a higher severity, and to be sent again without.
_GRAVER, _MUCH_WORSE = 2.0, 4.0
_ECHO_STEPS = 64
_HIGHEST_SCORE = 1e300  # JSON has no infinity.


class Anomalies:
    """`settled` gathers the new levels that planned work announced, once they are known."""

    def __init__(self, book: IncidentBook, min_duration: float) -> None:
        self._book, self._min_duration = book, min_duration
        self.settled: list[Incident] = []

    def follow(
        self, machine: Machine, rows: Evidence, departing: Bools, bounds: Floats, plan: Schedule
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
        plan: Schedule,
        planned: bool,
    ) -> None:
        book, time = self._book, float(rows.times[row])
        incident = book.get(machine.id, TOPIC)
        found = [] if planned else rows.deviations(row)
        if not (found or breaches):
            return
        settling = incident is not None and _is_settling(incident)
        faults = [] if settling else [d for d in found if not self._excuses(machine, incident, d)]
        faults = [*breaches, *(found if breaches else faults)]
        tolerated = incident is not None and incident.state in ("excused", "accepted")
        if incident and not (faults or tolerated):
            self._rest(incident, rows, row, planned)
            return
        if incident and faults and (tolerated or _is_recurrence(incident, faults)):
            book.move(incident, "clear")
            incident = None
        if incident is None:
            kind: Kind = "anomaly" if rows.alarms[row] or breaches else "change"
            incident = book.open(TOPIC, kind, machine, time, "")
            incident.severity = "info"
            if not faults:
                book.move(incident, "excuse")
            elif not breaches and (work := plan.new_level(machine, time, found)) is not None:
                incident.note, incident.verdict, incident.acknowledged = work, "normal", True
                book.move(incident, "normal")
                book.remember(incident)
        self._record(incident, rows, row, faults or found, planned)
        incident.past_limit = bool(breaches)
        lasted = incident.last - incident.start >= self._min_duration
        if planned and incident.state == "pending":
            incident.note = plan.note(machine, time)
            book.move(incident, "mute")
        elif not planned and (lasted or incident.severity == "critical"):
            book.move(incident, "confirm")
        if settling and incident.state == "accepted" and not _is_settling(incident):
            self.settled.append(incident)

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

    def _record(
        self, incident: Incident, rows: Evidence, row: int, found: list[Deviation], planned: bool
    ) -> None:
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
        if incident.state == "accepted" and not _is_settling(incident, counted=True):
            # What was called normal must not grow by what it excuses.
            for deviation in found:
                if extent := extent_of(incident, deviation):
                    extent.latest = deviation.observed
            return
        news = [] if planned else [each for each in found if _is_news(incident, each, time)]
        if news or _is_peak(incident, found[0]):
            incident.reason = _reason(rows, row, found)
            incident.columns = [each.column for each in found] + incident.columns
        named = (*incident.columns, *(each.column for each in found))
        incident.columns = [*filter(None, dict.fromkeys(named))]
        _take_in(incident, found, news, time)
        if (score := float(rows.scores[row])) > (incident.score or -math.inf):
            incident.score = min(score, _HIGHEST_SCORE)
        if news:
            incident.escalated = time
            self._book.move(incident, "worsen")


def _is_settling(incident: Incident, *, counted: bool = False) -> bool:
    """A new level after planned work is whatever its first alarms show."""
    announced = incident.state == "accepted" and incident.note is not None
    return announced and incident.alarms - counted < INCIDENT_ROWS


def _is_recurrence(incident: Incident, found: list[Deviation]) -> bool:
    """Whether only its echoes have kept it open, and this is the next fault."""
    clear = (each for each in found if each.size >= CLEAR or each.symptom is Symptom.PAST_LIMIT)
    return incident.calm >= INCIDENT_ROWS and any(not is_echo(incident, each) for each in clear)


def _is_news(incident: Incident, deviation: Deviation, time: float) -> bool:
    """Whether an incident that people know of has got worse, or has met another fault."""
    if incident.state not in ("firing", "acknowledged") or not incident.extents:
        return False
    extent, severity = extent_of(incident, deviation), severity_of(deviation, incident)
    reported = extent.reported if extent else 0.0
    settled = incident.state == "acknowledged" or _is_past_onset(incident, time)
    graver = SEVERITIES.index(severity) > SEVERITIES.index(incident.severity)
    if deviation.symptom is Symptom.PAST_LIMIT:
        # A gross fault that goes on to break its limit is no news, unless it was called normal.
        known = extent is not None and (extent.past_limit or incident.state == "firing")
        return graver or (settled and not known)
    if graver:
        # Noise around the edge of a grade is no news.
        by_size = deviation.size >= CLEAR and not _is_past_onset(incident, time)
        by_size |= severity == "critical"
        return not by_size or deviation.size >= _GRAVER * reported
    if severity == "info" or not settled:
        return False
    if extent is None:
        return bool(deviation.side) or all(e.column != deviation.column for e in incident.extents)
    return 0 < _MUCH_WORSE * reported <= deviation.size and deviation.amount > 2 * extent.least


def _is_past_onset(incident: Incident, time: float) -> bool:
    return time - (incident.escalated or incident.start) > _ONSET_STEPS * incident.step


def _take_in(
    incident: Incident, found: list[Deviation], news: list[Deviation], time: float
) -> None:
    """Widen the extents. Whatever is sent, or is yet to be, sets the severity."""
    telling = bool(news) or not incident.extents or incident.state in ("pending", "muted")
    onset = incident.state == "firing" and not _is_past_onset(incident, time)
    for deviation in found:
        extent, severity = widen(incident, deviation, time), severity_of(deviation, incident)
        graver = SEVERITIES.index(severity) > SEVERITIES.index(incident.severity)
        if telling or (onset and not graver) or not extent.reported:
            extent.reported = extent.size
        if telling and graver:
            incident.severity = severity


def _is_peak(incident: Incident, leading: Deviation) -> bool:
    """Whether a row gives a better reason: the column that it names has gone further."""
    if not incident.reason:
        return True
    extent = extent_of(incident, leading)
    if extent is None or incident.columns[:1] != [leading.column]:
        return False
    return leading.side * (leading.observed - extent.farthest) > 0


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
