"""The speed and memory of a model that adapts, beside a random cut forest of 30 trees.

Usage: python benchmarks/adapting.py [ROWS]

Both score generated minute data on one thread. Then one stream takes ROWS rows, ten million by
default, and its memory and saved state are measured on the way.
"""

import logging
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from field import forest_scores

import tocsin

HISTORY, BATCH, FOREST_ROWS = 20_160, 100_000, 10_000


def minutes(start: int, count: int, sensors: int) -> pd.DataFrame:
    """A daily cycle with noise, whose level steps up every 250,000 rows."""
    rows = np.arange(start, start + count)
    level = 100 + 20 * np.sin(rows * 2 * np.pi / 1440) + 30 * (rows // 250_000)
    noise = np.random.default_rng(start).normal(0, 2, (count, sensors))
    frame = pd.DataFrame(level[:, None] + noise).add_prefix("sensor_")
    return frame.assign(time=pd.Timestamp("2025-01-06") + pd.to_timedelta(rows, unit="min"))


def speed(sensors: int) -> None:
    model = tocsin.fit(minutes(0, HISTORY, sensors), adapt=True, n_jobs=1)
    rows = minutes(HISTORY, BATCH, sensors)
    model.score(rows[:2_000])
    start = time.perf_counter()
    model.score(rows)
    ours = (time.perf_counter() - start) / BATCH
    start = time.perf_counter()
    forest_scores(rows[:FOREST_ROWS].drop(columns="time").to_numpy())
    theirs = (time.perf_counter() - start) / FOREST_ROWS
    print(f"{sensors} sensors: {1e6 * ours:.1f} µs a row, krcf {1e6 * theirs:.0f} µs", end=", ")
    print(f"{theirs / ours:.0f} times faster", flush=True)


def memory(rows: int) -> None:
    stream = tocsin.fit(minutes(0, HISTORY, 1), adapt=True, n_jobs=1).stream()
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder) / "state"
        for done in range(BATCH, rows + 1, BATCH):
            stream.update(minutes(HISTORY + done - BATCH, BATCH, 1))
            if done in (rows // 10, rows):
                stream.save(state)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(f"{done:,} rows: peak {peak:.0f} MB, state {state.stat().st_size:,} bytes")


if __name__ == "__main__":
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    memory(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
    for count in (1, 6):
        speed(count)
