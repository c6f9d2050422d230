"""Fit a fleet on Dask. Each task gathers the whole history of some machines, and fits those."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tocsin._feedback import collect_notices, notice
from tocsin.deploy.dask._cluster import MOST_GROUPS
from tocsin.model.scoring import Batch
from tocsin.model.training import MachineFit, Options, Results, fit_machines
from tocsin.tables.parsing import find_column, read_labels
from tocsin.tables.schema import machine_rows


def fit_by_machine(parts: Sequence[Any], options: Options, job: MachineFit) -> Results:
    """`parts` are a table's partitions in order, delayed or not. The current scheduler runs it."""
    from dask import compute, delayed

    # Dask already runs one task on each core.
    job = replace(job, template=clone(job.template).set_params(n_jobs=1))
    shared = delayed((options, job), traverse=False)
    split = [delayed(_split, nout=MOST_GROUPS)(shared, part) for part in parts]
    groups = [delayed(_fit_group)(shared, [own[at] for own in split]) for at in range(MOST_GROUPS)]
    results: Results = {}
    for own, notices in compute(*groups):
        results |= own
        for text in notices:
            notice(text)
    return dict(sorted(results.items()))


def _split(shared: tuple[Options, MachineFit], part: pd.DataFrame) -> list[pd.DataFrame]:
    options, job = shared
    with collect_notices(mute=True):  # Notices about columns came with the first rows.
        frame = job.schema.bind(options.read(part))
    groups = np.zeros(len(frame), dtype=int)
    for key, rows in machine_rows(frame, job.schema.by).items():
        groups[rows] = zlib.crc32(key.encode()) % MOST_GROUPS  # hash() differs between workers.
    return [frame[groups == at] for at in range(MOST_GROUPS)]


def _fit_group(
    shared: tuple[Options, MachineFit], pieces: list[pd.DataFrame]
) -> tuple[Results, Sequence[str]]:
    (options, job), frame, labels = shared, pd.concat(pieces, ignore_index=True), None
    if frame.empty:
        return {}, []
    with collect_notices(mute=True) as notices:
        if options.label is not None:
            labels = read_labels(frame[find_column(frame, options.label)], options.anomaly_label)
        return fit_machines(job, Batch.of(job.schema, frame), labels), notices
