"""Carry a series' state from one partition to the next, without scoring them in turn.

A score depends on a bounded number of earlier rows. So each partition's last rows are found in
parallel, and only the cheap step of adding them to the state runs in order.
"""

from collections.abc import Iterable
from typing import NamedTuple

from tocsin._types import Floats
from tocsin.model.scoring import Batch, Fitted, State, Track
from tocsin.tables.parsing import Clock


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
                last = values[-max(1, model.scorers[key].history) :].copy()
                endings.append(Ending(key, last, clock or Clock.unknown(len(rows))))
    return endings


def state_after(model: Fitted, state: State, endings: list[Ending]) -> State:
    """As if every row behind `endings` had been scored."""
    tracks = dict(state)
    for key, values, clock in endings:
        tracks[key] = model.scorers[key].skip(values, clock, tracks.get(key, Track()))
    return tracks


def needed_by(state: State, endings: list[Ending]) -> State:
    """Only the machines that go on, so that a table split by machine hands over nothing."""
    return {own.machine: state[own.machine] for own in endings if own.machine in state}
