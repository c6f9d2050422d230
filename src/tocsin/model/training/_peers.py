"""A group of machines as one series, from which a model for any of its members is learned."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from tocsin._feedback import listing, notice
from tocsin._types import Floats, Ints
from tocsin.model.scoring import Batch

Key = TypeVar("Key")

# The series passes to another member this often, so that it shows how far members differ.
_TURNS, _SHORTEST_TURN = 24, 8
_FEWEST_PEERS = 3
# A member is unlike its peers if it lies this many spreads from them, and they agree.
_UNLIKE_SPREADS = 6.0
# Fewer peers than this agree only if they differ by little more than their noise.
_MANY_PEERS = 8
_MAD_TO_SPREAD = 1.4826


class Peers(NamedTuple, Generic[Key]):
    """The `rows` of a group's series, and the members that are `unlike` the others."""

    rows: Ints
    unlike: list[Key]


def compare_peers(values: Floats, times: Floats, members: Mapping[Key, Ints]) -> Peers[Key]:
    """The series follows one member after another.

    Their average would be smoother than any of them, and every member would alarm against it.
    """
    ordered = {key: rows[np.argsort(times[rows], kind="stable")] for key, rows in members.items()}
    ordered = {key: rows[~np.isnan(times[rows])] for key, rows in ordered.items()}
    if not (ordered := {key: rows for key, rows in ordered.items() if len(rows)}):
        return Peers(np.empty(0, np.int64), [])
    waits = np.concatenate([np.diff(times[rows]) for rows in ordered.values()])
    step = float(np.median(waits[waits > 0])) if (waits > 0).any() else 1.0
    unlike = _unlike(values, np.round((times - np.nanmin(times)) / step), ordered)
    usual = [rows for key, rows in ordered.items() if key not in unlike]
    return Peers(_in_turns(times, usual or list(ordered.values()), step), unlike)


def machines_and_groups(batch: Batch, *, in_time: bool) -> dict[str, Ints]:
    """The rows to fit, by key. One that is short, or unlike its peers, is left to its group."""
    machines, members = dict(batch.machines), defaultdict[str, dict[str, Ints]](dict)
    for key, group in batch.groups.items():
        members[group][key] = machines[key]
    times = np.empty(len(batch)) if batch.clock is None else batch.clock.times
    for rows in machines.values() if batch.clock is None else ():
        times[rows] = np.arange(len(rows))
    for group, peers in members.items():
        rows, unlike = compare_peers(batch.values, times, peers)
        if unlike:
            names = listing(batch.machine_at(peers[key][0]) for key in unlike)
            notice(f"Unlike the rest of its group, and so judged by the group's model: {names}.")
        for key in peers:
            if key in unlike or 2 * len(peers[key]) < len(rows):
                del machines[key]
        usual = [peers[key] for key in peers if key not in unlike]
        machines[group] = rows if in_time or not usual else np.sort(np.concatenate(usual))
    return machines


def _in_turns(times: Floats, members: list[Ints], step: float) -> Ints:
    clocks = [times[rows] for rows in members]
    covered = len(np.unique(np.round(np.concatenate(clocks) / step)))
    turn, after, pieces = max(_SHORTEST_TURN, covered // _TURNS), -np.inf, list[Ints]()
    rng, waiting = np.random.default_rng(0), list(range(len(members)))
    while waiting := [at for at in waiting if clocks[at][-1] > after]:
        firsts = {at: int(clocks[at].searchsorted(after, "right")) for at in waiting}
        soonest = min(clocks[at][firsts[at]] for at in waiting)
        ready = [at for at in waiting if clocks[at][firsts[at]] < soonest + step / 2]
        chosen = ready[rng.integers(len(ready))]
        # Turns of one length would look like a cycle.
        rows = members[chosen][firsts[chosen] :][: rng.integers(turn // 2, turn * 3 // 2 + 1)]
        gaps = np.flatnonzero(np.diff(times[rows]) > _SHORTEST_TURN * step)
        pieces.append(rows[: gaps[0] + 1] if len(gaps) else rows)
        after = times[pieces[-1][-1]] + step / 2
    return np.concatenate(pieces)


def _unlike(values: Floats, steps: Floats, members: dict[Key, Ints]) -> list[Key]:
    """Each member is compared with the median of those that were there at the same time."""
    rows = np.concatenate(list(members.values()))
    owners = np.repeat(np.arange(len(members)), [len(each) for each in members.values()])
    table = pd.DataFrame(values[rows])
    together = table.groupby(steps[rows])
    departures = (table - together.transform("median")).where(
        together.transform("count") >= _FEWEST_PEERS
    )
    offsets = departures.groupby(owners).median().abs()
    moves = table.groupby(owners).diff().abs().groupby(owners).median().median()
    noise, between = _MAD_TO_SPREAD * moves / np.sqrt(2), _MAD_TO_SPREAD * offsets.median()
    agree = (noise > 0) & ((offsets.count() >= _MANY_PEERS) | (between <= 2 * noise))
    far = (offsets > _UNLIKE_SPREADS * np.maximum(noise, between)) & agree
    return [key for key, is_far in zip(members, far.any(axis=1), strict=True) if is_far]
