"""Carry a series' history from one partition to the next, without scoring them in turn.

A score depends on a bounded number of earlier rows. So each partition's last rows are found in
parallel, joined in order (which is cheap), and replayed before the partition that follows.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin._types import Floats
from tocsin.model import Model, Stream
from tocsin.model.scoring import Track
from tocsin.tables.parsing import read_clock
from tocsin.tables.schema import machine_rows


class Past(NamedTuple):
    """What counts of rows that are not kept: their latest time, and how many came after it."""

    rows: int = 0
    latest: float = -np.inf
    stalled: int = 0

    @classmethod
    def of(cls, clock: Floats) -> "Past":
        if np.isnan(clock).all():
            return cls(len(clock), -np.inf, len(clock))
        at = int(np.nanargmax(clock))
        return cls(len(clock), float(clock[at]), len(clock) - 1 - at)

    def then(self, later: "Past") -> "Past":
        if later.latest > self.latest:
            return later._replace(rows=self.rows + later.rows)
        return Past(self.rows + later.rows, self.latest, self.stalled + later.rows)


class Ending(NamedTuple):
    """One machine's last rows, their times, and what came before them."""

    values: Floats
    clock: Floats
    past: Past


Endings = dict[str, Ending]


def remembers(model: Model) -> bool:
    """Whether a row's result can depend on earlier rows, if only through being late."""
    return model._summary["kind"] == "series"


def endings_of(model: Model, table: pd.DataFrame) -> Endings:
    schema = model._schema
    with collect_notices(mute=True):  # Scoring the same rows raises them.
        frame, clock_name = schema.bind(table), schema.with_role("clock")
        values = schema.encode(frame)
        clock = read_clock(frame[clock_name]) if clock_name in frame else None
    times = np.full(len(frame), np.nan) if clock is None else clock
    return {
        name: _trimmed(Ending(values[rows], times[rows], Past()), model._scorers[name].history)
        for name, rows in machine_rows(frame, schema.with_role("machine")).items()
        if name in model._scorers and len(rows)
    }


def joined(model: Model, earlier: Endings, later: Endings) -> Endings:
    both = earlier | later
    for name in earlier.keys() & later.keys():
        first, second = earlier[name], later[name]
        if second.past.rows:  # It was trimmed, so it is a full history in itself.
            past = first.past.then(Past.of(first.clock)).then(second.past)
            both[name] = second._replace(past=past)
        else:
            values, clock = np.r_[first.values, second.values], np.r_[first.clock, second.clock]
            both[name] = _trimmed(Ending(values, clock, first.past), model._scorers[name].history)
    return both


def shared_with(earlier: Endings, later: Endings) -> Endings:
    """Only the machines that go on, so that a table split by machine hands over nothing."""
    return {name: earlier[name] for name in later if name in earlier}


def stream_after(model: Model, endings: Endings) -> Stream:
    """The stream as it would be had it scored every row before."""
    tracks = {}
    for name, ending in endings.items():
        start = Track(latest=ending.past.latest, stalled=ending.past.stalled)
        scorer = model._scorers[name]
        _, tracks[name], _ = scorer.judge(ending.values, ending.clock, start, explain=False)
    return Stream(model, tracks)


def _trimmed(ending: Ending, history: int) -> Ending:
    cut = max(0, len(ending.values) - max(1, history))
    past = ending.past.then(Past.of(ending.clock[:cut]))
    return Ending(ending.values[cut:].copy(), ending.clock[cut:].copy(), past)
