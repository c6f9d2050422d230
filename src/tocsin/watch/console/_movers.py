"""What else moved when an incident began, whether or not it alarmed."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from tocsin.watch.console._readings import Recording
from tocsin.watch.store import Incident, Machine, Store

_MOST_SEARCHED = 50
_MOST_MOVERS = 5
_STEPS = 10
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
        reach, feed = _STEPS * max(machine.step or 0, incident.step), feeds[machine.monitor]
        recording = Recording.read(
            store, feed, machine, incident.start - reach, incident.start + reach
        )
        later = recording.times >= incident.start
        for column, values in recording.values.items():
            departures = recording.departures(column)
            before, after = (side & ~np.isnan(departures) for side in (~later, later))
            if (machine.id, column) in suspected or min(before.sum(), after.sum()) < _FEWEST_ROWS:
                continue
            # Medians, so that one odd row is no move. A band with no width gives infinities.
            was, now = (np.median(departures[rows].clip(-1e6, 1e6)) for rows in (before, after))
            if (shift := min(abs(now - was), abs(now))) >= _LEAST_SHIFT:
                levels = (float(np.median(values[rows])) for rows in (before, after))
                found.append(Mover(machine, column, float(shift), *levels))
    return sorted(found, key=lambda mover: -mover.shift)[:_MOST_MOVERS], len(searched)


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
