"""Read one file of a benchmark, with the training split that its publishers use."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tocsin.errors import TocsinError
from tocsin.metrics.base import as_flags
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import as_times, find_column, read_labels
from tocsin.validation.benchmarking._layouts import TSB_AD_NAME, UCR_NAME, Case
from tocsin.validation.evaluation import ColumnOptions, Labelled, label_events, with_labels

_SKAB_TRAINING_ROWS = 400


def load_case(case: Case, options: ColumnOptions, seed: int = 0) -> Labelled:
    """`options` are for a plain file; a published layout fixes its own. `seed` splits a table."""
    if case.layout == "ADBench":
        return _adbench(case.path, seed)
    if case.layout == "UCR":
        return _ucr(case.path)
    if case.layout == "NAB":
        return _nab(case)
    if case.layout == "SKAB":
        return _skab(case.path)
    if case.layout == "plain":
        return _plain(case, options)
    series = _label_last(case.path, case.layout)
    if case.train_path is not None:
        return replace(series, train=_label_last(case.train_path, case.layout))
    if parts := TSB_AD_NAME.fullmatch(case.path.name):
        return series.split_at(int(parts["train"]), judge_training=True)
    return series


def _plain(case: Case, options: ColumnOptions) -> Labelled:
    test = with_labels(read_table(case.path, options.reading), options)
    if case.train_path is None:
        return test
    frame = read_table(case.train_path, options.reading)
    label = options.label if options.label in frame else None
    for_training = replace(options, label=label, columns=list(test.table), ignore=None)
    return replace(test, train=with_labels(frame, for_training, optional=True))


def _label_last(path: Path, layout: str) -> Labelled:
    """Values, then the label. TSB-UAD has no header, and TimeEval's first column is the clock."""
    options = ReadOptions(separator=",", decimal=".", header_row=int(layout != "TSB-UAD"))
    frame = read_table(path, options)
    table = frame.iloc[:, int(layout == "TimeEval") : -1]
    if table.empty:
        raise TocsinError(f"{path.name} needs rows of values, each followed by its label.")
    return Labelled(table, read_labels(frame.iloc[:, -1]))


def _nab(case: Case) -> Labelled:
    frame = read_table(case.path)
    times = as_times(frame[find_column(frame, "timestamp")])
    labels = label_events(case.windows, times, len(frame)).astype(float)
    series = Labelled(frame[[find_column(frame, "value")]], labels, times=times)
    return series.split_at(min(len(frame) * 15 // 100, 750))


def _skab(path: Path) -> Labelled:
    """The fault-free run has no labels."""
    frame = read_table(path)
    labels = read_labels(frame["anomaly"]) if "anomaly" in frame else np.zeros(len(frame))
    sensors = frame.drop(columns=["datetime", "anomaly", "changepoint"], errors="ignore")
    series = Labelled(sensors, labels, times=as_times(frame["datetime"]))
    return series.split_at(_SKAB_TRAINING_ROWS)


def _ucr(path: Path) -> Labelled:
    """A name counts rows from 1, both ends included. Some files hold all values on one line."""
    try:
        values = np.array(path.read_bytes().split(), dtype=float)
    except (OSError, ValueError) as error:
        raise TocsinError(f"Cannot read {path} as a list of numbers: {error}") from error
    train, begin, end = map(int, UCR_NAME.findall(path.name)[0][1:])
    if not 1 <= begin <= end <= len(values):
        raise TocsinError(f"{path.name} has {len(values):,} rows, and none from {begin} to {end}.")
    labels = np.zeros(len(values))
    labels[begin - 1 : end] = 1
    return Labelled(pd.DataFrame({"value": values}), labels).split_at(train)


def _adbench(path: Path, seed: int) -> Labelled:
    """The training rows are put first. Unlike ADBench's own runner, it never resamples a table."""
    from sklearn.model_selection import train_test_split

    try:
        with np.load(path, allow_pickle=False) as arrays:
            values, labels = arrays["X"].astype(float), as_flags(arrays["y"], "labels")
        parts = train_test_split(
            np.arange(len(values)), test_size=0.3, stratify=labels, random_state=seed
        )
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise TocsinError(f"Cannot read {path} as arrays X and y: {error}") from error
    table = Labelled(read_table(values), labels.astype(float), in_time=False)
    return table.take(np.concatenate(parts)).split_at(len(parts[0]))
