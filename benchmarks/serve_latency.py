"""Requests per second and latency of `tocsin serve`, with the default models.

Usage: python benchmarks/serve_latency.py [SECONDS]

The data is generated. Each client sends its next request when the last is answered, over one
connection. Clients and server share the machine.
"""

import http.client
import itertools
import json
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin
from tocsin.datasets import make_plant, make_production_line


@contextmanager
def serving(model: Path, *options: str) -> Iterator[str]:
    command = [sys.executable, "-m", "tocsin", "serve", str(model), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split("http://")[1].split(". ")[0]
        finally:
            server.terminate()


def client(address: str, path: str, bodies: list[bytes], seconds: float) -> list[float]:
    connection, latencies = http.client.HTTPConnection(address), []
    end = time.perf_counter() + seconds
    for body in itertools.cycle(bodies):
        if (start := time.perf_counter()) > end:
            break
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise RuntimeError(answer)
        latencies.append(time.perf_counter() - start)
    return latencies


def measure(
    name: str, address: str, data: pd.DataFrame, rows: int, clients: int, seconds: float
) -> None:
    records = data.drop(columns="label").to_dict("records")
    bodies = [
        json.dumps({"rows": records[start : start + rows]}, default=str).encode()
        for start in range(0, len(records) - rows + 1, rows)
    ]
    paths = [
        f"/score?stream={clients}-{at}" if "time" in data else "/score" for at in range(clients)
    ]
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        runs = list(pool.map(lambda path: client(address, path, bodies, seconds), paths))
    rate = sum(map(len, runs)) / (time.perf_counter() - start)
    p50, p99 = 1000 * np.quantile(np.concatenate(runs), [0.5, 0.99])
    print(f"| {name} | {rows:,} | {clients} | {rate:,.0f} | {p50:.1f} | {p99:.1f} |", flush=True)


def main(seconds: float) -> None:
    logging.disable(logging.WARNING)
    history, line = make_production_line()
    plant = make_plant(20_000, start="2025-03-01", seed=1)
    print("| Model | Rows per request | Clients | Requests/s | p50 (ms) | p99 (ms) |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tocsin.fit(history, label="label").save(folder / "line")
        tocsin.fit(make_plant(anomalies=())).save(folder / "plant")
        with serving(folder / "line") as address:
            measure("Table", address, line, 1, 1, seconds)
            measure("Table", address, line, 1, 8, seconds)
            measure(
                "Table",
                address,
                line.sample(1_000, replace=True, random_state=0),
                1_000,
                1,
                seconds,
            )
        with serving(folder / "plant") as address:
            measure("Series", address, plant, 1, 1, seconds)
            measure("Series", address, plant, 1, 8, seconds)
        with serving(folder / "plant", "--state", str(folder / "state")) as address:
            measure("Series, `--state`", address, plant, 1, 1, seconds)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 10.0)
