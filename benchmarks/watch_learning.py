"""Time a fleet's first learning.

    python benchmarks/watch_learning.py 200 [--history 1344] [--seconds 30]

Every machine's history of six sensors is in the file at the start. The watcher reads it all, and
learns for the given time. No page waits for longer than the longest round.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tocsin.datasets import make_plant
from tocsin.watch.monitor import Journal, MonitorRunner
from tocsin.watch.settings import read_settings
from tocsin.watch.store import Store

SETTINGS = '[[monitor]]\nname = "fleet"\nsource = { file = "readings.csv" }\nby = "pump"\n'


def write_history(path: Path, machines: int, rows: int) -> None:
    plant, rng = make_plant(rows, anomalies=()).iloc[:, :7], np.random.default_rng(0)
    table = plant.loc[plant.index.repeat(machines)]
    sensors = (table.iloc[:, 1:] * rng.normal(1, 1e-3, (len(table), 6))).round(4)
    names = np.tile([f"p{at}" for at in range(machines)], rows)
    pd.concat([table.time.astype(str), sensors], axis=1).assign(pump=names).to_csv(
        path, index=False
    )


def timed(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("machines", type=int)
    parser.add_argument("--history", type=int, default=14 * 96)
    parser.add_argument("--seconds", type=float, default=30)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        Path(name, "watch.toml").write_text(f"{SETTINGS}history = {given.history}")
        write_history(Path(name, "readings.csv"), given.machines, given.history)
        settings, secrets = read_settings(Path(name, "watch.toml"))
        settings.state.mkdir()
        with Store(settings.state, create=True) as store:
            journal = Journal(lambda _line: None, secrets)
            monitor, reading = MonitorRunner(settings.monitor[0], settings, store, journal), 0.0
            while store.feeds()["fleet"].rows < given.machines * given.history:
                reading += timed(monitor.run_round)
                assert monitor.problem is None
            before, rounds = store.feeds()["fleet"].counts.scored, []
            while sum(rounds) < given.seconds and store.feeds()["fleet"].counts.waiting:
                rounds.append(timed(monitor.run_round))
            learned = (store.feeds()["fleet"].counts.scored - before) / given.history
    print(
        f"{given.machines:,} machines with {given.history:,} rows: read in {reading:.0f} s; "
        f"{learned / sum(rounds):.1f} learn each second, in rounds of at most {max(rounds):.1f} s"
    )


if __name__ == "__main__":
    main()
