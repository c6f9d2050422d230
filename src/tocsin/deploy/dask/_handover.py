"""Carry a series' state from one partition to the next, without scoring them in turn.

A score depends on a bounded number of earlier rows. So each partition's last rows are found in
parallel, and only the cheap step of adding them to the state runs in order. An adapting stream
depends on all its rows, so it is replayed in order, and only different machines run side by side.
"""

from collections import ChainMap
from collections.abc import Iterable
from typing import NamedTuple

from tocsin._types import Floats
from tocsin.model.scoring import Batch, Fitted, State, Track
from tocsin.tables.parsing import Clock

# A row with a mistyped time is forgotten, and an earlier one then takes its place.
_SPARE_ROWS = 8


class Ending(NamedTuple):
    """One machine's last rows in a chunk, and the times of all its rows there."""

    machine: str
    values: Floats
    clock: Clock


def endings_of(model: Fitted, batches: Iterable[Batch]) -> list[Ending]:
    endings = []
    for batch in batches:
        for key, rows in batch.machines.items():
            if key in model.scorers and len(rows):
                values, clock = batch.part(rows)
                scorer = model.scorers[key]
                kept = len(rows) if scorer.detector.tags.adapts else scorer.history + _SPARE_ROWS
                last = values[-kept:].copy()
                endings.append(Ending(key, last, clock or Clock.unknown(len(rows))))
    return endings


def state_after(model: Fitted, state: State, endings: list[Ending]) -> State:
    """As if every row behind `endings` had been scored."""
    tracks = dict(state)
    for key, values, clock in endings:
        tracks[key] = model.scorers[key].skip(values, clock, tracks.get(key, Track()))
    return tracks


def share_of(endings: list[Ending], machines: frozenset[str]) -> list[Ending]:
    return [own for own in endings if own.machine in machines]


def needed_by(endings: list[Ending], *states: State) -> State:
    """Only the machines that go on, so that a table split by machine hands over nothing."""
    known = ChainMap(*map(dict, states))
    return {own.machine: known[own.machine] for own in endings if own.machine in known}
