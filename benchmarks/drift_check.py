"""The drift check's verdicts on real tables: steady, with a planted shift, and with a fault.

Usage: python benchmarks/drift_check.py DATA

DATA holds `tables`, with one .npz file (X, y) for each table. Those with 4,000 normal rows and up
to 50 columns are used: the default detector is fitted on 2,000, and judges two more runs of 1,000.
"""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin

HISTORY, RUN, RUNS, MOST_COLUMNS, FAULT = 2_000, 1_000, 2, 50, 50


def verdicts(normal: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    history, later = normal[:HISTORY], normal[HISTORY : HISTORY + RUNS * RUN]
    model = tocsin.fit(history)
    varied = [at for at, column in enumerate(history.T) if len(np.unique(column)) > 1]
    for run in np.split(later, RUNS):
        step = np.zeros(run.shape[1])
        column = rng.choice(varied)
        step[column] = history[:, column].std()
        ending = (np.arange(RUN) >= RUN - FAULT)[:, None]
        cases = {
            "Unchanged": run,
            "One column shifted by 1 deviation": run + step,
            f"One column off by 20 deviations for {FAULT} rows": run + 20 * step * ending,
        }
        for case, rows in cases.items():
            yield case, model.score(rows).attrs["summary"]["drift"]["verdict"]


def main(folder: Path) -> None:
    logging.disable(logging.WARNING)
    rng, found = np.random.default_rng(0), []
    for path in sorted((folder / "tables").glob("*.npz")):
        with np.load(path) as table:
            normal = table["X"][table["y"] == 0].astype(float)
        if len(normal) >= HISTORY + RUNS * RUN and normal.shape[1] <= MOST_COLUMNS:
            found += verdicts(rng.permutation(normal), rng)
    cases, answers = zip(*found, strict=True)
    print(pd.crosstab(np.array(cases), np.array(answers), rownames=[None], colnames=[None]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
