"""A machine's stored readings as arrays, and as the lanes of a chart."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Bools, Floats
from tocsin.report.charts import Lane, Scores, spans_of
from tocsin.tables.parsing import parse_numbers
from tocsin.watch.store import Feed, Incident, Machine, Store


@dataclass(frozen=True)
class MachineReadings:
    """`values` has each column of numbers. `bands` has its expected values, lows and highs."""

    machine: Machine
    times: Floats
    values: dict[str, Floats]
    bands: dict[str, Floats]
    scores: Floats
    alarms: Bools

    @classmethod
    def read(cls, store: Store, feed: Feed, machine: Machine, start: float, end: float) -> Self:
        readings = store.readings(machine.id, start, end)
        cells = pd.DataFrame([json.loads(reading.cells) for reading in readings], dtype=object)
        named = {name: cells[at] for at, name in enumerate(feed.columns) if at in cells}
        others = (name for name in named if name != feed.clock and name not in machine.labels)
        wanted = [name for name in machine.band if name in named] or others
        numbers = {name: parse_numbers(named[name])[0] for name in wanted}
        bands = np.full((len(readings), 3, len(machine.band)), np.nan)
        for band, reading in zip(bands, readings, strict=True):
            if reading.band and len(reading.band) == band.nbytes:
                band[:] = np.frombuffer(reading.band, "<f8").reshape(band.shape)
        return cls(
            machine,
            np.array([reading.time for reading in readings]),
            {name: values for name, values in numbers.items() if np.isfinite(values).any()},
            dict(zip(machine.band, bands.T, strict=True)),
            np.array([reading.score for reading in readings], dtype=float),
            np.array([reading.alarm for reading in readings], dtype=bool),
        )

    def departures(self, column: str) -> Floats:
        """From the expected value, where 1 and -1 are the edges of the band. NaN with no band."""
        expected, low, high = self.bands.get(column, np.full((3, len(self.times)), np.nan))
        error = self.values[column] - expected
        with np.errstate(divide="ignore", invalid="ignore"):
            return error / np.where(error > 0, high - expected, expected - low)

    def columns(self, blamed: Iterable[str]) -> list[str]:
        """The `blamed` first, then those that were most often outside their band."""
        outside = {name: (np.abs(self.departures(name)) > 1).sum() for name in self.values}
        rest = sorted(outside, key=lambda name: -outside[name])
        return [name for name in dict.fromkeys([*blamed, *rest]) if name in self.values]

    def lane(self, column: str, title: str, incidents: Iterable[Incident] = ()) -> Lane:
        blamed = [self.span(incident) for incident in incidents if column in incident.columns]
        marked = np.abs(self.departures(column)) > 1
        for start, end in blamed:
            marked |= (start <= self.times) & (self.times <= end)
        band = self.bands[column][1:] if column in self.bands else None
        alarms = self.alarms & marked
        return Lane(title, self.times, self.values[column], band, alarms, blamed=blamed)

    def score_lane(self) -> Scores | None:
        if not np.isfinite(self.scores).any():
            return None
        rows = self.times, self.scores, self.alarms
        return Scores(*rows, self.machine.threshold, threshold_name="latest threshold")

    def changed(self, incidents: Iterable[Incident]) -> Floats:
        """An incident goes on past its last alarm only while its rows are changed."""
        flags = np.zeros(len(self.times), dtype=bool)
        for incident in (each for each in incidents if each.kind in ("anomaly", "change")):
            within = (incident.start <= self.times) & (self.times <= incident.last)
            last_alarm = self.times[within & self.alarms].max(initial=-np.inf)
            flags |= within & np.isfinite(self.scores) & (self.times > last_alarm)
        return spans_of(self.times, flags)

    def span(self, incident: Incident) -> tuple[float, float]:
        """Half a step wider on each side, so that an incident of one row can be seen."""
        half = (self.machine.step or 0) / 2
        return incident.start - half, incident.last + half
