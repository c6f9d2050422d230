"""What each kind of ensemble gives its members, and how ensembles nest."""

import tracemalloc
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore

import tocsin
from tocsin import TocsinError
from tocsin.detectors import KNN, Detector, Hotelling, IsolationForest, Logistic
from tocsin.ensembles import (
    Bagging,
    Ensemble,
    FeatureBagging,
    IterativeRemoval,
    NoiseInjection,
    Parametric,
    RotatedBagging,
    Select,
    VariableSubsampling,
    combine,
    normalise,
)

X = np.random.default_rng(0).normal(size=(200, 9)) * np.arange(1, 10)
NEW = np.random.default_rng(1).normal(size=(40, 9)) * np.arange(1, 10) * 1.5


class Spy(Detector):
    """Keeps the rows that it was given."""

    fits: ClassVar[list] = []

    def learn(self, rows):
        self.seen_ = rows.table
        self.fits.append(len(rows))

    def score_rows(self, rows):
        return np.abs(rows.table[:, 0])


def seen_by_members(kind, values=X, **settings):
    ensemble = kind(Spy(), n_estimators=60, calibration="quota", **settings).fit(values)
    return [member.detector.seen_ for member in ensemble.members_]


@pytest.mark.parametrize(("width", "counts"), [(9, {5, 6, 7, 8}), (4, {2, 3}), (2, {1}), (1, {1})])
def test_feature_bagging_gives_from_half_to_all_but_one_of_the_columns(width, counts):
    seen = seen_by_members(FeatureBagging, X[:, :width])
    assert {own.shape[1] for own in seen} == counts
    assert all(len(set(own[0]) & set(X[0])) == own.shape[1] for own in seen)


@pytest.mark.parametrize(("width", "count"), [(9, 4), (4, 3), (2, 2), (1, 1)])
def test_rotated_bagging_projects_standardised_rows_on_orthonormal_directions(width, count):
    for own in seen_by_members(RotatedBagging, X[:, :width])[:5]:
        directions = np.linalg.lstsq(zscore(X[:, :width]), own)[0]
        assert_allclose(directions.T @ directions, np.eye(count), atol=1e-9)


def test_bagging_draws_with_replacement_and_no_copy_is_its_own_neighbour():
    seen = seen_by_members(Bagging)
    assert {len(own) for own in seen} == {200}
    distinct = np.mean([len(np.unique(own, axis=0)) for own in seen]) / 200
    assert distinct == pytest.approx(1 - 1 / np.e, abs=0.02)
    one = Bagging(KNN(1), n_estimators=1).fit(X)
    assert one.training_scores_.min() > one.anomaly_score(X).min() + 1


def test_variable_subsampling_draws_sizes_uniformly_without_replacement():
    seen = seen_by_members(VariableSubsampling, min_samples=20, max_samples=100)
    sizes = [len(own) for own in seen]
    assert sizes == [len(np.unique(own, axis=0)) for own in seen]
    assert 20 <= min(sizes) < 30 and 90 < max(sizes) <= 100
    assert np.mean(sizes) == pytest.approx(60, abs=8)
    assert {len(own) for own in seen_by_members(VariableSubsampling, X[:30])} == {30}


def test_noise_is_a_share_of_each_columns_spread():
    noise = np.concatenate([own - X for own in seen_by_members(NoiseInjection, noise=0.1)])
    assert_allclose(noise.std(axis=0), 0.1 * X.std(axis=0), rtol=0.03)


def test_parametric_members_draw_from_their_ranges():
    ranges = {"n_neighbors": (2, 4), "method": ["kth", "mean"]}
    members = Parametric(KNN(), ranges, n_estimators=40, calibration="quota").fit(X).members_
    drawn = {(member.detector.n_neighbors, member.detector.method) for member in members}
    assert drawn == {(k, method) for k in (2, 3, 4) for method in ("kth", "mean")}


def test_with_no_ranges_only_the_seed_differs():
    ensemble = Parametric(IsolationForest(5), n_estimators=4, calibration="quota").fit(X)
    assert len({member.detector.random_state for member in ensemble.members_}) == 4
    assert len(ensemble.member_scores(NEW).T.drop_duplicates()) == 4


@pytest.mark.parametrize(
    ("normaliser", "combiner"),
    [
        ("zscore", "mean"),
        ("minmax", "max"),
        ("rank", "median"),
        ("probability", "vote"),
        ("zscore", "thresh"),
        ("zscore", "mean_rank"),
        ("zscore", "aom"),
        ("minmax", "moa"),
    ],
)
def test_an_ensemble_equals_its_members_joined_by_hand(normaliser, combiner, tmp_path):
    members = [KNN().fit(X), Hotelling().fit(X)]
    training = np.column_stack([member.training_scores_ for member in members])
    scores = np.column_stack([member.anomaly_score(NEW) for member in members])
    expected = combine(
        normalise(scores, normaliser, reference=training),
        combiner,
        reference=normalise(training, normaliser),
    )
    model = tocsin.fit(X, detector=Ensemble(members, normaliser=normaliser, combiner=combiner))
    model.save(tmp_path / "model")
    found = tocsin.load(tmp_path / "model").score(NEW)["score"]
    assert_allclose(found.clip(upper=1) if combiner == "vote" else found, expected, atol=1e-9)


