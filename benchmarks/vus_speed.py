"""Time VUS beside TSB-AD, and measure the memory that ten million points take.

pip install --no-deps tsb-ad
python benchmarks/vus_speed.py [--only speed|memory]
"""

import argparse
import resource
import subprocess
import sys
import time
import timeit
from functools import partial

import numpy as np

import tocsin
from tocsin.metrics import vus

WINDOW = 100


def make_series(n: int, events: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    labels = np.zeros(n, dtype=int)
    slot = n // events
    for start in slot * np.arange(events) + rng.integers(0, slot - length, events):
        labels[start : start + length] = 1
    return labels, rng.normal(size=n) + labels


def speed() -> None:
    from TSB_AD.evaluation.basic_metrics import generate_curve

    labels, scores = make_series(100_000, events=20, length=100)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        *_, roc, pr = generate_curve(labels, scores, WINDOW, "opt", 250)
        seconds.append(time.perf_counter() - start)
    print(f"100,000 points, 20 events of 100, window {WINDOW}; best of three")
    print(f"{'TSB-AD, 250 thresholds':<26}{min(seconds):9.4f} s  VUS-PR {pr:.10f}")
    for name, thresholds in (("250 thresholds", 250), ("exact", None)):
        job = partial(vus, labels, scores, WINDOW, thresholds)
        found = job()
        if thresholds:
            np.testing.assert_allclose([found.roc, found.pr], [roc, pr], rtol=0, atol=1e-9)
        best = min(timeit.repeat(job, number=1, repeat=3))
        ratio = min(seconds) / best
        print(f"{'Tocsin, ' + name:<26}{best:9.4f} s  VUS-PR {found.pr:.10f}  {ratio:,.0f}× faster")


def memory() -> None:
    """Each case runs in a process of its own, so that the peak is its own."""
    print("10,000,000 points, the whole of tocsin.evaluate; peak memory of the process")
    for events in (2_000, 50_000):
        subprocess.run([sys.executable, __file__, "--events", str(events)], check=True)


def evaluate_ten_million(events: int) -> None:
    labels, scores = make_series(10_000_000, events, length=100)
    start = time.perf_counter()
    tocsin.evaluate(label=labels, score=scores, window=WINDOW)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    print(f"{events:>7,} events of 100 ({labels.mean():.0%}){seconds:7.1f} s{peak:7.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "memory"])
    parser.add_argument("--events", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.events:
        evaluate_ten_million(options.events)
    else:
        for part in (speed, memory):
            if options.only in (None, part.__name__):
                part()
