"""The one order of suspects: by how far, how early and how alone each moved."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
from scipy.sparse import dok_array
from scipy.sparse.csgraph import connected_components

from tocsin._types import Floats

# Beyond this many spreads, a departure is no more telling for being larger.
_LARGEST = 1e4
# What is left of its blame if it came long after the first.
_LATE = 0.6
# The power of its share in all the machines' departures in that column.
_ALONE = 0.25
# How much of its blame passes to a dependency that moved in the same column, or in another.
_SAME_COLUMN, _OTHER_COLUMN = 0.8, 0.55
# A dependency that moved less than this many spreads, and less than its caller, takes less.
_CONVINCING = 10.0
# The weight of a machine's second column beside its first, and so on.
_FURTHER = 0.15


@dataclass(frozen=True)
class Departure:
    """A column of a machine that left its normal range: by `size` spreads, at the time `since`."""

    machine: str
    column: str
    size: float
    since: float


@dataclass(frozen=True)
class Ranked:
    """The departure at `index`, with the dependency that may explain it, if one moved too."""

    index: int
    score: float
    explained_by: str | None


def rank(
    departures: Sequence[Departure],
    depends: Mapping[str, Iterable[str]] | None = None,
    step: float = 0.0,
) -> list[Ranked]:
    """Likeliest first. `depends` maps a machine to those it calls; `step` is the time of a row."""
    if not departures:
        return []
    sizes = np.abs(np.nan_to_num([one.size for one in departures])).clip(1e-3, _LARGEST)
    columns = pd.factorize(np.array([one.column for one in departures], dtype=object))[0]
    machines = defaultdict(list)
    for index, one in enumerate(departures):
        machines[one.machine].append(index)

    far = np.log1p(sizes)
    alone = (far**2 / np.bincount(columns, far**2)[columns]) ** _ALONE
    blame = far * alone * _earliness(np.array([one.since for one in departures], float), far, step)

    explained_by = {}
    for machine, called in _callers_first(machines, depends or {}):
        others = np.array([index for name in called for index in machines[name]])
        for index in machines[machine] if called else ():
            enough = (sizes[others] / min(sizes[index], _CONVINCING)).clip(max=1) ** 2
            same = columns[others] == columns[index]
            shares = enough * np.where(same, _SAME_COLUMN, _OTHER_COLUMN)
            best = np.lexsort((sizes[others], shares))[-1]
            blame[others[best]] += shares[best] * blame[index]
            blame[index] *= 1 - shares[best]
            if enough[best] > 0.5:
                explained_by[index] = departures[others[best]].machine

    for indices in machines.values():
        parts = np.sort(blame[indices])[::-1]
        blame[indices] *= parts @ _FURTHER ** np.arange(len(parts)) / parts[0]
    return [
        Ranked(index, float(blame[index]), explained_by.get(index))
        for index in np.argsort(-blame, kind="stable").tolist()
    ]


def _earliness(since: Floats, far: Floats, step: float) -> Floats:
    """1 for those within a step of the first. A slight departure does not count as the first."""
    delays = (since - since[far >= far.max() / 2].min() - step).clip(0)
    closeness = np.divide(step, step + delays, out=np.ones(len(since)), where=delays > 0)
    return _LATE + (1 - _LATE) * closeness


def _callers_first(
    moved: Collection[str], depends: Mapping[str, Iterable[str]]
) -> list[tuple[str, list[str]]]:
    """Each machine that moved, with those of them that it calls and that do not call it back."""
    if not depends:
        return []
    numbers = {name: number for number, name in enumerate(moved)}
    calls = {name: [one for one in depends.get(name, ()) if one in numbers] for name in numbers}
    graph = dok_array((len(numbers), len(numbers)), dtype=bool)
    for name, called in calls.items():
        for other in called:
            graph[numbers[name], numbers[other]] = True
    circle = dict(zip(numbers, connected_components(graph, connection="strong")[1], strict=True))
    for name, called in calls.items():
        called[:] = [other for other in called if circle[other] != circle[name]]
    return [(name, calls[name]) for name in TopologicalSorter(calls).static_order()][::-1]
