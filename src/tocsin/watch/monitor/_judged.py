"""What a scored batch leaves behind: readings with their scores, and rows for the incidents."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tocsin._feedback import notice
from tocsin._types import Bools, Floats, Ints
from tocsin.model.scoring import Scored
from tocsin.tables.schema import Number
from tocsin.watch.incidents import ColumnLimits, Evidence
from tocsin.watch.monitor._cells import table_of
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Feed, Reading


def keep_scores(
    work: Round, scored: Scored, places: Mapping[int, Ints], arrivals: Mapping[int, list[Reading]]
) -> None:
    """`places` has the positions of each machine's `arrivals` in the batch."""
    names, figures = _figures(scored)
    bands = np.ascontiguousarray(figures[:, 1:], "<f8")
    scores = [None if math.isnan(score) else score for score in scored.scores.tolist()]
    alarms, has_band = scored.alarms.tolist(), scored.band is not None
    times, uncounted, judged = [0.0] * len(scores), [False] * len(scores), {}
    for id, rows in places.items():
        machine, new = work.machines[id], []
        for reading, at in zip(arrivals[id], rows.tolist(), strict=True):
            times[at], uncounted[at] = reading.time, reading.number > machine.counted
            # The others are history, or were scored by the model before this one.
            if is_new := reading.number > machine.tracked:
                new.append(at)
            if reading.score is None:
                band = bands[at].tobytes() if has_band else None
                alarm = is_new and alarms[at]
                work.writes.readings.append(Reading(*reading[:4], scores[at], alarm, band))
        machine.tracked = machine.counted = machine.rows
        if new:
            machine.watched_from = machine.watched_from or times[new[0]]
            judged[id] = rows if len(new) == len(rows) else np.array(new)
    lasts = [rows[-1] for rows in places.values()]
    latest = figures[lasts].transpose(0, 2, 1)
    shown = np.where(np.isfinite(latest), latest, np.array(None)).tolist()
    for id, at, band, changed in zip(places, lasts, shown, scored.carried[lasts], strict=True):
        machine = work.machines[id]
        machine.score, machine.band = scores[at], dict(zip(names, band, strict=True))
        if scores[at] is not None:
            machine.status = "alarm" if alarms[at] else "changed" if changed else "ok"
            machine.judged_at = work.now
    for change in scored.new_normals if scored.changes else ():
        named = replace(change, machine=work.machines[int(change.machine or 0)].name or None)
        notice(f"Taken as the new normal at {named}.", f"new normal of {change.machine}")
    _count(work.feed, scored, np.array(uncounted))
    work.ledger.observe(Evidence.of_scored(scored, np.array(times), judged), work.machines)


def keep_unscored(work: Round, held: Mapping[int, list[Reading]], keys: list[str]) -> None:
    """Limits hold for rows that no model judges. The columns of `keys` are no readings."""
    new = {}
    for id, readings in held.items():
        machine = work.machines[id]
        if rows := [reading for reading in readings if reading.number > machine.tracked]:
            new[id], machine.tracked = rows, rows[-1].number
    if new:
        work.ledger.observe(unscored_evidence(work.feed, new, keys), work.machines)


def past_limits(work: Round, held: Mapping[int, list[Reading]], limits: ColumnLimits) -> set[int]:
    """The machines of which a reading is outside the limits."""
    if not (held and limits):
        return set()
    rows = unscored_evidence(work.feed, held, [])
    outside = rows.departing(rows.bounds(limits))
    return {id for id, places in rows.places.items() if outside[places].any()}


def unscored_evidence(feed: Feed, held: Mapping[int, list[Reading]], keys: list[str]) -> Evidence:
    readings = [reading for rows in held.values() for reading in rows]
    ends = np.cumsum([len(rows) for rows in held.values()])
    places = dict(zip(held, np.split(np.arange(len(readings)), ends[:-1]), strict=True))
    table = table_of((reading.cells for reading in readings), feed.columns).drop(columns=keys)
    return Evidence.of_table(table, np.array([reading.time for reading in readings]), places)


def _count(feed: Feed, scored: Scored, rows: Bools) -> None:
    counts, unscored = feed.reading_counts, rows & np.isnan(scored.scores)
    planned = 0 if scored.batch.excluded is None else int((unscored & scored.batch.excluded).sum())
    counts.count_scored(int(rows.sum() - unscored.sum()))
    counts.give_up("in planned work", planned)
    counts.give_up("no readings", int(unscored.sum()) - planned)


def _figures(scored: Scored) -> tuple[list[str], Floats]:
    """The columns of numbers, and by row and column their observed, expected, low and high."""
    schema, values = scored.batch.schema, scored.batch.values
    numeric = [
        at for at, owner in enumerate(schema.owners) if isinstance(schema.columns[owner], Number)
    ]
    band = scored.band or np.full((3, *values.shape), np.nan)
    names = [schema.columns[schema.owners[at]].name for at in numeric]
    return names, np.stack([values, *band], axis=1)[:, :, numeric]
