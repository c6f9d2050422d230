"""Recognise benchmark folders as their authors publish them."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tocsin._feedback import counted, listing, notice
from tocsin.errors import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.parsing import as_text
from tocsin.validation.benchmarking._journal import JOURNAL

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
TSB_AD_NAME = re.compile(r"\d+_.+_id_\d+_(?P<domain>[^_]+)_tr_(?P<train>\d+)_1st_\d+\.csv")
UCR_NAME = re.compile(r".*UCR_Anomaly_(?P<name>.+)_(?P<train>\d+)_(?P<begin>\d+)_(?P<end>\d+)\.txt")
_NAB_WINDOWS = Path("labels", "combined_windows.json")
_SKAB_HEADER = b"datetime;Accelerometer1RMS;"
_TIMEEVAL_HEADER = b"collection_name,dataset_name,train_path,test_path"
_TABLES = (".csv", ".tsv", ".parquet", ".csv.gz", ".csv.zip", ".csv.zst")
# Names of a test file, each with those of its training file, the better first.
_TRAINS_FOR = {
    ".test.out": [".train.out"],
    ".test.csv": [".train.csv"],
    "test.csv": ["train_no_anomaly.csv", "train_anomaly.csv", "train.csv"],
}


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
    cases += [case for case in others if case.path not in training and not _trains(case)]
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


def _visible_files(top: Path) -> list[Path]:
    """Hidden files, what macOS adds to a zip, and a benchmark's own results are not data."""
    found = []
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if not name.startswith((".", "__MACOSX"))]
        if JOURNAL not in names:
            found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.is_file())


def _nab(root: Path, paths: list[Path]) -> Iterator[Case]:
    """NAB keeps its labels apart, in labels/ beside data/. Any part of the tree may be given."""
    homes = [root, *root.parents[:2]]
    if (home := next((one for one in homes if (one / _NAB_WINDOWS).is_file()), None)) is None:
        return
    try:
        listed = json.loads((home / _NAB_WINDOWS).read_bytes())
        windows = {
            home / "data" / name: tuple(map(tuple, windows)) for name, windows in listed.items()
        }
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise TocsinError(f"{home / _NAB_WINDOWS} is not NAB's list of windows: {error}") from error
    for path in paths:
        if path in windows:
            yield Case(_name(root, path), path.parent.name, "NAB", path, windows=windows[path])


def _timeeval_index(root: Path, paths: list[Path]) -> Iterator[Case]:
    """An index lists every collection, though most people download only some."""
    for index in (path for path in paths if path.name == "datasets.csv"):
        if not _header(index).startswith(_TIMEEVAL_HEADER):
            continue
        table = read_table(index)
        rows = zip(*(as_text(table[name]).to_pylist() for name in table.columns[:4]), strict=True)
        cases: dict[Path, Case] = {}
        # GutenTAG lists a series once for each kind of learning; its clean training file wins.
        for domain, _, train, test in sorted(
            rows, key=lambda row: ("no_anomaly" in row[2], row[2])
        ):
            path, train_path = index.parent / test, index.parent / train if train else None
            cases[path] = Case(_name(root, path), domain, "TimeEval", path, train_path)
        present = set(paths)
        if absent := [case.name for path, case in cases.items() if path not in present]:
            notice(
                f"{_name(root, index)} lists {counted(len(absent), 'file')} that the folder does "
                f"not hold: {listing(absent, 2)}."
            )
        yield from (case for path, case in cases.items() if path in present)


def _by_name(root: Path, path: Path) -> Case | None:
    """The layout that a file's own name or header shows."""
    name, domain = _name(root, path), path.parent.name
    if parts := TSB_AD_NAME.fullmatch(path.name):
        return Case(name, parts["domain"], "TSB-AD", path)
    if parts := UCR_NAME.fullmatch(path.name):
        source = re.sub(r"^(DISTORTED|NOISE)|\d+$", "", parts["name"])
        return Case(name, source or domain, "UCR", path)
    if path.suffix == ".npz":
        return Case(name, domain, "ADBench", path)
    if path.suffix == ".out":
        return Case(name, domain, "TSB-UAD", path, _paired(path))
    if not path.name.lower().endswith(_TABLES):
        return None
    header = _header(path)
    if header.startswith(_SKAB_HEADER):
        return Case(name, domain, "SKAB", path)
    if header.startswith(_TIMEEVAL_HEADER):
        return None
    paired = path.name.endswith(("test.csv", "train.csv", "_anomaly.csv"))
    if paired and header.startswith(b"timestamp,") and header.endswith(b",is_anomaly"):
        return Case(name, domain, "TimeEval", path, _paired(path))
    trains = (path.with_name(f"train{suffix}") for suffix in _TABLES)
    return Case(name, domain, "plain", path, next(filter(Path.is_file, trains), None))


def _paired(path: Path) -> Path | None:
    for test, trains in _TRAINS_FOR.items():
        if path.name.endswith(test):
            others = [path.with_name(path.name.removesuffix(test) + train) for train in trains]
            return next((other for other in others if other.is_file()), None)
    return None


def _trains(case: Case) -> bool:
    """GutenTAG writes two training files for a series, of which one is used."""
    return case.layout == "TimeEval" and case.path.name in _TRAINS_FOR["test.csv"]


def _header(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(2**17).strip()
    except OSError:
        return b""  # Reading it in full will fail too, and be reported as that file's failure.


def _name(root: Path, path: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()
