"""What a scored batch leaves behind: readings with their scores, and rows for the incidents."""

import math
from collections.abc import Mapping

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.model.scoring import Scored
from tocsin.tables.parsing import match_columns
from tocsin.tables.schema import Number
from tocsin.watch.incidents import Evidence
from tocsin.watch.monitor._intake import table_of
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Reading


def keep_scores(
    work: Round, scored: Scored, places: Mapping[int, Ints], arrivals: Mapping[int, list[Reading]]
) -> None:
    """`places` has the positions of each machine's `arrivals` in the batch."""
    names, figures = _figures(scored)
    bands = np.ascontiguousarray(figures[:, 1:], "<f8")
    scores = [None if math.isnan(score) else score for score in scored.scores.tolist()]
    times, judged = np.empty(len(scores)), {}
    for machine_id, rows in places.items():
        machine, readings = work.machines[machine_id], arrivals[machine_id]
        # The others are history, or were scored by the model before this one.
        new = [at for at, reading in enumerate(readings) if reading.number > machine.tracked]
        for reading, at in zip(readings, rows.tolist(), strict=True):
            if reading.score is None:
                alarm = reading.number > machine.tracked and bool(scored.alarms[at])
                band = None if scored.band is None else bands[at].tobytes()
                work.writes.readings.append(Reading(*reading[:4], scores[at], alarm, band))
        machine.score, machine.judged_at = scores[rows[-1]], work.now
        machine.status = "alarm" if scored.alarms[rows[-1]] else "ok"
        machine.band = dict(zip(names, _without_nan(figures[rows[-1]].T), strict=True))
        machine.tracked = machine.rows
        if new:
            machine.watched_from = machine.watched_from or readings[new[0]].time
            judged[machine_id] = rows if len(new) == len(rows) else rows[new]
            times[rows] = [reading.time for reading in readings]
    work.ledger.observe(Evidence.of_scored(scored, times, judged), work.machines)


def keep_unscored(
    work: Round, held: Mapping[int, list[Reading]], skipped: list[str | None]
) -> None:
    """Limits hold for rows that no model judges. The `skipped` columns are no readings."""
    readings: list[Reading] = []
    places = {}
    for machine_id, rows in held.items():
        machine = work.machines[machine_id]
        if new := [reading for reading in rows if reading.number > machine.tracked]:
            places[machine_id] = np.arange(len(readings), len(readings) + len(new))
            machine.tracked = max(reading.number for reading in new)
            readings += new
    if readings:
        table, columns = table_of(readings, work.feed.columns), work.feed.columns
        table = table.drop(
            columns=[*filter(None, match_columns(columns, [*filter(None, skipped)]))]
        )
        times = np.array([reading.time for reading in readings])
        work.ledger.observe(Evidence.of_table(table, times, places), work.machines)


def _figures(scored: Scored) -> tuple[list[str], Floats]:
    """The columns of numbers, and by row and column their observed, expected, low and high."""
    schema, values = scored.batch.schema, scored.batch.values
    numeric = [
        at for at, owner in enumerate(schema.owners) if isinstance(schema.columns[owner], Number)
    ]
    band = scored.band or np.full((3, *values.shape), np.nan)
    names = [schema.columns[schema.owners[at]].name for at in numeric]
    return names, np.stack([values, *band], axis=1)[:, :, numeric]


def _without_nan(figures: Floats) -> list[list[float | None]]:
    return [[value if math.isfinite(value) else None for value in row] for row in figures.tolist()]
