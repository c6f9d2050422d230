"""Time the watcher's rounds, each of one new row for every machine of a fleet.

    python benchmarks/watch_fleet.py 1000 [--sensors 6] [--rounds 5]

One machine learns from 14 days of the generated plant. Its stored model and stream are then copied
to the others, which spares the fits; the watcher loads each copy as a machine of its own. A round
reads the file, scores, tracks incidents and commits to disk.
"""

import argparse
import resource
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tocsin.datasets import make_plant
from tocsin.watch.incidents import Dispatcher
from tocsin.watch.monitor import Journal, MonitorRunner
from tocsin.watch.runner import Watcher
from tocsin.watch.settings import read_settings
from tocsin.watch.store import Store, Writes

HISTORY_ROWS = 14 * 96
SETTINGS = """
[[monitor]]
name = "fleet"
source = { file = "readings.csv" }
history = "14d"
by = "pump"
"""


def copy_first_machine(store: Store, count: int) -> None:
    (first,) = store.machines("fleet")
    # Checkpoints fall due at different rows, as they do in a fleet that has run for a while.
    copies = [replace(first, id=at, key=f"p{at}", name=f"p{at}") for at in range(1, count)]
    ids, model, stream = (
        [machine.id for machine in copies],
        store.model(first.id),
        store.stream(first),
    )
    writes = Writes(models=dict.fromkeys(ids, model), streams=dict.fromkeys(ids, stream))
    with store.transaction():
        store.write(store.feeds()["fleet"], copies, writes)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("machines", type=int)
    parser.add_argument("--sensors", type=int, default=6, choices=range(1, 7))
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    plant = make_plant(HISTORY_ROWS + given.rounds + 1, anomalies=()).iloc[:, : 1 + given.sensors]
    names, rng = [f"p{at}" for at in range(given.machines)], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        file, feed = Path(name, "watch.toml"), Path(name, "readings.csv")
        file.write_text(SETTINGS)
        plant[:HISTORY_ROWS].assign(pump="p0").to_csv(feed, index=False)
        assert not Watcher(file, lambda _line: None).once().failed
        settings, secrets = read_settings(file)
        with Store(settings.state) as store:
            copy_first_machine(store, given.machines)
            journal = Journal(lambda _line: None, secrets)
            monitor, seconds = MonitorRunner(settings.monitor[0], settings, store, journal), []
            dispatcher = Dispatcher(store, settings, [])
            for at in range(HISTORY_ROWS, len(plant)):
                rows = pd.DataFrame({**plant.iloc[at], "pump": names})
                rows.iloc[:, 1:-1] *= 1 + rng.normal(0, 1e-3, (len(rows), given.sensors))
                rows.round(dict.fromkeys(plant.columns[1:], 4)).to_csv(
                    feed, mode="a", header=False, index=False
                )
                start = time.perf_counter()
                while monitor.run_round():
                    pass
                dispatcher.run(patient=False)
                seconds.append(time.perf_counter() - start)
            assert store.feeds()["fleet"].rows == HISTORY_ROWS + len(seconds) * given.machines
            assert all(machine.score is not None for machine in store.machines("fleet"))
    start_up, *rounds = seconds
    print(
        f"{given.machines:,} machines of {given.sensors} sensors: a round takes "
        f"{statistics.median(rounds):.2f} s (slowest {max(rounds):.2f} s), the first after a start "
        f"{start_up:.1f} s; peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    main()
