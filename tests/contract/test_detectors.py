"""The six invariants, for every registered detector."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from contract.subjects import NAMES, data, fitted, make, new_rows
from numpy.testing import assert_allclose, assert_array_equal

from tocsin import TocsinError
from tocsin.model.persistence._codec import decode, encode
from tocsin.registry import detector_class, stable_name

pytestmark = pytest.mark.parametrize("name", NAMES)


def state_of(detector):
    """All that a model file would hold of it."""
    arrays = []
    tree = encode(detector, lambda array: arrays.append(array.copy()) or len(arrays) - 1)
    return tree, arrays


def fingerprint(detector):
    tree, arrays = state_of(detector)
    return tree, [array.tobytes() for array in arrays]


def test_its_name_leads_to_it_and_back(name):
    assert stable_name(detector_class(name)) == name
    assert detector_class(name).__doc__


def test_the_signs_agree(name):
    detector, rows = fitted(name), new_rows(name)
    scores = detector.anomaly_score(rows)
    alarms = scores > detector.threshold_
    assert_array_equal(detector.score_samples(rows), -scores)
    assert_array_equal(detector.decision_function(rows) < 0, alarms)
    assert_array_equal(detector.predict(rows), np.where(alarms, -1, 1))
    if detector.false_alarm_rate is not None:
        assert_array_equal(detector.p_value(rows) <= detector.false_alarm_rate, alarms)
    assert detector.training_scores_.shape == (300,)
    assert np.ptp(scores) > 0


def test_1_a_score_depends_on_no_other_row_but_earlier_ones_of_a_series(name):
    detector, rows = fitted(name), new_rows(name)
    if detector.tags.looks_ahead:
        pytest.skip("only `detect` can use it, and `detect` may look ahead")
    scores = detector.anomaly_score(rows)
    for count in (1, 7, 271):
        assert_array_equal(detector.anomaly_score(rows[:count]), scores[:count])
    if not detector.tags.series:
        assert_array_equal(detector.anomaly_score(rows[::-1]), scores[::-1])
        assert_array_equal(detector.anomaly_score(np.asfortranarray(rows[70:71])), scores[70:71])


def test_1_threads_and_copies_give_the_same_scores(name):
    detector, rows = fitted(name), new_rows(name)
    scores = detector.anomaly_score(rows)
    with ThreadPoolExecutor(4) as pool:
        for again in pool.map(detector.anomaly_score, [rows] * 4):
            assert_array_equal(again, scores)
    assert_array_equal(pickle.loads(pickle.dumps(detector)).anomaly_score(rows), scores)


def test_2_scoring_changes_neither_the_detector_nor_the_data(name):
    detector, rows = fitted(name), new_rows(name)
    before, attributes = fingerprint(detector), set(vars(detector))
    detector.anomaly_score(rows)
    assert_array_equal(rows, new_rows(name))
    assert (fingerprint(detector), set(vars(detector))) == (before, attributes)


def test_3_the_seed_decides_the_model_whatever_the_threads(name):
    values, labels = data(name)
    for n_jobs in (1, 3):
        twin = make(name, n_jobs=n_jobs).fit(values, labels)
        assert fingerprint(twin) == fingerprint(fitted(name))
        assert_array_equal(
            twin.anomaly_score(new_rows(name)), fitted(name).anomaly_score(new_rows(name))
        )
    assert_array_equal(values, data(name)[0])


def test_4_finite_input_gives_finite_scores(name):
    rows = new_rows(name, 120)
    rows[60:66] = np.array([[1e300], [-1e300], [1e-300], [0], [1e18], [1.7e308]]) * [1, -1, 1]
    assert np.isfinite(fitted(name).anomaly_score(rows)).all()
    assert (fitted(name).p_value(rows) > 0).all()


@pytest.mark.parametrize("flaw", ["constant", "copies", "huge", "wide", "one column"])
def test_4_awkward_training_rows_give_finite_scores(name, flaw):
    values, labels = data(name, 60)
    values = {
        "constant": np.ones_like(values),
        "copies": np.sign(values),
        "huge": values * [1e300, 1, 1e-300],
        "wide": np.random.default_rng(0).normal(size=(60, 70)),
        "one column": values[:, :1],
    }[flaw]
    if name in ("conditional", "logistic") and flaw == "wide":  # No regression fits that.
        with pytest.raises(TocsinError, match="rows"):
            make(name).fit(values, labels)
        return
    detector = make(name).fit(values, labels)
    assert np.isfinite(detector.training_scores_).all()
    assert np.isfinite(detector.anomaly_score(values[::-1] + 1)).all()
    assert np.isfinite(detector.threshold_)


def test_4_units_and_offsets_change_no_score(name):
    def converted(values):
        return values * [1e-9, 1, 1e6] + [0, 1.7e9, -3e6]

    values, labels = data(name)
    twin = make(name).fit(converted(values), labels)
    expected = fitted(name).anomaly_score(new_rows(name))
    scores = twin.anomaly_score(converted(new_rows(name)))
    assert_allclose(scores, expected, rtol=1e-3, atol=1e-3 * np.std(expected))
    assert twin.threshold_ == pytest.approx(fitted(name).threshold_, rel=1e-2)


def test_5_the_threshold_comes_from_scores_of_unseen_rows(name):
    """With many columns, a scorer flatters the rows that it saw, and they would set it too low."""
    detector = make(name, false_alarm_rate=0.1)
    if detector.tags.series:
        pytest.skip("a series is calibrated on blocks, which its own tests cover")
    rng = np.random.default_rng(0)
    labels = data(name, 200)[1]
    detector.fit(rng.normal(size=(200, 40)), labels)
    assert np.mean(detector.predict(rng.normal(size=(1000, 40))) == -1) < 0.18


def test_6_its_saved_state_gives_the_same_scores(name):
    tree, arrays = state_of(fitted(name))
    loaded, rows = decode(tree, arrays.__getitem__), new_rows(name)
    assert_array_equal(loaded.anomaly_score(rows), fitted(name).anomaly_score(rows))
    assert_array_equal(loaded.p_value(rows), fitted(name).p_value(rows))


@pytest.mark.parametrize(
    "setting", [{"false_alarm_rate": 5}, {"calibration": "guess"}, {"n_jobs": 0}], ids=str
)
def test_a_bad_setting_is_a_clear_error(name, setting):
    with pytest.raises(TocsinError):
        make(name, **setting).fit(*data(name, 60))
