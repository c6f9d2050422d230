"""From judged rows to incidents."""

from dataclasses import asdict

from tocsin.calibration import INCIDENT_ROWS
from tocsin.detectors.base import Change
from tocsin.model.scoring import Scored
from tocsin.runtime import Alarms, IncidentState, IncidentTracker
from tocsin.runtime import Incident as Run
from tocsin.tables.parsing import Span
from tocsin.tables.schema import Schema
from tocsin.watch.monitor._judged import Judged
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Machine, Reading

_QUIET = Span(INCIDENT_ROWS - 1)
# A change is over at once, but must stay open for long enough to reach a person.
_CHANGE_SECONDS = 3_600
_HIGHEST_SCORE = 1e300  # JSON has no infinity.


def record(work: Round, judged: list[Judged]) -> None:
    for each in judged:
        _track(work, each)
        _note_changes(work, each)
    latest = {each.machine.id: each for each in judged}
    for incident in [own for own in work.open_incidents.values() if own.kind == "change"]:
        if each_of := latest.get(incident.machine_id or -1):
            shown = max(_CHANGE_SECONDS, INCIDENT_ROWS * (each_of.machine.step or 0))
            if each_of.readings[-1].time > incident.start + shown:
                work.resolve(incident)


def _track(work: Round, judged: Judged) -> None:
    machine, scored, rows, _ = judged
    alarmed = scored.alarms[rows]
    if machine.run is None and not alarmed.any():
        return
    before = IncidentState(machine.rows - len(rows), Run(**machine.run) if machine.run else None)
    alarms = Alarms(
        judged.times, alarmed, scored.scores[rows], scored.p_values[rows],
        lambda at: scored.reasons.get(int(rows[at]), "The readings are unusual."),
    )  # fmt: skip
    # With no clock, a wait between two rounds is no outage.
    tracker = IncidentTracker(_QUIET, machine.step if work.feed.clock else None)
    runs, after = tracker.advance(f"{machine.monitor}/{machine.key}", before, alarms)
    machine.run = asdict(after.open) if after.open else None
    for run in runs:
        id = work.id_of("anomaly", machine, run.id)
        if run.first_row >= before.rows:
            work.open(id, "anomaly", machine, run.start, run.reason)
        if (incident := work.open_incidents.get(id)) is None:
            continue  # A person has called it normal, and its alarms have not ended yet.
        incident.last, incident.alarms = max(run.end, incident.last), run.alarms
        incident.reason, incident.score = run.reason, min(run.score, _HIGHEST_SCORE)
        if run.peak_row >= before.rows:
            incident.columns = _blamed(scored, int(rows[run.peak_row - before.rows]))
        work.incidents[id] = incident
        if run.resolved:
            work.resolve(incident)


def _note_changes(work: Round, judged: Judged) -> None:
    """Each row at which a stream took a new normal is an incident."""
    machine, scored, rows, readings = judged
    for row, reading in zip(rows.tolist(), readings, strict=True) if scored.changes else ():
        if changes := sorted(change for change in scored.changes if change.row == row):
            _open_change(work, machine, reading, changes, scored.batch.schema)


def _open_change(
    work: Round, machine: Machine, reading: Reading, changes: list[Change], schema: Schema
) -> None:
    levels = (
        f"{schema.features[own.feature]} from {own.old:.4g} to {own.new:.4g}" for own in changes
    )
    reason = f"Taken as the new normal: {'; '.join(levels)}."
    id = work.id_of("change", machine, reading.number)
    incident = work.open(id, "change", machine, reading.time, reason)
    incident.columns = [schema.columns[schema.owners[own.feature]].name for own in changes]


def _blamed(scored: Scored, row: int) -> list[str]:
    schema = scored.batch.schema
    owners = (schema.owners[cause.feature] for cause in scored.causes.get(row, ()))
    return list(dict.fromkeys(schema.columns[owner].name for owner in owners))
