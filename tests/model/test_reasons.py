"""Reasons, read as a user reads them."""

import re

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_production_line

_rng = np.random.default_rng(0)
_load = _rng.normal(size=1000)
_mode = _rng.choice(["idle", "run"], 1000)
PLANT = pd.DataFrame(
    {
        "inlet": 80 + 5 * _load + 0.2 * _rng.normal(size=1000),
        "outlet": 60 + 5 * _load + 0.2 * _rng.normal(size=1000),
        "case": 40 + 5 * _load + 0.2 * _rng.normal(size=1000),
        "hum": _rng.normal(0, 1e-6, 1000),
        "mode": _mode,
        "power": np.where(_mode == "run", 100, 5) + _rng.normal(size=1000),
        "fan": _mode == "run",
    }
)
USUAL = {"inlet": 80, "outlet": 60, "case": 40, "hum": 0, "mode": "run", "power": 100, "fan": True}


@pytest.fixture(scope="module")
def reason():
    model = tocsin.fit(PLANT, detector="gaussian_mixture")
    return lambda **changes: model.score([USUAL | changes])["reason"][0]


def blamed(text):
    return re.findall(r"(?:^|; )(\w+) = ", text)


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({}, ""),
        ({"outlet": 63.21}, "outlet = 63.21, expected 60 ± 0.2"),
        ({"hum": 9e-6}, "hum = 9e-06, expected 0 ± 1e-06"),
        ({"mode": "idle", "fan": False}, "power = 100, expected 5.1 ± 1"),
        ({"fan": False}, "fan = False, expected True"),
        ({"mode": "purge"}, "mode = 'purge', expected 'run' (a new or one-off value)"),
    ],
)
def test_the_column_that_broke_ranks_is_named_alone(reason, changes, text):
    assert reason(**changes) == text


def test_the_blame_is_not_on_the_column_farthest_from_its_mean(reason):
    assert blamed(reason(inlet=90, outlet=70, case=40)) == ["case"]


def test_two_separate_faults_are_both_named_worst_first(reason):
    assert blamed(reason(hum=8e-6, case=50)) == ["case", "hum"]


def test_columns_that_moved_together_are_told_against_their_usual_range(reason):
    text = reason(inlet=110, outlet=90, case=70)
    assert sorted(blamed(text)) == ["case", "inlet", "outlet"] and "usual range" in text


def test_a_missing_column_is_never_blamed_and_a_wild_one_drags_no_other_in(reason):
    assert blamed(reason(inlet=None, hum=9e-6)) == ["hum"]
    assert blamed(reason(inlet=1e9)) == ["inlet"]


def test_where_either_of_two_columns_may_be_at_fault_both_are_named():
    model = tocsin.fit(PLANT[["inlet", "outlet", "hum"]])
    text = model.score([{"inlet": 83, "outlet": 57, "hum": 0}])["reason"][0]
    assert sorted(text.split("; ")) == [
        "inlet = 83, expected 76.5 to 77.5 given outlet = 57",
        "outlet = 57, expected 62.4 to 63.5 given inlet = 83",
    ]


def test_detect_finds_most_anomalies_of_the_production_line_and_says_they_ran_hot():
    table, _ = make_production_line()
    result = tocsin.detect(table, label="label")
    faulty = table["label"] == "anomaly"
    assert result["alarm"][faulty].sum() > 10 and result["alarm"][~faulty].sum() <= 8
    for text in result["reason"][faulty & result["alarm"]]:
        observed, expected = re.match(r"temp[123] = ([\d.]+), expected ([\d.]+)", text).groups()
        assert float(observed) > float(expected)
    assert result["score"].equals(tocsin.detect(table.drop(columns="label"))["score"])


def test_chance_relations_in_a_wide_table_put_no_blame_on_other_columns():
    rng = np.random.default_rng(0)
    model, rows = tocsin.fit(rng.normal(size=(150, 100)), detector="knn"), rng.normal(size=(9, 100))
    rows[:, 7] = 40
    assert [blamed(text) for text in model.score(rows)["reason"]] == [["x7"]] * 9
