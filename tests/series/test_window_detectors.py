from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA

import tocsin
from tocsin._feedback import collect_notices
from tocsin.detectors import KNN, Hotelling, Logistic
from tocsin.ensembles import Bagging, Ensemble, FeatureBagging, RotatedBagging, VariableSubsampling
from tocsin.kernels._windows import means_ahead, segment_means, window_features
from tocsin.series import (
    MatrixProfile,
    Monitor,
    WindowClusters,
    Windowed,
    WindowKNN,
    WindowPCA,
    matrix_profile,
)
from tocsin.series.windows._clusters import _k_means

DETECTORS = [MatrixProfile(), WindowKNN(), WindowClusters(), WindowPCA(), Windowed(KNN())]
each_detector = pytest.mark.parametrize("detector", DETECTORS, ids=lambda d: type(d).__name__)


def sensors(rows=800, seed=0):
    angle = np.arange(rows)[:, None] * np.pi / 10 + [0, 1]
    noise = 0.05 * np.random.default_rng(seed).normal(size=(rows, 2))
    return pd.DataFrame(np.sin(angle) + noise + np.array([10, 50]), columns=["flow", "heat"])


def flow(rows=400, seed=0):
    return sensors(rows, seed)[["flow"]].to_numpy(copy=True)


def windows(values, length=20):
    return sliding_window_view(values.ravel(), length)


def assert_linear(scores, reference):
    """Scores are distances in a unit and from an origin of their own."""
    slope, origin = np.polyfit(reference, scores, 1)
    assert slope > 0
    np.testing.assert_allclose(scores, slope * reference + origin, atol=1e-3)


def test_kernels_match_numpy():
    series, ends = np.random.default_rng(0).normal(size=60), np.array([11, 59, 30])
    own = windows(series, 12)[ends - 11]
    slopes = np.polyfit(np.arange(12), own.T, 1)[0]
    features = [own.mean(1), own.std(1), np.ptp(own, axis=1), slopes, own.min(1), own.max(1)]
    np.testing.assert_allclose(window_features(series, ends, 12).T, features)
    np.testing.assert_allclose(segment_means(series, ends, 12, 4), own.reshape(3, 4, 3).mean(2))
    series[13] = np.nan
    means = [np.nanmean(series[start : start + 5]) for start in ends]
    np.testing.assert_allclose(means_ahead(series[:, None], ends, 5)[:, 0], means)


def test_window_knn_is_the_distance_to_the_kth_window():
    old, new = flow(), flow(seed=1)
    detector = WindowKNN(n_neighbors=3).fit(old)
    reference = np.sort(cdist(windows(new), windows(old)))[:, 2]
    assert_linear(detector.anomaly_score(new)[19:], reference)
    own, starts = cdist(windows(old), windows(old)), np.arange(381)
    own[np.abs(starts[:, None] - starts) < 20] = np.inf
    assert_linear(detector.training_scores_[19:], np.sort(own)[:, 2])


def test_window_pca_is_the_reconstruction_error():
    old, new = flow(), flow(seed=1)
    pca = PCA(2).fit(windows(old))
    errors = windows(new) - pca.inverse_transform(pca.transform(windows(new)))
    scores = WindowPCA(n_components=2).fit(old).anomaly_score(new)
    assert_linear(scores[19:], np.linalg.norm(errors, axis=1))


def test_clusters_are_those_of_k_means():
    points = np.random.default_rng(0).normal(size=(90, 5))
    reference = KMeans(4, init=points[:4], max_iter=15, tol=0).fit(points)
    np.testing.assert_allclose(_k_means(points, points[:4])[0], reference.cluster_centers_)


def test_windowed_is_the_table_detector_on_features():
    old, new = flow(), flow(seed=1)
    before, after = (np.c_[windows(x).std(1), windows(x).max(1)] for x in (old, new))
    scores = Windowed(Hotelling(), features=["spread", "max"]).fit(old).anomaly_score(new)
    assert_linear(scores[19:], EmpiricalCovariance().fit(before).mahalanobis(after))


def test_a_row_gets_the_window_before_it_or_in_detect_all_windows_over_it():
    values = flow()
    profile = matrix_profile(values, 20)
    assert_linear(MatrixProfile().fit(values).training_scores_[19:], profile)
    over = np.convolve(profile, np.ones(20)) / np.convolve(np.ones(381), np.ones(20))
    assert_linear(tocsin.detect(values, detector="matrix_profile")["score"], over)


@each_detector
def test_monitoring_names_the_sensor_and_streams_after_loading(detector, tmp_path):
    model = tocsin.fit(sensors(), detector=detector)
    today = sensors(400, seed=1)
    today.loc[300:330, "heat"] = 50 + 2 * np.sin(np.arange(31.0))
    today.loc[[60, 61, 62, 63, 150], "flow"] = np.nan
    result = model.score(today)
    assert result["alarm"][310:330].all() and result["alarm"][:300].mean() < 0.06
    assert result["reason"][310:330].str.match(r"heat = .* over 20 rows").all()

    model.save(tmp_path / "model")
    stream = tocsin.load(tmp_path / "model").stream()
    cuts = [0, 1, 20, 62, 151, 152, 170, 305, 306, 400]
    streamed = pd.concat([stream.update(today[a:b]) for a, b in pairwise(cuts)])
    pd.testing.assert_frame_equal(streamed, result)


