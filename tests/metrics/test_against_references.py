"""Published values, scikit-learn, and slow transcriptions of each definition."""

import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

from tocsin import metrics
from tocsin.metrics.base._ranking import Ranking
from tocsin.metrics.base._runs import adjusted_scores

CASES = json.loads(Path(__file__).with_name("references.json").read_text())
seeded = settings(max_examples=120, deadline=None, derandomize=True)


def close(value):
    return pytest.approx(value, rel=0, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_values_from_tsb_ad_and_prts(case):
    scores = np.array(case["scores"])
    labels = np.zeros(len(scores), int)
    for start, stop in case["events"]:
        labels[start:stop] = 1
    for known in case["vus"]:
        found = metrics.vus(labels, scores, known["window"], known["thresholds"])
        assert (found.roc, found.pr) == close((known["roc"], known["pr"]))
    for known in case["range"]:
        options = known["alpha"], known["bias"], known["cardinality"]
        found = metrics.range_metrics(labels, scores > case["alarm_above"], *options)
        assert (found.precision, found.recall) == close((known["precision"], known["recall"]))


@st.composite
def series(draw):
    """Labels of both classes, often at an edge, and scores with few or many ties."""
    lengths = draw(st.lists(st.integers(1, 9), min_size=2, max_size=9))
    labels = np.repeat((np.arange(len(lengths)) + draw(st.integers(0, 1))) % 2 == 1, lengths)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    scores = rng.integers(0, draw(st.sampled_from([1, 2, 5, 1000])), len(labels)).astype(float)
    return labels, scores, rng.random(len(labels)) < draw(st.sampled_from([0, 0.1, 0.5, 1]))


def ranges(flags):
    groups = groupby(range(len(flags)), key=lambda i: flags[i])
    return [list(points) for flagged, points in groups if flagged]


def slow_curve(labels, scores, buffer, thresholds):
    n, reach = len(labels), buffer // 2
    soft, zones = labels.astype(float), []
    for event in ranges(labels):
        for d in range(1, reach + 1):
            for point in (event[0] - d, event[-1] + d):
                if 0 <= point < n:
                    soft[point] = min(1, soft[point] + np.sqrt(1 - d / buffer))
        zone = set(range(max(0, event[0] - reach), min(n, event[-1] + reach + 1)))
        zones.append(zone | zones.pop() if zones and zone & zones[-1] else zone)
    curve = []
    for threshold in thresholds:
        flagged = scores >= threshold
        hits = soft[flagged].sum()
        positives = labels.sum() + soft[flagged & ~labels].sum() / 2
        found = np.mean([flagged[list(zone)].any() for zone in zones])
        fpr = (flagged.sum() - hits) / (n - positives)
        curve.append((fpr, min(hits / positives, 1) * found, hits / flagged.sum()))
    return np.array(curve).T


def slow_areas(labels, scores, buffer, count):
    falling = np.sort(scores)[::-1]
    if count is not None:
        falling = falling[np.linspace(0, len(scores) - 1, count).astype(int)]
    fpr, tpr, precision = slow_curve(labels, scores, buffer, falling)
    roc = np.trapezoid([0, *tpr, 1], [0, *fpr, 1])
    return roc, (np.diff(tpr, prepend=0) * precision).sum()


@seeded
@given(series(), st.integers(0, 14), st.sampled_from([None, None, 2, 7, 60]))
def test_vus_and_its_surface(case, window, count):
    labels, scores, _ = case
    slow = np.array([slow_areas(labels, scores, buffer, count) for buffer in range(window + 1)])
    volume = metrics.vus(labels, scores, window, count)
    assert (volume.roc, volume.pr) == close(tuple(slow.mean(axis=0)))
    last = metrics.range_auc(labels, scores, window, count)
    assert (last.roc, last.pr) == close(tuple(slow[-1]))
    surface = volume.surface
    drawn = np.array([surface.fpr[-1], surface.tpr[-1], surface.precision[-1]])
    assert drawn == close(slow_curve(labels, scores, window, surface.thresholds))


def test_a_buffer_wider_than_the_series():
    labels, scores = np.arange(30) % 11 == 3, np.arange(30.0) % 7
    volume = metrics.vus(labels, scores, 301)
    assert volume.surface.tpr.shape == (101, 7)
    last = volume.roc_by_buffer[-1], volume.pr_by_buffer[-1]
    assert last == close(slow_areas(labels, scores, 301, None))


def slow_adjusted_f1(labels, alarms, k_percent=0, delay=None):
    adjusted = alarms.copy()
    for event in ranges(labels):
        if delay is not None and not alarms[event[: delay + 1]].any():
            adjusted[event] = False
        elif 100 * alarms[event].sum() > k_percent * len(event):
            adjusted[event] = True
    return 2 * (adjusted & labels).sum() / (adjusted.sum() + labels.sum())


@seeded
@given(series(), st.sampled_from([0, 20, 50, 100]), st.sampled_from([None, 0, 2]))
def test_point_adjustment(case, k_percent, delay):
    labels, scores, alarms = case
    found = metrics.point_adjusted_f1(labels, alarms, k_percent, delay)
    assert found == close(slow_adjusted_f1(labels, alarms, k_percent, delay))

    steps = np.unique([0, 1, *(alarms[event].mean() for event in ranges(labels))])
    between = [slow_adjusted_f1(labels, alarms, k) for k in 50 * (steps[1:] + steps[:-1])]
    assert metrics.pa_k_area(labels, alarms) == close(np.diff(steps) @ between)

    tuned = Ranking.of(labels, adjusted_scores(labels, scores, delay)).best_threshold()
    best = max(slow_adjusted_f1(labels, scores >= t, delay=delay) for t in set(scores))
    assert slow_adjusted_f1(labels, scores >= tuned, delay=delay) == close(best)


def slow_range_recall(labels, alarms, alpha, bias, cardinality):
    rewards = []
    for event in ranges(labels):
        i, length = np.arange(1, len(event) + 1), len(event)
        middle = np.where(i <= length / 2, i, length - i + 1)
        weights = {"flat": i * 0 + 1, "front": length - i + 1, "back": i, "middle": middle}[bias]
        touching = sum(bool(set(run) & set(event)) for run in ranges(alarms))
        factor = 1 / max(touching, 1) if cardinality == "reciprocal" else 1
        overlap = weights[alarms[event]].sum() / weights.sum()
        rewards.append(alpha * (touching > 0) + (1 - alpha) * factor * overlap)
    return np.mean(rewards) if rewards else np.nan


@seeded
@given(
    series(),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from(["flat", "front", "back", "middle"]),
    st.sampled_from(["one", "reciprocal"]),
)
def test_range_precision_and_recall(case, alpha, bias, cardinality):
    labels, _, alarms = case
    found = metrics.range_metrics(labels, alarms, alpha, bias, cardinality, beta=2)
    recall = slow_range_recall(labels, alarms, alpha, bias, cardinality)
    precision = slow_range_recall(alarms, labels, 0, "flat", cardinality)
    f2 = 5 / (4 / recall + 1 / precision) if recall else 0
    assert (found.precision, found.recall, found.f_score) == close((precision, recall, f2))


@seeded
@given(series())
def test_events(case):
    labels, _, alarms = case
    found = metrics.event_metrics(labels, alarms)
    delays = [alarms[event].argmax() if alarms[event].any() else np.nan for event in ranges(labels)]
    assert found.delays.tolist() == close(delays)
    assert found.recall == close(np.isfinite(delays).mean())
    assert found.false_alarm_runs == sum(not labels[run].any() for run in ranges(alarms))


@settings(seeded, max_examples=50)
@given(series())
def test_point_metrics_agree_with_scikit_learn(case):
    labels, scores, alarms = case
    found = metrics.point_metrics(labels, alarms, scores)
    assert np.array_equal(found.confusion, sk.confusion_matrix(labels, alarms))
    assert found.accuracy == close(sk.accuracy_score(labels, alarms))
    assert found.precision == close(sk.precision_score(labels, alarms, zero_division=np.nan))
    assert found.recall == close(sk.recall_score(labels, alarms))
    assert found.f1 == close(sk.f1_score(labels, alarms))
    assert found.auroc == metrics.auroc(labels, scores) == close(sk.roc_auc_score(labels, scores))
    assert found.average_precision == close(sk.average_precision_score(labels, scores))
    interval = binomtest(int(alarms[~labels].sum()), int((~labels).sum())).proportion_ci()
    assert found.false_alarm_interval == close(tuple(interval))
