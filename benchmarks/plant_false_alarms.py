"""False alarms and recall of the series default on two plants, at a requested 0.27%.

Usage: python benchmarks/plant_false_alarms.py DATA [DETECTOR]

DATA holds `tep` (the Tennessee Eastman process: train.csv and run_*.csv) and `skab` (the Skoltech
Anomaly Benchmark, as published).
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin

SKAB_HISTORY = 400
SKAB_LABELS = ["anomaly", "changepoint"]


def tennessee_eastman(folder: Path, detector: str) -> dict[str, float]:
    """Fit on the training run, score each run from its start, and pool the rows."""
    model = tocsin.fit(folder / "train.csv", time=True, detector=detector)
    runs = [tocsin.read(path) for path in sorted(folder.glob("run_*.csv"))]
    alarms = np.concatenate([model.score(run.drop(columns="label"))["alarm"] for run in runs])
    faulty = np.concatenate([run["label"] == 1 for run in runs])
    return {"TEP false alarms": alarms[~faulty].mean(), "TEP recall": alarms[faulty].mean()}


def skab(folder: Path, detector: str) -> dict[str, float]:
    """Fit on each run's first rows, score the run, and pool the rows after those."""
    parts = []
    for path in sorted(folder.glob("*/[0-9]*.csv")):
        run = tocsin.read(path)
        sensors, faulty = run.drop(columns=SKAB_LABELS), run["anomaly"] == 1
        alarms = tocsin.fit(sensors[:SKAB_HISTORY], detector=detector).score(sensors)["alarm"]
        rows = pd.DataFrame({"alarm": alarms, "faulty": faulty, "before": ~faulty.cummax()})
        parts.append(rows[SKAB_HISTORY:])
    alarms, faulty, before = pd.concat(parts).to_numpy().T
    return {
        "SKAB false alarms": alarms[~faulty].mean(),
        "SKAB before the fault": alarms[before].mean(),
        "SKAB F1": 2 * (alarms & faulty).sum() / (alarms.sum() + faulty.sum()),
    }


def fault_free(folder: Path, detector: str) -> dict[str, float]:
    """Fit on the first half, score the whole run, and count the second half."""
    run = tocsin.read(folder / "anomaly-free" / "anomaly-free.csv")
    half = len(run) // 2
    alarms = tocsin.fit(run[:half], detector=detector).score(run)["alarm"]
    return {"SKAB fault-free": alarms[half:].mean()}


def main(data: str, detector: str = "auto") -> None:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    for measure, name in ((tennessee_eastman, "tep"), (skab, "skab"), (fault_free, "skab")):
        for figure, share in measure(Path(data) / name, detector).items():
            print(f"{figure:<24}{100 * share:6.2f}%")


if __name__ == "__main__":
    main(*sys.argv[1:])
