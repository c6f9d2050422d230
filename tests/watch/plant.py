"""A folder with a watch file and a feed, whose faults no detector could miss."""

import json
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from tocsin.watch.runner import Watcher
from tocsin.watch.store import Store

START = pd.Timestamp("2025-03-01")
# The noise is bounded, so this detector alarms on the faults and on nothing else.
EXACT = 'detector = "hotelling"\ncalibration = "chi2"\nfalse_alarm_rate = 1e-9\n'
FILE = 'source = { file = "readings.csv" }\n'
PUMPS = f'{FILE}history = "2h"\nby = "pump"\n{EXACT}'


def minute(number):
    return (START + pd.Timedelta(minutes=number)).isoformat()


def readings(first, stop, pumps=("north", "south"), faults=()):
    """A row a minute for each pump. A fault is (pump, its first minute, the minute after it)."""
    tables = []
    for pump in pumps:
        noise = np.random.default_rng(list(pump.encode())).uniform(-1, 1, (stop, 2)).round(3)
        table = pd.DataFrame(noise + np.array([50, 20]), columns=["flow", "temp"]).round(3)
        for _, begin, end in (fault for fault in faults if fault[0] == pump):
            table.loc[begin : end - 1, "temp"] += 40
        times = pd.date_range(START, periods=stop, freq="min")
        tables.append(table.assign(time=times, pump=pump)[first:])
    return pd.concat(tables).sort_values("time", kind="stable")[["time", "pump", "flow", "temp"]]


class Plant:
    def __init__(self, folder, hook):
        self.folder, self.hook, self.log = Path(folder), hook, []
        self.file, self.feed = self.folder / "watch.toml", self.folder / "readings.csv"
        self.folder.mkdir(exist_ok=True)
        self.configure()

    def configure(self, monitor=PUMPS, top="", notify=None):
        notify = notify or f"webhook = {json.dumps(self.hook.url)}"
        text = f'{top}\n[[monitor]]\nname = "pumps"\n{textwrap.dedent(monitor)}'
        self.file.write_text(f"{text}\n[[notify]]\n{notify}\n", encoding="utf-8")

    def append(self, rows):
        header, times = not self.feed.exists(), "%Y-%m-%d %H:%M:%S"
        rows.to_csv(self.feed, mode="a", header=header, index=False, date_format=times)

    def once(self, rows=None):
        if rows is not None:
            self.append(rows)
        return Watcher(self.file, self.log.append).once()

    def store(self):
        return Store(self.folder / "state")

    def incidents(self, *keys):
        with self.store() as store:
            found = [incident.to_dict() for incident in store.incidents()[::-1]]
        return [tuple(own[key] for key in keys) for own in found] if keys else found

    def machines(self):
        with self.store() as store:
            return {machine.name: machine for machine in store.machines("pumps")}

    def stored(self):
        """Every reading, with its score and band."""
        with self.store() as store:
            return {name: store.readings(own.id) for name, own in self.machines().items()}


def watch_for_ever(file):
    """For a process that is to be killed."""
    while True:
        Watcher(file, lambda _line: None).once()
