"""The checks. Each one's docstring is the rule, as it is quoted to a detector that breaks it."""

import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows
from tocsin.errors import TocsinError
from tocsin.model.persistence import decode, encode, saved_state
from tocsin.testing._subject import MODEL_RATE, Subject


def ranking(subject: Subject) -> None:
    """A higher score is stranger, and an alarm is a score above the threshold."""
    detector, rows = subject.fitted, subject.new_rows()
    scores = detector.anomaly_score(rows)
    _require(scores[70::100].mean() > np.median(scores), "outliers score below ordinary rows")
    alarms = scores > detector.threshold_
    assert_array_equal(detector.score_samples(rows), -scores)
    assert_array_equal(detector.predict(rows), np.where(alarms, -1, 1))
    if detector.false_alarm_rate is not None:
        assert_array_equal(detector.p_value(rows) <= detector.false_alarm_rate, alarms)


def independence(subject: Subject) -> None:
    """A score depends on no other row of the batch, except earlier rows of a series."""
    detector, rows = subject.fitted, subject.new_rows()
    if detector.tags.looks_ahead:
        return
    scores = detector.anomaly_score(rows)
    for count in (1, 7, 271):
        assert_array_equal(detector.anomaly_score(rows[:count]), scores[:count])
    if not detector.tags.series:
        assert_array_equal(detector.anomaly_score(rows[::-1]), scores[::-1])
        assert_array_equal(detector.anomaly_score(np.asfortranarray(rows[70:71])), scores[70:71])


def purity(subject: Subject) -> None:
    """Fitting and scoring leave the caller's data as it was, and scoring the detector too."""
    (values, labels), rows = subject.data(), subject.new_rows()
    detector = subject.make().fit(values, labels)
    before = _fingerprint(detector), set(vars(detector))
    detector.anomaly_score(rows)
    assert_array_equal(values, subject.data()[0])
    assert_array_equal(rows, subject.new_rows())
    _require((_fingerprint(detector), set(vars(detector))) == before, "scoring changed it")


def threads(subject: Subject) -> None:
    """Several threads, and a copy sent to another process, give the same scores."""
    detector, rows = subject.fitted, subject.new_rows()
    scores = detector.anomaly_score(rows)
    with ThreadPoolExecutor(4) as pool:
        for again in pool.map(detector.anomaly_score, [rows] * 4):
            assert_array_equal(again, scores)
    state = pickle.loads(pickle.dumps(vars(detector)))  # Its class may be local to a test.
    (copy := subject.make()).__dict__.update(state)
    assert_array_equal(copy.anomaly_score(rows), scores)


def seed(subject: Subject) -> None:
    """One `random_state` gives one model, whatever `n_jobs` is."""
    rows = subject.new_rows()
    for n_jobs in (1, 3):
        twin = subject.make(n_jobs=n_jobs).fit(*subject.data())
        _require(_fingerprint(twin) == _fingerprint(subject.fitted), "two fits differ")
        assert_array_equal(twin.anomaly_score(rows), subject.fitted.anomaly_score(rows))


def finite(subject: Subject) -> None:
    """Finite input gives finite scores, even if huge or constant. `rows.scaling()` sees to that."""
    rows = subject.new_rows(120)
    rows[60:66] = np.array([[1e300], [-1e300], [1e-300], [0], [1e18], [1.7e308]]) * [1, -1, 1]
    _require(bool((subject.fitted.p_value(rows) > 0).all()), "a huge value has no p-value")
    values, labels = subject.data(60)
    awkward: dict[str, Floats] = {
        "constant columns": np.ones_like(values),
        "many equal rows": np.sign(values),
        "huge and tiny values": values * [1e300, 1, 1e-300],
        "one column": values[:, :1],
    }
    with suppress(TocsinError):  # A method may refuse more columns than rows, if it says so.
        subject.make().learn(_training_rows(subject, wide := _noise(60, 70), labels))
        awkward["more columns than rows"] = wide
    for flaw, training in awkward.items():
        try:
            detector = subject.make().fit(training, labels)
            detector.anomaly_score(training[::-1] + 1)
        except Exception as error:
            raise AssertionError(f"with {flaw}: {error}") from error
        _require(np.isfinite(detector.threshold_), f"with {flaw}, the threshold is not finite")


