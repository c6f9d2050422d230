"""How often `tocsin.diagnose` names the right cause first, and among its first three.

    python benchmarks/causes.py DATA [--shift SECONDS] [--speed]

DATA/causes has a folder for each source, with a table for each case. Its answers.json gives each
case's start and cause, and depends.json, if there is one, which machine calls which. BARO (Pham et
al. 2024) runs beside it, from the dependency group `peers`. --shift gives both a wrong start.
--speed times a million rows of six dimensions instead.
"""

import argparse
import json
import logging
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin

MACHINE_SOURCES = ("socks", "petshop", "nezha")


def slices(table: pd.DataFrame, start: pd.Timestamp) -> list:
    return list(tocsin.diagnose(table, start, measure="stalled", per="viewers")["slice"])


def machines(table: pd.DataFrame, start: pd.Timestamp, depends: dict | None = None) -> list:
    return list(tocsin.diagnose(table, start, by="machine", depends=depends)["machine"].unique())


def baro(table: pd.DataFrame, start: pd.Timestamp) -> list:
    """It takes a column for each machine and metric, with gaps filled as its authors do."""
    from baro.root_cause_analysis import robust_scorer

    wide = table.pivot_table(index="time", columns="machine").ffill().fillna(0)
    owners = {f"{machine}_{metric}": machine for metric, machine in wide.columns}
    wide = wide.set_axis(list(owners), axis=1).reset_index()
    return list(dict.fromkeys(owners[name] for name in robust_scorer(wide, start)["ranks"]))


def hits(folder: Path, suspects: Callable[..., list], shift: float) -> dict[str, float]:
    places = []
    for case, answer in json.loads((folder / "answers.json").read_text()).items():
        table = pd.read_parquet(folder / f"{case}.parquet")
        start = min(pd.Timestamp(answer["start"]) + pd.Timedelta(shift, "s"), table["time"].max())
        causes = answer["cause"] if isinstance(answer["cause"], list) else [answer["cause"]]
        right = [place for place, one in enumerate(suspects(table, start)) if one in causes]
        places.append(min(right, default=np.inf))
    first, in_three = (np.mean(np.array(places) < depth) for depth in (1, 3))
    return {"cases": len(places), "first": first, "in three": in_three}


def accuracy(folder: Path, shift: float) -> None:
    rows = {("Tocsin", "slices"): hits(folder / "slices", slices, shift)}
    for method in ("Tocsin", "BARO"):
        for source in MACHINE_SOURCES:
            graph = folder / source / "depends.json"
            depends = json.loads(graph.read_text()) if graph.exists() else None
            suspects = baro if method == "BARO" else partial(machines, depends=depends)
            rows[method, source] = hits(folder / source, suspects, shift)
        each = pd.DataFrame([rows[method, source] for source in MACHINE_SOURCES])
        rows[method, "machines, mean"] = {**each.mean(), "cases": each["cases"].sum()}
    print(pd.DataFrame(rows).T.astype({"cases": int}).round(2).to_string())


def event_log(size: int, levels: tuple[int, ...]) -> pd.DataFrame:
    """Two hours of events. In the second, those of one slice are worth twice as much."""
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.uniform(0, 7200, size))
    log = pd.DataFrame({"time": pd.Timestamp("2025-03-03") + pd.to_timedelta(seconds, "s")})
    for name, count in zip("abcdef", levels, strict=True):
        log[name] = pd.Series([f"{name}{level}" for level in range(count)]).array.take(
            rng.integers(0, count, size)
        )
    hit = (seconds >= 3600) & (log["a"] == "a1") & (log["c"] == "c0")
    return log.assign(amount=rng.lognormal(3, 0.5, size) * np.where(hit, 2, 1))


def quickest(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def speed() -> None:
    for levels in ((3, 4, 5, 6, 8, 10), (10,) * 6, (5, 10, 20, 50, 100, 200)):
        for size, kind in ((250_000, "str"), (1_000_000, "str"), (1_000_000, "category")):
            log = event_log(size, levels).astype(dict.fromkeys("abcdef", kind))
            job = partial(tocsin.diagnose, log, "2025-03-03 01:00", measure="amount")
            grouped = quickest(
                lambda log=log: log.groupby(list("abcdef"), observed=True)["amount"].sum()
            )
            seconds = quickest(job)
            tracemalloc.start()
            first = job()["slice"][0]
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{size:>9,} rows, {kind}, levels {levels}: {seconds:.2f} s, "
                f"{seconds / grouped:.1f} times a groupby, {peak / 1e6:.0f} MB, found {first}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--shift", type=float, default=0.0)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    if arguments.speed:
        speed()
    else:
        accuracy(arguments.data / "causes", arguments.shift)
