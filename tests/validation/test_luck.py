"""Telling a lead over chance from luck, and folds that neighbouring rows cannot leak across."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tocsin import fit
from tocsin.validation import validate
from tocsin.validation.base import LUCK, luck_p_value


def wandering(rng, *shape):
    return lfilter([1], [1, -0.98], rng.normal(size=shape), axis=0)


@pytest.mark.parametrize("in_time", [False, True])
def test_noise_seldom_passes_however_alike_its_neighbours(in_time):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(60):
        labels = np.repeat(rng.permutation(20) < 3, 50) if in_time else rng.random(1000) < 0.05
        p_values.append(luck_p_value(labels, wandering(rng, 1000), in_time=in_time))
    assert (np.array(p_values) < 0.05).sum() <= 6


@pytest.mark.parametrize("found", [slice(None), slice(None, None, 40)])
def test_finding_whole_events_or_one_row_of_each_is_no_luck(found):
    rng = np.random.default_rng(0)
    labels, scores = np.arange(5000) % 1000 < 40, rng.normal(size=5000)
    scores[np.flatnonzero(labels)[found]] += 9
    assert luck_p_value(labels, scores, in_time=True) < LUCK


def test_a_table_whose_neighbours_are_alike_is_not_shuffled_unless_it_is_merely_sorted():
    data = pd.DataFrame(wandering(np.random.default_rng(0), 1000, 6), columns=list("abcdef"))
    data["label"] = (data.index >= 990).astype(int)
    keywords = {"label": "label", "detectors": "hotelling"}
    result = validate(data, **keywords)
    assert (result.split, result.anomalies_per_fold) == ("blocks", [2] * 5)
    assert (np.diff(result.tested["fold"][:990]) != 0).sum() == 19
    assert validate(data.sort_values("a"), **keywords).split == "stratified"


def test_a_series_with_no_clock_does_not_flood_a_table_model():
    rows = wandering(np.random.default_rng(0), 3000, 8)
    model = fit(rows[:1500], detector="knn")
    assert model.score(rows[1500:])["alarm"].mean() < 0.03
    assert fit(rows[:1500][rows[:1500, 0].argsort()], detector="knn").detector.threshold_ < (
        model.detector.threshold_
    )


def test_rows_that_an_adapting_model_marks_as_changed_are_told_of():
    time = pd.date_range("2025-01-01", periods=900, freq="h")
    data = pd.DataFrame({"time": time, "heat": np.random.default_rng(0).normal(size=900)})
    data["label"] = data.index.isin(range(700, 760))
    data["heat"] += 20 * data["label"]
    result = validate(data, label="label", detectors="auto", folds=2, backtest=False)
    changed = 60 - result.folds["caught"].sum()
    assert f"auto marked {changed:.0f} more anomalous rows as changed" in " ".join(result.verdict)
