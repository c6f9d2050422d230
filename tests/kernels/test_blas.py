from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import tocsin
from tocsin.detectors import Hotelling
from tocsin.kernels import _blas, thread_limit

OPENBLAS = _blas._pools()
pytestmark = pytest.mark.skipif(not OPENBLAS, reason="NumPy does not use OpenBLAS's own threads")


def threads():
    return {pool.num_threads for pool in OPENBLAS}


@pytest.fixture(autouse=True)
def _three_threads():
    with ThreadpoolController().limit(limits=3, user_api="blas"):
        yield


def test_a_fit_runs_on_one_blas_thread_and_restores_the_callers_even_if_it_fails(monkeypatch):
    seen = []

    def fail(_self, _rows):
        seen.append(threads())
        raise ZeroDivisionError

    monkeypatch.setattr(Hotelling, "learn", fail)
    with pytest.raises(ZeroDivisionError):
        tocsin.fit(np.random.default_rng(0).normal(size=(50, 2)), detector=Hotelling())
    assert seen == [{1}] and threads() == {3}


def test_the_last_of_two_overlapping_jobs_restores_the_limit():
    started, may_end = Event(), Event()

    def later_job():
        with thread_limit(None):
            started.set()
            may_end.wait(60)

    with ThreadPoolExecutor(1) as pool:
        with thread_limit(None):
            job = pool.submit(later_job)
            started.wait(60)
        meanwhile = threads()
        may_end.set()
        job.result()
        assert meanwhile == {1} and threads() == {3}
