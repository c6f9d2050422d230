"""Each published layout, rebuilt in miniature from its own documentation."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from tocsin import TocsinError
from tocsin.validation.benchmarking._layouts import find_cases
from tocsin.validation.benchmarking._loading import load_case
from tocsin.validation.evaluation._labelled import ColumnOptions

VALUES = np.random.default_rng(0).normal(size=600).round(4)
LABELS = np.isin(np.arange(600), range(500, 510)).astype(int)
TIMES = pd.date_range("2014-04-01", periods=600, freq="5min")


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False, **options)


def only(folder):
    """The layout, the domain, how many rows train, and the first row judged."""
    (case,) = find_cases(folder)
    data = load_case(case, ColumnOptions())
    assert data.labels.tolist() == LABELS.tolist()
    assert (data.table.to_numpy() == VALUES[:, None]).all()
    return case.layout, case.domain, data.train and len(data.train.table), data.first_judged


@pytest.mark.parametrize("part", [".", "data", "data/realTraffic", "data/realTraffic/speed.csv"])
def test_nab(tmp_path, part):
    write(tmp_path / "data/realTraffic/speed.csv", {"timestamp": TIMES, "value": VALUES})
    write(tmp_path / "results/null/null_speed.csv", {"anomaly_score": VALUES, "label": LABELS})
    (tmp_path / "labels").mkdir()
    windows = {"realTraffic/speed.csv": [[f"{TIMES[500]}.000000", f"{TIMES[509]}.000000"]]}
    (tmp_path / "labels/combined_windows.json").write_text(json.dumps(windows))
    assert only(tmp_path / part) == ("NAB", "realTraffic", 90, 90)


def test_tsb_ad(tmp_path):
    name = "001_NAB_id_1_Facility_tr_150_1st_500.csv"
    write(tmp_path / "TSB-AD-U" / name, {"Data": VALUES, "Label": LABELS})
    write(tmp_path / "File_List/TSB-AD-U.csv", {"file_name": [name]})
    assert only(tmp_path) == ("TSB-AD", "Facility", 150, 0)


def test_tsb_uad(tmp_path):
    write(tmp_path / "ECG/MBA_ECG805_data.out", {0: VALUES, 1: LABELS}, header=False)
    write(tmp_path / "IOPS/KPI-1.test.out", {0: VALUES, 1: LABELS * 1.0}, header=False)
    write(tmp_path / "IOPS/KPI-1.train.out", {0: VALUES[:70], 1: 0}, header=False)
    assert only(tmp_path / "ECG") == ("TSB-UAD", "ECG", None, 0)
    assert only(tmp_path / "IOPS") == ("TSB-UAD", "IOPS", 70, 0)


@pytest.mark.parametrize("between", ["\r\n", "  "])
def test_ucr(tmp_path, between):
    text = between.join(f"  {value:.7e}" for value in VALUES)
    (tmp_path / "004_UCR_Anomaly_DISTORTEDBIDMC1_200_501_510.txt").write_text(text)
    assert only(tmp_path) == ("UCR", "BIDMC", 200, 200)


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("names", [["a.test", "a.train"], ["test", "train_no_anomaly"]])
def test_timeeval(tmp_path, names, indexed):
    series = pd.DataFrame({"timestamp": range(600), "value": VALUES, "is_anomaly": LABELS})
    test, train = (f"univariate/MGAB/{name}.csv" for name in names)
    write(tmp_path / test, series)
    write(tmp_path / train, series[:80])
    if names[0] == "test":
        write(tmp_path / "univariate/MGAB/train_anomaly.csv", series)
    if indexed:
        rows = [["MGAB", "a", train, test], ["NAB", "absent", "", "absent.test.csv"]]
        columns = ["collection_name", "dataset_name", "train_path", "test_path"]
        write(tmp_path / "datasets.csv", pd.DataFrame(rows, columns=columns))
    assert only(tmp_path) == ("TimeEval", "MGAB", 80, 0)


def test_skab(tmp_path):
    sensors = {"datetime": TIMES, "Accelerometer1RMS": VALUES, "Current": VALUES}
    labels = {"anomaly": LABELS * 1.0, "changepoint": np.diff(LABELS, prepend=0) ** 2}
    write(tmp_path / "valve1/0.csv", sensors | labels, sep=";")
    assert only(tmp_path) == ("SKAB", "valve1", 400, 400)
    write(tmp_path / "anomaly-free/anomaly-free.csv", sensors, sep=";")
    assert not load_case(find_cases(tmp_path)[0], ColumnOptions()).labels.any()


def test_adbench(tmp_path):
    np.savez(tmp_path / "1_ALOI.npz", X=VALUES[:, None], y=LABELS)
    data = load_case(find_cases(tmp_path)[0], ColumnOptions(), seed=2)
    train, test = train_test_split(VALUES, test_size=0.3, stratify=LABELS, random_state=2)
    assert data.train.table["x0"].tolist() == train.tolist()
    assert data.table["x0"].iloc[data.judged()].tolist() == test.tolist()
    assert not data.in_time


def test_a_table_of_pickled_objects_is_refused(tmp_path):
    np.savez(tmp_path / "table.npz", X=np.array([{}]), y=[0])
    with pytest.raises(TocsinError, match="arrays X and y"):
        load_case(find_cases(tmp_path)[0], ColumnOptions())


def test_plain_files_and_their_training_file(tmp_path):
    write(tmp_path / "pump/run.csv", {"time": TIMES, "value": VALUES, "label": LABELS})
    write(tmp_path / "pump/.hidden.csv", {"value": VALUES})
    assert only(tmp_path) == ("plain", "pump", None, 0)
    write(tmp_path / "pump/train.csv", {"value": VALUES[:50]})
    assert only(tmp_path) == ("plain", "pump", 50, 0)


def test_a_folder_with_nothing_to_judge(tmp_path):
    with pytest.raises(TocsinError, match="holds no benchmark file"):
        find_cases(tmp_path)
