"""What else moved when an incident began, whether or not it alarmed."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from tocsin._types import Floats
from tocsin.watch.console._readings import MachineReadings
from tocsin.watch.store import Incident, Machine, Store

_MOST_SEARCHED = 50
_MOST_MOVERS = 5
_STEPS = 10
_EARLIER_WINDOWS = 10
_FEWEST_ROWS = 3
# In half widths of the band, which are about four spreads each.
_LEAST_SHIFT = 0.5


class Mover(NamedTuple):
    machine: Machine
    column: str
    shift: float
    before: float
    after: float


def movers(store: Store, incident: Incident) -> tuple[list[Mover], int]:
    """The columns that are no suspects and shifted most, and how many machines were searched."""
    suspected = {(suspect.machine_id, suspect.column) for suspect in incident.suspects}
    feeds, found, searched = store.feeds(), [], _candidates(store, incident)
    for machine in searched:
        reach = _STEPS * max(machine.step or 0, incident.step, 1e-3)
        stretch = incident.start - _EARLIER_WINDOWS * reach, incident.start + reach
        recording = MachineReadings.read(store, feeds[machine.monitor], machine, *stretch)
        windows = (recording.times - incident.start) // reach
        for column in recording.values:
            if (machine.id, column) not in suspected and (
                mover := _move(recording, column, windows)
            ):
                found.append(mover)
    return sorted(found, key=lambda mover: -mover.shift)[:_MOST_MOVERS], len(searched)


def _move(recording: MachineReadings, column: str, windows: Floats) -> Mover | None:
    """Window 0 begins with the incident. Medians are compared, so that one odd row is no move."""
    departures = recording.departures(column).clip(-1e6, 1e6)  # A band may have no width.
    known = ~np.isnan(departures)
    before, after = (known & (windows == window) for window in (-1, 0))
    if min(before.sum(), after.sum()) < _FEWEST_ROWS:
        return None
    was, now = np.median(departures[before]), np.median(departures[after])
    if (shift := min(abs(now - was), abs(now))) < _LEAST_SHIFT:
        return None
    # What is expected of a column can follow a faulty neighbour, so its readings must move too.
    values = recording.values[column]
    levels = [
        np.median(values[known & (windows == at)]) for at in np.unique(windows[known]) if at <= 0
    ]
    *earlier, latest = np.abs(np.diff(levels))
    if latest <= 2 * max(earlier, default=0):
        return None
    return Mover(recording.machine, column, float(shift), *map(float, levels[-2:]))


def _candidates(store: Store, incident: Incident) -> list[Machine]:
    """The first suspects, machines with an incident at that time, and then any others."""
    reach = _STEPS * incident.step
    ids = [suspect.machine_id for suspect in incident.suspects[:_MOST_MOVERS]]
    ids += store.machines_in_trouble(
        incident.start - reach, incident.start + reach, incident.id, _MOST_SEARCHED
    )
    for monitor in sorted(store.feeds(), key=lambda name: name != incident.monitor):
        ids += store.machine_ids(monitor, _MOST_SEARCHED)
    machines = filter(None, map(store.machine, dict.fromkeys(ids)))
    return list(islice((machine for machine in machines if machine.band), _MOST_SEARCHED))
