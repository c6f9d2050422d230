from contextlib import contextmanager

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from tocsin import TocsinError
from tocsin._feedback import collect_notices, progress_display
from tocsin.kernels._profile import join, windows_of
from tocsin.series import matrix_profile
from tocsin.series.windows import _profile


def normalised(values, window, floor):
    windows = sliding_window_view(values, window)
    windows = windows - windows[:, :1]
    windows = windows - windows.mean(axis=1, keepdims=True)
    return windows / np.maximum(windows.std(axis=1, keepdims=True), floor)


def brute_force(values, window, floor=1e-300):
    shapes = normalised(values, window, floor)
    distances, starts = cdist(shapes, shapes), np.arange(len(shapes))
    distances[np.abs(starts[:, None] - starts) <= np.ceil(window / 4)] = np.nan
    return np.fmin.reduce(distances, axis=1)


def walk(length, seed=0):
    return np.random.default_rng(seed).normal(size=length).cumsum()


def wave(length=600):
    return np.sin(np.arange(length) * np.pi / 10)


@pytest.mark.parametrize(("length", "window"), [(1300, 50), (900, 7), (400, 300), (30, 4)])
def test_matches_brute_force(length, window):
    values = walk(length)
    np.testing.assert_allclose(
        matrix_profile(values, window), brute_force(values, window), rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("trouble", ["spike", "step", "fading", "exact repeats"])
def test_keeps_its_digits(trouble):
    values, steps = walk(1000), np.arange(1000)
    values = {
        "spike": values + 1e12 * (steps == 200),
        "step": values + 1e9 * (steps > 500),
        "fading": np.diff(values, prepend=0) * 10.0 ** (-steps / 60),
        "exact repeats": wave(1000),
    }[trouble]
    found = matrix_profile(values, 30, noise_floor=0)
    np.testing.assert_allclose(found, brute_force(values, 30), rtol=0, atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1.7e9)])
def test_units_and_offsets_do_not_matter(scale, offset):
    values = walk(500)
    found = matrix_profile(values * scale + offset, 25)
    np.testing.assert_allclose(found, matrix_profile(values, 25), atol=1e-5)


def test_threads_do_not_matter():
    one, three = (matrix_profile(walk(3000), 40, n_jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_a_gap_is_nan_and_the_bump_ranks_first():
    values = wave()
    values[300] += 2
    values[100] = np.nan
    profile = matrix_profile(values, 20)
    assert np.flatnonzero(np.isnan(profile)).tolist() == list(range(81, 101))
    assert 281 <= np.nanargmax(profile) <= 300
    np.testing.assert_allclose(profile, brute_force(values, 20), atol=1e-6)


def test_noise_on_a_flat_stretch_is_not_a_shape():
    values = wave(800)
    values[200:300] = values[500:600] = 0
    values += 1e-4 * np.random.default_rng(0).normal(size=800)
    assert matrix_profile(values, 20)[200:280].max() < 0.2
    assert matrix_profile(values, 20, noise_floor=0)[200:280].min() > 2
    found = matrix_profile(values, 20, noise_floor=0.05)
    np.testing.assert_allclose(found, brute_force(values, 20, 0.05), atol=1e-9)


def test_degenerate_series():
    assert (matrix_profile(np.full(50, 0.1), 8) == 0).all()
    assert np.isnan(matrix_profile(np.full(50, np.nan), 8)).all()
    assert np.isnan(matrix_profile(walk(10), 8)).all()


@pytest.mark.parametrize("banned", [range(0), range(-20, 35), range(900, 950), range(-900, -850)])
def test_a_join_of_two_series_matches_brute_force(banned):
    own, other = walk(520), walk(700, seed=1)
    own[100] = other[300] = 1e10
    wanted = np.random.default_rng(0).random(681) < 0.7
    distances = cdist(normalised(own, 20, 1e-9), normalised(other, 20, 1e-9))
    distances[:, ~wanted] = np.inf
    distances[np.isin(np.arange(681) - np.arange(501)[:, None], banned)] = np.inf
    queries = windows_of(own, 20, 1e-9, np.ones(501, dtype=bool))
    found, nearest = join(queries, windows_of(other, 20, 1e-9, wanted), banned)
    np.testing.assert_allclose(found, distances.min(axis=1), atol=1e-6)
    np.testing.assert_allclose(found, distances[np.arange(501), nearest], atol=1e-9)


def test_a_long_job_is_announced_first_and_reports_all_its_progress(monkeypatch):
    monkeypatch.setattr(_profile, "_SLOW_PAIRS", 1000)
    done = []

    @contextmanager
    def display(task, total):
        assert "quadratic" in heard[0]
        yield done.append
        assert sum(done) == total

    token = progress_display.set(display)
    with collect_notices() as heard:
        matrix_profile(walk(1000), 20)
    progress_display.reset(token)
    assert len(done) > 1


@pytest.mark.parametrize(
    ("values", "window", "message"),
    [
        (np.zeros(10), 11, "longer than"),
        (np.zeros(10), 1, "at least 2"),
        (np.zeros(10), 2.5, "whole number"),
        (np.zeros((10, 2)), 4, "one series"),
        (["a", "b"], 2, "needs numbers"),
    ],
)
def test_mistakes_are_named(values, window, message):
    with pytest.raises(TocsinError, match=message):
        matrix_profile(values, window)
