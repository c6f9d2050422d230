"""The whole procedure on the production line, against figures that were computed independently."""

import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_production_line
from tocsin.detectors import Hotelling, Logistic
from tocsin.metrics import point_metrics
from tocsin.validation import cross_validate, forward_select, inspect, validate, vif

TRAIN, TEST = make_production_line(42)
EVERYTHING = pd.concat([TRAIN, TEST], ignore_index=True)
PAIR = ["temp1", "temp2"]
COMPLETE = EVERYTHING.dropna(subset=PAIR)
HOTELLING = Hotelling(calibration="chi2")


def test_listwise_deletion_and_vif():
    found = inspect(EVERYTHING)
    assert (found.rows, found.complete_rows) == (1530, 1316)
    expected = [1.699, 2.288, 1.941, 1.003, 1.001]
    assert found.columns["vif"].dropna().round(3).tolist() == expected
    assert vif(EVERYTHING.dropna().drop(columns="label")).round(3).tolist() == expected


@pytest.mark.parametrize(
    ("criterion", "expected"), [("f1", ["temp2", "temp1"]), ("aic", ["temp4", "temp5"])]
)
def test_forward_selection(criterion, expected, caplog):
    selection = forward_select(
        EVERYTHING.dropna(), label="label", detector=HOTELLING,
        criterion=criterion, n_columns=2, random_state=42,
    )  # fmt: skip
    assert selection.columns == selection.path["column"].tolist() == expected
    assert ("does not measure detection" in caplog.text) == (criterion == "aic")


def test_the_columns_that_aic_prefers_catch_nothing():
    rows = EVERYTHING.dropna()
    folds = cross_validate(HOTELLING, rows[["temp4", "temp5"]], rows["label"], random_state=42)
    assert folds["f1"].tolist() == [0] * 5


def test_likelihood_and_confusion_matrix():
    model = tocsin.fit(TRAIN, label="label", columns=PAIR, detector=HOTELLING)
    assert model.summary["rows"]["used"] == 912
    expected = {"log_likelihood": -5352.28, "aic": 10714.56, "bic": 10738.64}
    assert model.summary["likelihood"] == pytest.approx(expected, abs=0.005)

    rows = TEST.dropna(subset=PAIR)
    result = model.score(rows)
    metrics = point_metrics(rows["label"] == "anomaly", result["alarm"], result["score"])
    assert metrics.confusion == ((449, 1), (1, 9))
    assert (metrics.precision, metrics.recall, metrics.f1) == (0.9, 0.9, 0.9)
    assert (round(metrics.accuracy, 3), round(metrics.auroc, 4)) == (0.996, 0.9998)


@pytest.mark.parametrize(
    ("split", "expected"), [("plain", [0, 0, 0, 20, 10]), ("stratified", [6] * 5)]
)
def test_anomalies_per_fold(split, expected):
    result = validate(COMPLETE, label="label", columns=PAIR, detectors=HOTELLING, split=split)
    assert result.anomalies_per_fold == expected


@pytest.mark.parametrize(
    ("detector", "expected"),
    [(HOTELLING, [0.8332, 0.9925, 0.1339, 0.0095]), (Logistic(), [0.8779, 0.9980, 0.1285, 0.0025])],
)
def test_cross_validation(detector, expected):
    folds = cross_validate(detector, COMPLETE[PAIR], COMPLETE["label"], random_state=42)
    figures = folds[["f1", "auroc"]]
    assert [*figures.mean().round(4), *figures.std(ddof=0).round(4)] == expected


def test_the_command_gives_the_same_figures(cli):
    EVERYTHING.to_csv("all.csv", index=False)
    run = cli(
        "validate", "all.csv", "--label", "label", "--columns", "temp1,temp2", "--missing", "drop",
        "--detector", "hotelling,logistic", "--calibration", "chi2", "--seed", 42,
    )  # fmt: skip
    assert run.code == 0
    assert "0.8332 ± 0.1339  0.9925 ± 0.0095" in run.out
    assert "0.8779 ± 0.1285  0.9980 ± 0.0025" in run.out
    assert "cannot be told apart" in run.out
