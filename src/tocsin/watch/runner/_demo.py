"""A live feed to try the watcher on: generated pumps in a line, along which faults spread."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from tocsin.datasets import make_plant

_PUMPS = ("intake", "booster", "north", "south")
_HISTORY_ROWS = 1_200
# A whole number of the plant's cycles, after which the feed starts over.
_LIVE_ROWS = 96 * 60
_FAULT_EVERY = 120
_FAULT_ROWS = 60
# Each part of a fault is a pump, a column, its shift, and its delay in rows. In the first, the
# intake loses pressure, and the pumps that it feeds lose flow one after another.
_FAULTS = (
    (
        ("intake", "pressure_bar", -0.9, 0),
        ("booster", "flow_m3_h", -45.0, 2),
        ("booster", "vibration_mm_s", 0.8, 2),
        ("north", "flow_m3_h", -35.0, 4),
        ("south", "flow_m3_h", -30.0, 4),
    ),
    (("north", "bearing_temp_c", 9.0, 0),),
    (
        ("booster", "vibration_mm_s", 1.2, 0),
        ("north", "pressure_bar", -0.9, 3),
        ("south", "pressure_bar", -0.8, 3),
    ),
)
_SETTINGS = """\
state = "state"

[[monitor]]
name = "pumps"
source = { file = "readings.csv" }
history = "20m"
by = "pump"
every = "1s"
depends = { booster = ["intake"], north = ["booster"], south = ["booster"] }
"""


@contextmanager
def demo_feed() -> Iterator[Path]:
    """Yields the watch file. Each pump adds a row every second until the block ends."""
    stop = threading.Event()
    with tempfile.TemporaryDirectory(prefix="tocsin-", ignore_cleanup_errors=True) as folder:
        Path(folder, "watch.toml").write_text(_SETTINGS, encoding="utf-8")
        feed = _Feed(Path(folder, "readings.csv"))
        feed.write_until_now()
        writer = threading.Thread(target=feed.follow, args=[stop])
        writer.start()
        try:
            yield Path(folder, "watch.toml")
        finally:
            stop.set()
            writer.join()


class _Feed:
    def __init__(self, path: Path) -> None:
        self._path, self._written = path, 0
        self._start = int(time.time()) - _HISTORY_ROWS
        self._pumps = {
            name: make_plant(_LIVE_ROWS, anomalies=(), seed=seed).drop(columns=["time", "label"])
            for seed, name in enumerate(_PUMPS)
        }
        for count, first in enumerate(range(_HISTORY_ROWS + 5, _LIVE_ROWS, _FAULT_EVERY)):
            for pump, column, shift, delay in _FAULTS[count % len(_FAULTS)]:
                start = first + delay
                self._pumps[pump].loc[start : start + _FAULT_ROWS, column] += shift

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(1):
            self.write_until_now()

    def write_until_now(self) -> None:
        rows = pd.RangeIndex(self._written, max(self._written, int(time.time()) - self._start))
        times = pd.to_datetime(self._start + rows, unit="s", utc=True)
        tables = (
            readings.iloc[rows % _LIVE_ROWS].round(4).assign(time=times, pump=name)
            for name, readings in self._pumps.items()
        )
        table = pd.concat(tables).sort_values("time", kind="stable")
        table.to_csv(self._path, mode="a", header=not self._written, index=False)
        self._written = rows.stop
