"""What a scored batch leaves behind: readings with their scores, and incidents."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from itertools import chain

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.calibration import INCIDENT_ROWS
from tocsin.detectors.base import Change
from tocsin.model.scoring import Scored
from tocsin.runtime import Alarms, IncidentState, IncidentTracker
from tocsin.runtime import Incident as Run
from tocsin.tables.parsing import Span
from tocsin.tables.schema import Number, Schema
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Machine, Reading

_QUIET = Span(INCIDENT_ROWS - 1)
# A change is over at once, but must stay open for long enough to reach a person.
_CHANGE_SECONDS = 3_600
_HIGHEST_SCORE = 1e300  # JSON has no infinity.


def record(
    work: Round, scored: Scored, places: Mapping[int, Ints], arrivals: Mapping[int, list[Reading]]
) -> None:
    """`places` has the positions of each machine's `arrivals` in the batch."""
    names, figures = _figures(scored)
    bands = np.ascontiguousarray(figures[:, 1:], "<f8")
    scores = [None if math.isnan(score) else score for score in scored.scores.tolist()]
    for machine_id, rows in places.items():
        machine, readings = work.machines[machine_id], arrivals[machine_id]
        # The others are history, or were scored by the model before this one.
        new = [at for at, reading in enumerate(readings) if reading.number > machine.tracked]
        for reading, at in zip(readings, rows.tolist(), strict=True):
            if reading.score is None:
                alarm = reading.number > machine.tracked and bool(scored.alarms[at])
                band = None if scored.band is None else bands[at].tobytes()
                work.readings.append(Reading(*reading[:4], scores[at], alarm, band))
        machine.score = scores[rows[-1]]
        machine.band = dict(zip(names, _without_nan(figures[rows[-1]].T), strict=True))
        if new:
            _track(work, machine, scored, rows[new], np.array([readings[at].time for at in new]))
    _note_changes(work, scored, places, arrivals)
    for machine_id in places:
        work.machines[machine_id].tracked = work.machines[machine_id].rows


def _figures(scored: Scored) -> tuple[list[str], Floats]:
    """The columns of numbers, and by row and column their observed, expected, low and high."""
    schema, values = scored.batch.schema, scored.batch.values
    numeric = [
        at for at, own in enumerate(schema.owners) if isinstance(schema.columns[own], Number)
    ]
    band = scored.band or np.full((3, *values.shape), np.nan)
    names = [schema.columns[schema.owners[at]].name for at in numeric]
    return names, np.stack([values, *band], axis=1)[:, :, numeric]


def _without_nan(figures: Floats) -> list[list[float | None]]:
    return [[value if math.isfinite(value) else None for value in row] for row in figures.tolist()]


def _track(work: Round, machine: Machine, scored: Scored, rows: Ints, times: Floats) -> None:
    alarmed = scored.alarms[rows]
    if machine.run is None and not alarmed.any():
        return
    before = IncidentState(machine.rows - len(rows), Run(**machine.run) if machine.run else None)
    alarms = Alarms(
        times, alarmed, scored.scores[rows], scored.p_values[rows],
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


def _note_changes(
    work: Round, scored: Scored, places: Mapping[int, Ints], arrivals: Mapping[int, list[Reading]]
) -> None:
    """Each row at which a stream took a new normal is an incident."""
    changes: dict[int, list[Change]] = {}
    for change in sorted(scored.changes):
        changes.setdefault(change.row, []).append(change)
    pairs = (zip(places[own].tolist(), arrivals[own], strict=True) for own in places)
    readings = dict(chain.from_iterable(pairs)) if changes else {}
    for row, own in changes.items():
        reading = readings[row]
        if reading.number > (machine := work.machines[reading.machine]).tracked:
            _open_change(work, machine, reading, own, scored.batch.schema)
    for incident in [own for own in work.open_incidents.values() if own.kind == "change"]:
        if incident.machine_id is not None and incident.machine_id in places:
            step = work.machines[incident.machine_id].step or 0
            shown = max(_CHANGE_SECONDS, INCIDENT_ROWS * step)
            if arrivals[incident.machine_id][-1].time > incident.start + shown:
                work.resolve(incident)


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
