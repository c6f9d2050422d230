"""Keep OpenBLAS to one thread while Tocsin works.

Its idle threads spin, so when other work shares the cores a small product can take many times
as long. Its limit is one for the whole process: the first job to start sets it, and the last to end
restores it. Libraries whose limit belongs to each thread, such as MKL, are left alone.
"""

from functools import cache
from threading import Lock
from typing import Any


class _OneThread:
    def __init__(self) -> None:
        self._lock, self._jobs = Lock(), 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs:
                self._before = [
                    (pool, count) for pool in _pools() if (count := pool.num_threads) > 1
                ]
                for pool, _ in self._before:
                    _resize(pool, 1)
            self._jobs += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                for pool, count in self._before:
                    _resize(pool, count)


one_blas_thread = _OneThread()


@cache
def _pools() -> list[Any]:
    import scipy.linalg  # noqa: F401  # It brings its own OpenBLAS, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(internal_api="openblas").lib_controllers
    return [pool for pool in found if pool.threading_layer == "pthreads"]


def _resize(pool: Any, threads: int) -> None:
    pool.set_num_threads(threads)
    # Newer threadpoolctl lets only the thread that set a limit change it, until that lets go.
    if hasattr(pool, "clear_controlling_thread"):
        pool.clear_controlling_thread()