def test_a_unanimous_vote_can_alarm_at_a_low_rate():
    history, later = np.split(np.random.default_rng(0).normal(size=(3000, 3)), [1000])
    members = [KNN(), KNN(20), Hotelling(), IsolationForest()]
    ensemble = Ensemble(members, combiner="vote").fit(history)
    outliers = 6 * later[:20] / np.linalg.norm(later[:20], axis=1, keepdims=True)
    assert (ensemble.predict(outliers) == -1).sum() >= 15
    assert (ensemble.predict(later) == -1).mean() < 0.01


@pytest.mark.parametrize(("size", "sizes"), [(1, {1}), ((2, 3), {2, 3})])
def test_the_subspace_size_can_be_set(size, sizes):
    bagged = FeatureBagging(Hotelling(), subspace_size=size, calibration="quota").fit(X)
    assert {len(member.view.positions) for member in bagged.members_} == sizes
    with pytest.raises(tocsin.TocsinError, match="subspace_size"):
        FeatureBagging(subspace_size=X.shape[1] + 1).fit(X)


def test_select_prunes_the_members_of_a_bagged_ensemble(tmp_path):
    rows = np.random.default_rng(0).normal(size=(400, 4))
    rows[:20, :3] += 6
    bagged = FeatureBagging(Hotelling(), subspace_size=1)
    tocsin.fit(rows, detector=Select(bagged), calibration="quota").save(tmp_path / "model")
    kept = tocsin.load(tmp_path / "model").detector.members_
    noisy = [
        np.mean([member.view.positions[0] == 3 for member in members])
        for members in (kept, bagged.set_params(calibration="quota").fit(rows).members_)
    ]
    assert 0 < len(kept) < 20
    assert noisy[0] < noisy[1] / 2


def test_weights_tilt_the_mean():
    ensemble = Ensemble([KNN(), Hotelling()], weights=[3, 1]).fit(X)
    assert_allclose(ensemble.anomaly_score(NEW), ensemble.member_scores(NEW) @ [0.75, 0.25])


def test_nested_ensembles_are_the_same_for_any_threads_and_after_loading(tmp_path):
    inner = VariableSubsampling(RotatedBagging(KNN(1), n_estimators=2), n_estimators=3)
    nested = Select([inner, FeatureBagging(IterativeRemoval(Hotelling()), n_estimators=2)])
    tocsin.fit(X, detector=nested, n_jobs=1).save(tmp_path / "model")
    assert_array_equal(
        tocsin.load(tmp_path / "model").score(NEW)["score"],
        tocsin.fit(X, detector=nested, n_jobs=4).score(NEW)["score"],
    )
    assert not hasattr(inner, "members_")


def test_a_training_row_is_not_its_own_neighbour_however_deep_it_lies():
    values = np.vstack([X, X.max(axis=0) * 5])
    nested = RotatedBagging(Bagging(KNN(1), n_estimators=2), n_estimators=2).fit(values)
    assert nested.training_scores_[-1] > 3 * nested.training_scores_[:-1].max()


def test_members_are_not_calibrated_one_by_one():
    Spy.fits.clear()
    FeatureBagging(Spy(), n_estimators=3).fit(X)
    assert sorted(Spy.fits) == [160] * 15 + [200] * 3


def test_an_unsupervised_member_beside_a_supervised_one_sees_only_normal_rows():
    labels = X[:, 0] + X[:, 1] / 4 + np.resize([-1, 1], 200) > 1.5
    ensemble = Ensemble([Logistic(), Spy()], false_alarm_rate=0.05).fit(X, labels)
    assert_array_equal(ensemble.members_[1].detector.seen_, X[~labels])


def test_memory_does_not_grow_as_rows_times_members():
    values = np.random.default_rng(0).normal(size=(200_000, 2))
    ensemble = VariableSubsampling(Hotelling(), n_estimators=100, n_jobs=1)
    Hotelling().fit(values[:100])
    tracemalloc.start()
    ensemble.fit(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 100 * 8 / 2


@pytest.mark.parametrize(
    ("ensemble", "message"),
    [
        (Ensemble([]), "at least one"),
        (Ensemble([KNN]), "such as KNN"),
        (Ensemble([KNN()], weights=[1, 2]), "weights"),
        (Bagging(n_estimators=0), "n_estimators"),
        (Bagging(combiner="sum"), "mean, max"),
        (VariableSubsampling(min_samples=100, max_samples=50), "max_samples"),
        (Parametric(KNN(), {"depth": [1]}), "no parameter 'depth'"),
        (Parametric(KNN(), {"n_neighbors": 5}), "list of choices"),
        (Parametric(KNN(), [1, 5]), "ranges"),
        (Parametric("knn"), "such as KNN"),
    ],
)
def test_mistakes_are_named(ensemble, message):
    with pytest.raises(TocsinError, match=message):
        ensemble.fit(X)
