"""How well `tocsin.detect` ranks the anomalies within a series, by VUS-PR.

Usage: python benchmarks/series_ranking.py DATA [DETECTOR ...]

DATA holds `nab` (the Numenta Anomaly Benchmark, with its windows as `label`) and `ecg`. Each
detector sees the values alone, with its defaults. Series with no anomaly are left out of the mean.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin
from tocsin.metrics import vus

COLLECTIONS = ("nab", "ecg")


def labelled_series(folder: Path) -> list[pd.DataFrame]:
    frames = (pd.read_csv(path) for path in sorted(folder.rglob("*.csv")))
    return [frame for frame in frames if frame["label"].any()]


def vus_pr(series: pd.DataFrame, detector: str) -> float:
    result = tocsin.detect(series["value"].to_numpy(), time=True, detector=detector)
    return vus(series["label"], result["score"], window=100, thresholds=250).pr


def main(data: str, *detectors: str) -> None:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    collections = {name: labelled_series(Path(data) / name) for name in COLLECTIONS}
    for detector in detectors or ["auto"]:
        for name, collection in collections.items():
            mean = np.mean([vus_pr(series, detector) for series in collection])
            print(f"{detector:<18}{name}, {len(collection):>2} series  VUS-PR {mean:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
