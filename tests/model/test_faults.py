"""Faults that users of other tools report, ruled out for the default and for each detector."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from contract.subjects import NAMES, make
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tocsin

_TABLES = [
    name
    for name in NAMES
    if not (make(name).tags.series or make(name).tags.supervised) and name != "auto_ensemble"
]
# What a method's definition keeps it from seeing.
NO_RELATIONS = ["empirical_tail", "isolation_forest"]
BOUNDED = ["isolation_forest"]
ONE_DIRECTION = ["pca", "conditional"]
# Distances see a broken relation only if it leaves a gap wider than those among normal rows.
DISTANCES = [
    "knn", "lof", "nearest_sample", "one_class_svm", "parametric", "feature_bagging",
    "rotated_bagging", "bagging", "variable_subsampling", "noise_injection", "ensemble", "select",
]  # fmt: skip


def quick(name):
    return make(name, n_estimators=50) if name == "isolation_forest" else make(name)


def detectors(*excused):
    skipped = {name for names in excused for name in names}
    chosen = [pytest.param(quick(name), id=name) for name in _TABLES if name not in skipped]
    return pytest.mark.parametrize("detector", ["auto", *chosen])


@pytest.fixture
def r():
    return np.random.default_rng(0)


def named(values):
    return pd.DataFrame(values, columns=list("abc")[: np.shape(values)[1]], dtype=float)


@detectors()
def test_a_score_does_not_depend_on_the_batch(detector, r):
    model = tocsin.fit(r.normal(size=(300, 3)), detector=detector)
    batch = np.vstack([[4, 4, 4], r.normal(8, size=(300, 3))])
    alone = model.score(batch[:1])
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(model.score, [batch] * 4):
            assert_frame_equal(result[:1], alone, check_exact=True)


@detectors()
def test_detect_invents_no_alarms(detector, r):
    assert tocsin.detect(r.normal(size=(1000, 3)), detector=detector)["alarm"].sum() <= 8


@detectors()
def test_equal_rows_get_equal_verdicts(detector):
    result = tocsin.detect(np.repeat([0.0, 9.0], [85, 15])[:, None], detector=detector)
    assert len(result[:85].drop_duplicates()) == len(result[85:].drop_duplicates()) == 1
    assert not result["alarm"][:85].any()
    assert result["alarm"].any() or "tie" in " ".join(result.attrs["summary"]["notices"])


@detectors(ONE_DIRECTION)
def test_duplicates_do_not_bury_an_outlier(detector, r):
    values = np.vstack([np.zeros((30, 2)), r.normal(size=(200, 2)), [15, 15]])
    scores = tocsin.detect(values, detector=detector)["score"]
    assert scores.idxmax() == 230
    assert scores.max() < 1e4 and scores[:230].max() < 50


@detectors(BOUNDED)
def test_a_change_in_a_constant_column_alarms_and_is_named(detector, r):
    model = tocsin.fit(named(np.c_[r.normal(size=(300, 2)), np.ones(300)]), detector=detector)
    result = model.score(named([[0, 0, 1e6], [0, 0, 1]]))
    assert result["alarm"].tolist() == [True, False]
    assert result["reason"][0].startswith("c = 1000000, expected ")


@detectors(NO_RELATIONS, DISTANCES)
def test_a_broken_exact_relation_alarms(detector, r):
    a, b = r.normal(size=(2, 300))
    model = tocsin.fit(named(np.c_[a, b, a + b]), detector=detector)
    result = model.score(named([[50, 50, -50], [0.5, 0.5, -0.5], [0.5, 0.5, 1]]))
    assert result["alarm"].tolist() == [True, True, False]


@detectors(NO_RELATIONS, DISTANCES)
def test_a_broken_correlation_ranks_first_with_the_expected_value(detector, r):
    a = r.normal(size=300)
    values = named(np.vstack([np.c_[a, a + 0.05 * r.normal(size=300)], [0.7, -0.7]]))
    result = tocsin.detect(values, detector=detector)
    assert result["score"].idxmax() == 300
    assert any(text in result["reason"][300] for text in ("expected 0.", "expected -0."))


@detectors()
def test_units_and_offsets_change_no_score(detector, r):
    values = r.normal(size=(200, 3))
    expected = tocsin.detect(values, detector=detector)["score"]
    for converted in (values * 1e-9, values + 1.7e9):
        scores = tocsin.detect(converted, detector=detector)["score"]
        assert_allclose(scores, expected, rtol=1e-3, atol=1e-3)


@detectors(BOUNDED)
def test_scores_do_not_saturate(detector, r):
    result = tocsin.fit(r.normal(size=(300, 1)), detector=detector).score(np.array([[10], [1e9]]))
    assert result["score"][1] > result["score"][0]
    assert result["p_value"][1] < result["p_value"][0]


def test_columns_are_bound_by_name(r):
    table = named(r.normal(size=(300, 3)) + np.array([0, 50, 100]))
    model = tocsin.fit(table)
    assert_frame_equal(model.score(table[["b", "a", "c"]]), model.score(table))
    with pytest.raises(tocsin.TocsinError, match="needs the column 'b'"):
        model.score(table[["a", "c"]])


def test_a_running_id_is_left_out_with_a_notice(r, caplog):
    table = named(r.normal(size=(1000, 2))).assign(n=np.arange(1, 1001))
    with caplog.at_level(logging.WARNING):
        model = tocsin.fit(table[:500])
    assert model.columns == ["a", "b"] and "'n'" in caplog.text
    assert model.score(table[500:])["alarm"].mean() < 0.015


@detectors()
def test_one_missing_value_makes_one_row_partial(detector, r):
    model = tocsin.fit(r.normal(size=(300, 3)), detector=detector)
    rows = np.vstack([[0, 0, 9], r.normal(size=(20, 3))])
    whole = model.score(rows)
    rows[0, 0] = np.nan
    holed = model.score(rows)
    assert holed["status"][0] == "partial" and holed["score"][0] > holed["score"].median()
    assert_frame_equal(holed[1:], whole[1:], check_exact=True)


@detectors()
def test_with_too_few_rows_gross_outliers_alarm_and_the_rate_is_an_estimate(detector, r):
    model = tocsin.fit(r.normal(size=(200, 3)), detector=detector, false_alarm_rate=0.0027)
    assert model.score(np.array([[20, -20, 20], [0, 0, 0]]))["alarm"].tolist() == [True, False]
    assert "estimated" in str(model)