def units(subject: Subject) -> None:
    """The units and offsets of columns change no score. `rows.scaling()` sees to that."""

    def converted(values: Floats) -> Floats:
        return values * [1e-9, 1, 1e6] + [0, 1.7e9, -3e6]

    (values, labels), rows = subject.data(), subject.new_rows()
    twin = subject.make().fit(converted(values), labels)
    expected = subject.fitted.anomaly_score(rows)
    scores = twin.anomaly_score(converted(rows))
    assert_allclose(scores, expected, rtol=1e-3, atol=1e-3 * np.std(expected))
    assert_allclose(twin.threshold_, subject.fitted.threshold_, rtol=1e-2, atol=1e-9)


def rate(subject: Subject) -> None:
    """New normal rows alarm at about the rate asked for, even if it flatters its training rows."""
    if subject.template.tags.series:  # These few rows are too few blocks to measure a rate on.
        return
    rows = _noise(1200, 40)
    detector = subject.make(false_alarm_rate=0.1).fit(rows[:200], subject.data(200)[1])
    share = np.mean(detector.predict(rows[200:]) == -1)
    _require(share < 0.18, f"asked for 10%, it alarmed on {share:.0%}")


def saving(subject: Subject) -> None:
    """All that it learns is arrays, numbers, lists or dicts, in attributes that end with "_"."""
    detector, rows = subject.fitted, subject.new_rows()
    tree, arrays = _encoded(detector)
    parameters, fitted = decode(tree, arrays.__getitem__)
    (loaded := type(detector)(**parameters)).__dict__.update(fitted)
    assert_array_equal(loaded.anomaly_score(rows), detector.anomaly_score(rows))
    assert_array_equal(loaded.p_value(rows), detector.p_value(rows))


def verdicts(subject: Subject) -> None:
    """In a model, every row with a value is scored, and every alarm has a reason."""
    if subject.template.tags.looks_ahead:
        return
    result = subject.model.score(subject.new_frame())
    assert_array_equal(result["status"].iloc[[20, 40]], ["partial", "unscored"])
    assert_array_equal(np.flatnonzero(result["score"].isna()), [40])
    assert_array_equal(result["alarm"], result["p_value"] <= MODEL_RATE)
    assert_array_equal(result["reason"].str.contains(r"\b[abc] = "), result["alarm"])
    _require(result["alarm"].any(), "no outlier alarms")


def streaming(subject: Subject) -> None:
    """A stream equals one batch. In a series, `history` must cover every row that a score reads."""
    if subject.template.tags.looks_ahead:
        return
    rows, stream = subject.new_frame(), subject.model.stream()
    chunks = [stream.update(rows.iloc[a:b]) for a, b in [(0, 1), (1, 70), (70, 71), (71, 300)]]
    pd.testing.assert_frame_equal(pd.concat(chunks), subject.model.score(rows), check_exact=True)


CHECKS: tuple[Callable[[Subject], None], ...] = (
    ranking, independence, purity, threads, seed, finite, units, rate, saving, verdicts, streaming,
)  # fmt: skip


def _require(condition: Any, failure: str) -> None:
    if not condition:
        raise AssertionError(failure)


def _noise(rows: int, columns: int) -> Floats:
    return np.random.default_rng(0).normal(size=(rows, columns))


def _training_rows(subject: Subject, values: Floats, labels: Any) -> Rows:
    flags = None if labels is None else labels == 1
    return Rows.of(values, training=True, in_time=subject.template.tags.series, labels=flags)


def _encoded(detector: Detector) -> tuple[Any, list[np.ndarray]]:
    arrays: list[np.ndarray] = []

    def store(array: np.ndarray) -> int:
        arrays.append(array.copy())
        return len(arrays) - 1

    return encode(saved_state(detector), store), arrays


def _fingerprint(detector: Detector) -> tuple[Any, list[bytes]]:
    tree, arrays = _encoded(detector)
    return tree, [array.tobytes() for array in arrays]
