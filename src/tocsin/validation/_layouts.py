"""Benchmark folders as their authors publish them, each with its training split."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables._columns import find_column
from tocsin.tables._labels import read_labels
from tocsin.tables._reading import ReadOptions, read_table
from tocsin.tables._values import as_times
from tocsin.validation._event_times import label_events
from tocsin.validation._labelled import Labelled, read_labelled

SPLITS = {
    "NAB": "the probation (the first 15%, at most 750 rows) trains, and the rest is judged",
    "TSB-AD": "the rows that a file's name gives train, and the whole series is judged",
    "TSB-UAD": "a .train.out file trains for its .test.out; other series have no split",
    "UCR": "the rows that a file's name gives train, and the rest is judged",
    "TimeEval": "a series trains on its training file, if it has one",
    "SKAB": "the first 400 rows of a run train, and the rest is judged",
    "ADBench": "a stratified 70% of a table trains, and the rest is judged",
    "plain": "a file named train trains for those beside it; otherwise there is no split",
}
_TSB_AD = re.compile(r"\d+_.+_id_\d+_(?P<domain>[^_]+)_tr_(?P<train>\d+)_1st_\d+\.csv")
_UCR = re.compile(r".*UCR_Anomaly_(?P<name>.+)_(?P<train>\d+)_(?P<begin>\d+)_(?P<end>\d+)\.txt")
_NAB_WINDOWS = Path("labels", "combined_windows.json")
_SKAB_HEADER = b"datetime;Accelerometer1RMS;"
_TIMEEVAL_HEADER = b"collection_name,dataset_name,train_path,test_path"
_OWN_HEADERS = (b"file,domain,detector,", b"file_name")
_TABLES = (".csv", ".tsv", ".parquet", ".csv.gz")


@dataclass(frozen=True)
class Case:
    """One file to judge. It holds no data, so it is cheap to send to a worker."""

    name: str
    domain: str
    layout: str
    path: Path
    train_path: Path | None = None
    windows: tuple[tuple[str, ...], ...] | None = None


def find_cases(source: str | Path) -> list[Case]:
    """The files under a folder, or one file. Where a published layout shows, only its files."""
    top = Path(os.path.abspath(source))  # noqa: PTH100 (resolve() would rename a linked file)
    if not top.exists():
        raise TocsinError(f"There is no file or folder {str(source)!r}.")
    root = top if top.is_dir() else top.parent
    paths = [top] if top.is_file() else _visible_files(top)
    cases = [*_nab(root, paths), *_timeeval_index(root, paths)]
    taken = {path for case in cases for path in (case.path, case.train_path)}
    others = [case for path in paths if path not in taken and (case := _by_name(root, path))]
    training = {case.train_path for case in others}
    cases += [case for case in others if case.path not in training]
    published = [case for case in cases if case.layout != "plain"]
    if published and (strays := [case.name for case in cases if case.layout == "plain"]):
        layout = Counter(case.layout for case in published).most_common(1)[0][0]
        notice(f"Not in {layout}'s layout, so left out: {listing(strays, 3)}.")
    if not cases and top.is_file():
        return [Case(top.name, root.name, "plain", top)]
    if not cases:
        raise TocsinError(
            f"{str(source)!r} holds no benchmark file. The layouts are {', '.join(SPLITS)}; "
            "a plain folder holds CSV or Parquet files with a label column."
        )
    return sorted(published or cases, key=lambda case: case.name)


def load_case(case: Case, seed: int = 0, **columns: object) -> Labelled:
    """`columns` go to `read_labelled` for a plain file. `seed` draws a table's split."""
    if case.layout == "ADBench":
        return _adbench(case.path, seed)
    if case.layout == "UCR":
        return _ucr(case.path)
    test = _read(case, case.path, columns)
    if case.train_path is not None:
        return test.after(_read(case, case.train_path, columns | {"unlabelled_ok": True}))
    if case.layout == "TSB-AD":
        return test.split_at(int(_parts(_TSB_AD, case.path)["train"]), judge_training=True)
    if case.layout == "NAB":
        return test.split_at(min(len(test.labels) * 15 // 100, 750))
    return test.split_at(400) if case.layout == "SKAB" else test
