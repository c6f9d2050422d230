"""The one order of suspects: by how far, how early and how alone each moved."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# Beyond this many spreads, a departure is no more telling for being larger.
_LARGEST = 1e4
# What is left of a score if the departure came long after the first.
_LATE = 0.5
# What is left of it if one of the machine's dependencies explains it.
_EXPLAINED = 0.3


@dataclass(frozen=True)
class Departure:
    """A column of a machine that left its normal range: by `size` spreads, at the time `since`."""

    machine: str
    column: str
    size: float
    since: float


@dataclass(frozen=True)
class Ranked:
    """The departure at `index`, with the dependency that may explain it, if one moved too.

    `shared_with` counts the other machines that moved in the same column.
    """

    index: int
    score: float
    explained_by: str | None
    shared_with: int


def rank(
    departures: Sequence[Departure],
    depends: Mapping[str, Iterable[str]] | None = None,
    step: float = 0.0,
) -> list[Ranked]:
    """Likeliest first. `depends` maps a machine to those it calls; `step` is the time of a row."""
    far = [math.log1p(min(abs(one.size), _LARGEST)) for one in departures]
    first = min((one.since for one in departures), default=0.0)
    movers, strongest = defaultdict(set), defaultdict[str, float](float)
    for one, size in zip(departures, far, strict=True):
        movers[one.column].add(one.machine)
        strongest[one.machine] = max(strongest[one.machine], size)
    ranked = []
    for index, (one, size) in enumerate(zip(departures, far, strict=True)):
        delay = max(0.0, one.since - first - step)
        early = _LATE + (1 - _LATE) * (step / (step + delay) if delay else 1.0)
        called = [name for name in (depends or {}).get(one.machine, ()) if name != one.machine]
        cause = max(called, key=strongest.__getitem__, default=None)
        if cause is not None and strongest[cause] < size / 3:
            cause = None
        shared = len(movers[one.column]) - 1
        score = size * early * (1 if cause is None else _EXPLAINED) / (1 + shared) ** 0.25
        ranked.append(Ranked(index, score, cause, shared))
    return sorted(ranked, key=lambda one: -one.score)
