"""How well `tocsin.detect` ranks the anomalies within a series.

Usage: python benchmarks/series_ranking.py DATA [DETECTOR ...]

DATA holds `nab` (the Numenta Anomaly Benchmark, with its windows as `label`), `ecg` and `ucr`. Each
detector sees the values alone, with its defaults; "own" is the default without `rank_by_proximity`.
Series with no anomaly are left out. A hit on UCR is a top score, among the rows after the history,
within 100 rows of a labelled one.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin
from tocsin.metrics import vus
from tocsin.series import Hindsight

REACH = 100


def labelled_series(folder: Path) -> list[pd.DataFrame]:
    frames = [pd.read_csv(path) for path in sorted(folder.rglob("*.csv"))]
    frames += [pd.read_parquet(path) for path in sorted(folder.rglob("*.parquet"))]
    return [frame for frame in frames if frame["label"].any()]


def scores(series: pd.DataFrame, name: str) -> pd.Series:
    detector = Hindsight(rank_by_proximity=False) if name == "own" else name
    return tocsin.detect(series["value"].to_numpy(), time=True, detector=detector)["score"]


def vus_pr(series: pd.DataFrame, detector: str) -> float:
    return vus(series["label"], scores(series, detector), window=100, thresholds=250).pr


def hit(series: pd.DataFrame, detector: str) -> float:
    top = scores(series, detector)[~series["history"].to_numpy()].idxmax()
    return float(np.abs(np.flatnonzero(series["label"]) - top).min() <= REACH)


def main(data: str, *detectors: str) -> None:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    for name, measure in (("nab", vus_pr), ("ecg", vus_pr), ("ucr", hit)):
        collection = labelled_series(Path(data) / name)
        for detector in detectors or ["auto", "own"]:
            mean = np.mean([measure(series, detector) for series in collection])
            title = f"{name}, {len(collection):>2} series"
            print(f"{detector:<18}{title}  {measure.__name__:<7}{mean:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
