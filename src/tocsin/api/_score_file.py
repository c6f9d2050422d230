"""Score a file of any size, in memory that does not grow with it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.model import Model
from tocsin.model._tally import Tally
from tocsin.tables._columns import find_column
from tocsin.tables._labels import read_labels
from tocsin.tables._options import ReadOptions
from tocsin.tables._reading import read_chunks
from tocsin.tables._writing import beside, table_writer

Observer = Callable[[pd.DataFrame, pd.DataFrame], None]


def score_file(
    model: Model,
    source: str,
    output: str | None,
    options: ReadOptions,
    observers: Sequence[Observer] = (),
    *,
    label: str | None = None,
    anomaly_label: object = None,
) -> dict[str, Any]:
    """Returns the run's summary. Each observer sees every chunk, bound, with its result."""
    stream, tally, confusion = model.stream(), Tally(model), np.zeros(4, dtype=np.int64)
    with collect_notices() as notices, table_writer(output) if output else nullcontext() as write:
        for chunk in read_chunks(source, options, live=source == output == "-"):
            frame = model._schema.bind(chunk)
            result = stream._advance(frame)
            if write:
                write(beside(chunk, result))
            for observe in (tally.add, *observers):
                observe(frame, result)
            if label is not None:
                labels = read_labels(chunk[find_column(chunk, label)], anomaly_label)
                outcomes = (2 * labels + result["alarm"].to_numpy())[~np.isnan(labels)]
                confusion += np.bincount(outcomes.astype(int), minlength=4)
    summary = tally.summary(notices)
    if label is not None:
        summary["labels"] = {"confusion": confusion.reshape(2, 2).tolist()}
    return summary
