"""Inputs on which metrics are commonly wrong."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tocsin import TocsinError, metrics

OF_ALARMS = [metrics.point_adjusted_f1, metrics.pa_k_area, metrics.range_f1]
OF_SCORES = [metrics.auroc, metrics.average_precision]


@pytest.mark.parametrize("labels", [[1, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 1, 1]])
def test_a_perfect_event_at_an_edge_scores_one(labels):
    for measure in OF_ALARMS + OF_SCORES:
        assert measure(labels, labels) == 1
    assert metrics.point_adjusted_f1(labels, labels, delay=0) == 1
    assert metrics.vus(labels, labels, window=0).pr == 1


@pytest.mark.parametrize("dtype", [bool, "uint8", int, float, "boolean", "Int64", object])
def test_the_type_of_labels_and_alarms_does_not_matter(dtype):
    labels, alarms = [0, 1, 1, 1, 0, 0, 1, 1], [1, 1, 0, 1, 0, 0, 0, 1]
    typed = [pd.Series(flags).astype(dtype) for flags in (labels, alarms)]
    for measure in OF_ALARMS + OF_SCORES:
        assert measure(*typed) == measure(labels, alarms)


def test_exact_thresholds_see_a_short_event_that_sampled_ones_miss():
    labels = np.zeros(20_000, int)
    labels[5000:5010] = 1
    scores = labels + np.random.default_rng(0).random(len(labels))
    assert metrics.vus(labels, scores, window=0).pr == pytest.approx(1)
    assert metrics.vus(labels, scores, window=0, thresholds=250).pr == pytest.approx(0.21, abs=0.01)


@pytest.mark.parametrize("n", [0, 5])
def test_labels_without_an_anomaly_are_undefined_and_say_why(n, caplog):
    labels, alarms = np.zeros(n), np.arange(n) % 2
    for measure in OF_ALARMS + OF_SCORES:
        caplog.clear()
        assert np.isnan(measure(labels, alarms))
        assert "the labels hold no anomaly" in caplog.text
    volume = metrics.vus(labels, alarms)
    assert np.isnan([volume.roc, volume.pr]).all()
    assert volume.undefined == "the labels hold no anomaly"
    points = metrics.point_metrics(labels, alarms, alarms)
    written = json.loads(json.dumps(points.to_dict(), allow_nan=False))
    assert written["f1"] is written["auroc"] is None
    assert "undefined: the labels hold no anomaly" in str(points)


def test_no_alarm_is_an_f1_of_zero_and_an_undefined_precision():
    found = metrics.point_metrics([0, 1], [0, 0])
    assert found.f1 == metrics.range_f1([0, 1], [0, 0]) == 0
    assert found.undefined["precision"] == "there is no alarm"


def test_infinite_scores_rank_at_the_ends():
    labels = [0, 1, 1, 0, 0]
    infinite = metrics.vus(labels, [-np.inf, np.inf, 1, 2, -np.inf], 2)
    assert infinite.pr == metrics.vus(labels, [0, 3, 1, 2, 0], 2).pr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.vus([0, 1], [0.5]), "2 labels but 1 scores"),
        (lambda: metrics.vus([0, 1], [0.5, np.nan]), "position 1 is missing"),
        (lambda: metrics.vus([0, 1], [0, 1], window=-1), "window must be"),
        (lambda: metrics.vus([0, 1], [0, 1], thresholds=1), "thresholds must be"),
        (lambda: metrics.auroc(["a", "b"], [0, 1]), "numbers or booleans"),
        (lambda: metrics.auroc([0, np.nan], [0, 1]), "position 1 holds nan"),
        (lambda: metrics.range_f1([0, 1], [1, -1]), "predict"),
        (lambda: metrics.range_f1([0, 1], [0.2, 0.9]), "position 0 holds 0.2"),
        (lambda: metrics.range_f1([0, 1], [0, 1], bias="late"), "flat, front"),
        (lambda: metrics.point_adjusted_f1([0, 1], [0, 1], k_percent=101), "from 0 to 100"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(TocsinError, match=message):
        call()


def test_importing_the_metrics_loads_only_numpy():
    code = "import sys, tocsin.metrics; print({'numba', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
