"""How the commands' time and memory grow with the rows, on generated tables and series.

    python benchmarks/scale.py [--rows 100000 1000000 10000000] [--kinds table series]

Times leave out the start-up, which would flatter the ratios.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TIMED = """
import resource, sys, time
import tocsin.api, tocsin.series
from tocsin.cli import main
start = time.perf_counter()
try:
    main()
finally:
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
WRITE = """
import sys, numpy as np, pandas as pd
from tocsin.datasets import make_plant
kind, rows, path = sys.argv[1:]
if kind == "table":
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(int(rows), 6)) @ rng.normal(size=(6, 6))).add_prefix("x")
else:
    frame = make_plant(int(rows), anomalies=()).drop(columns="label")
frame.to_parquet(path, row_group_size=100_000)
"""


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and the peak in gigabytes."""
    run = subprocess.run([sys.executable, "-c", TIMED, *arguments], capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    seconds, peak = map(float, run.stdout.split()[-2:])
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def main(kinds: list[str], sizes: list[int]) -> None:
    commands = {
        "fit": ("fit", "data.parquet", "-o", "model.tocsin"),
        "score": ("score", "model.tocsin", "data.parquet", "-o", "out.parquet"),
        "detect": ("detect", "data.parquet", "-o", "out.parquet"),
    }
    for kind in kinds:
        before = {}
        for rows in sizes:
            # In a process of its own: a child's peak starts from its parent's.
            subprocess.run(
                [sys.executable, "-c", WRITE, kind, str(rows), "data.parquet"], check=True
            )
            for name, arguments in commands.items():
                seconds, peak = measure(*arguments)
                growth = f"{seconds / before[name]:5.1f}×" if name in before else ""
                print(
                    f"{kind:<7}{name:<7}{rows:>11,} rows{seconds:8.1f} s{peak:6.2f} GB {growth}",
                    flush=True,
                )
                before[name] = seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--kinds", nargs="+", default=["table", "series"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(Path(folder))
        main(options.kinds, options.rows)
