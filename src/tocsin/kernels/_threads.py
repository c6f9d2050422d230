"""Spread work over threads without changing its result."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from numbers import Integral
from typing import TypeVar

from tocsin.errors import TocsinError
from tocsin.kernels._blas import one_blas_thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)


def thread_count() -> int:
    """How many threads the current job may use."""
    return _budget.get() or _cores()


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Run a block on `n_jobs` threads. None keeps the current limit; -1 is every core.

    Those threads are Tocsin's own. Meanwhile BLAS gets one.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise TocsinError(f"n_jobs must be a count of threads, or -1 for all; got {n_jobs!r}.")
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(1, _cores() + 1 + n_jobs)
    token = _budget.set(n_jobs or _budget.get())
    try:
        with one_blas_thread:
            yield
    finally:
        _budget.reset(token)


def parallel_map(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """`function` of each item, in order. Nested calls share the threads of the outermost."""
    items = list(items)
    budget = thread_count()
    workers = min(budget, len(items))
    if workers <= 1:
        return [function(item) for item in items]

    def run(item: _Item) -> _Result:
        _budget.set(budget // workers)
        return function(item)

    # A pool per call leaves no threads behind for a fork to inherit.
    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(copy_context().run, run, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
