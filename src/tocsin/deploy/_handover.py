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
from tocsin.model._preparing import machine_rows
from tocsin.model._scorer import Track
from tocsin.tables._clock import read_clock


class Ending(NamedTuple):
    """One machine's last rows, their times, and the latest time among the rows before those."""

    values: Floats
    clock: Floats
    latest_before: float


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
        name: _trimmed(Ending(values[rows], times[rows], -np.inf), model._scorers[name].history)
        for name, rows in machine_rows(frame, schema.with_role("machine")).items()
        if name in model._scorers and len(rows)
    }


def joined(model: Model, earlier: Endings, later: Endings) -> Endings:
    both = earlier | later
    for name in earlier.keys() & later.keys():
        first, second, history = earlier[name], later[name], model._scorers[name].history
        whole = Ending(
            np.concatenate([first.values, second.values]),
            np.concatenate([first.clock, second.clock]),
            max(first.latest_before, second.latest_before),
        )
        # If `second` was trimmed it is full, and so nothing of `first` is kept but its time.
        both[name] = _trimmed(whole, history)
    return both


def shared_with(earlier: Endings, later: Endings) -> Endings:
    """Only the machines that go on, so that a table split by machine hands over nothing."""
    return {name: earlier[name] for name in later if name in earlier}


def stream_after(model: Model, endings: Endings) -> Stream:
    """The stream as it would be had it scored every row before."""
    tracks = {}
    for name, ending in endings.items():
        start = Track(latest=ending.latest_before)
        scorer = model._scorers[name]
        _, tracks[name], _ = scorer.judge(ending.values, ending.clock, start, explain=False)
    return Stream(model, tracks)


def _trimmed(ending: Ending, history: int) -> Ending:
    cut = max(0, len(ending.values) - max(1, history))
    latest = float(np.fmax.reduce(ending.clock[:cut], initial=ending.latest_before))
    return Ending(ending.values[cut:].copy(), ending.clock[cut:].copy(), latest)