@each_detector
def test_detect_ranks_a_bump_above_a_gap(detector):
    values = np.sin(np.arange(600) * np.pi / 10)
    values[300] += 2
    values[100] = np.nan
    one, two = (tocsin.detect(values, detector=detector, n_jobs=jobs) for jobs in (1, 2))
    assert abs(one["score"].idxmax() - 300) <= 3
    pd.testing.assert_frame_equal(one, two)


@each_detector
def test_a_dead_sensor_neither_alarms_nor_hides_the_others(detector):
    today = sensors(300, seed=1).assign(flow=np.nan)
    today.loc[250:, "heat"] = 50 + 2 * np.sin(np.arange(50.0))
    alarms = tocsin.fit(sensors(), detector=detector).score(today)["alarm"]
    assert alarms[270:].all() and alarms[:250].mean() < 0.06


@each_detector
def test_a_noiseless_series_keeps_the_rate(detector):
    for values in (np.ones(500), np.sin(np.arange(500) * np.pi / 10)):
        assert tocsin.detect(values, detector=detector)["alarm"].sum() <= 2


def test_twins_hide_from_the_matrix_profile_but_not_from_the_tenth_neighbour():
    values = flow(1500)
    values[400:420] = values[1000:1020] = 10 + 0.8 * np.sin(np.arange(20.0))[:, None]
    nearest, tenth = (
        tocsin.detect(values, detector=name)["alarm"] for name in ("matrix_profile", "window_knn")
    )
    assert tenth[[410, 1010]].all() and not nearest[[410, 1010]].any()


def test_windowed_values_see_a_broken_relation():
    today = sensors(300, seed=1)
    today.loc[200:, "heat"] = 100 - today["heat"]
    model = tocsin.fit(sensors(), detector=Windowed("pca", features="values"))
    assert model.score(today)["alarm"][230:].all()


@pytest.mark.parametrize("detector", [WindowKNN(), WindowClusters(), WindowPCA()], ids=str)
def test_a_random_walk_may_leave_its_old_range(detector):
    walk = np.random.default_rng(0).normal(0.05, size=(8000, 1)).cumsum(axis=0)
    assert (detector.fit(walk[:4000]).predict(walk[4000:]) == -1).mean() < 0.02


@pytest.mark.parametrize(
    "ensemble",
    [
        Ensemble([WindowPCA(), MatrixProfile(), Hotelling()]),
        FeatureBagging(WindowClusters(n_clusters=20), n_estimators=4),
        RotatedBagging(WindowPCA(), n_estimators=2),
        Bagging(Windowed(Hotelling()), n_estimators=2),
        VariableSubsampling(WindowKNN(n_neighbors=2), n_estimators=2),
        Windowed(FeatureBagging(KNN(), n_estimators=2)),
    ],
    ids=lambda ensemble: type(ensemble).__name__,
)
def test_they_work_in_ensembles_and_around_them(ensemble):
    today = sensors(seed=1)
    today.loc[400] += 3
    assert tocsin.fit(sensors(), detector=ensemble).score(today)["alarm"][400:420].any()
    one, two = (tocsin.detect(today, detector=ensemble, n_jobs=jobs) for jobs in (1, 2))
    assert abs(one["score"].idxmax() - 400) <= 3
    pd.testing.assert_frame_equal(one, two)


def test_the_window_is_found_given_or_said_to_have_no_period_behind_it():
    found, given = WindowPCA().fit(sensors()), WindowPCA(window=33).fit(sensors())
    assert (found.period_, found.window_, given.window_) == (20, 20, 33)
    with collect_notices() as heard:
        plain = WindowPCA().fit(np.random.default_rng(0).normal(size=(600, 1)))
    assert plain.period_ is None and heard[0].startswith("No period was found")


def test_a_sensor_with_no_whole_window_is_named():
    history = sensors()
    history.loc[history.index % 10 < 5, "heat"] = np.nan
    with collect_notices() as heard:
        WindowPCA().fit(history)
    assert any("cannot watch 'heat'" in text for text in heard)


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (WindowKNN(window=500), "at least 1,000 rows"),
        (WindowKNN(window="day"), "window must be"),
        (WindowKNN(n_neighbors=0), "n_neighbors"),
        (WindowClusters(n_clusters=0), "n_clusters"),
        (WindowPCA(n_components=1.5), "n_components"),
        (Windowed(features=["kurtosis"]), "features must be one of"),
        (Windowed(features=[]), "features must be one of"),
        (Windowed(Monitor()), "table detector"),
        (Windowed(Logistic()), "unsupervised"),
    ],
)
def test_mistakes_are_named(detector, message):
    with pytest.raises(tocsin.TocsinError, match=message):
        detector.fit(sensors())
