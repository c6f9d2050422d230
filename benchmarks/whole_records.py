"""`tocsin.detect` on whole records of the field, history and all, with no options.

Usage: python benchmarks/whole_records.py DATA [SOURCE ...]

Events and normal rows are those of field.py. An event is found if any of its rows alarms.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from field import MARGIN
from scipy.ndimage import label, maximum_filter1d

import tocsin


def tally(path: Path) -> tuple[float, int, int]:
    """The share of normal rows that alarm, the events found, and all events."""
    record = pd.read_parquet(path)
    alarms = tocsin.detect(record.drop(columns=["label", "history"]))["alarm"].to_numpy()
    events, count = label(maximum_filter1d(record["label"] == 1, 2 * MARGIN + 1))
    return alarms[events == 0].mean(), len(set(events[alarms]) - {0}), count


def main(data: str, *sources: str) -> None:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    for source in sources or ["river", "cloud"]:
        paths = sorted(Path(data, "field", source).glob("*.parquet"))
        false, found, events = np.array(list(map(tally, paths))).T
        print(f"{source}: false rows {false.mean():.2%}, found {found.sum() / events.sum():.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
