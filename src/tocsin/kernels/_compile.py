"""The one way a kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from tocsin._feedback import logger
from tocsin.kernels._cache import KernelCache

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first call, cache on disk where that is possible, and release the GIL.

    Threads come from `kernels._threads`: Numba's own `parallel=True` aborts under several calling
    threads or after a fork. There is no `fastmath`, which would drop NaN handling and let a row's
    score depend on its place in the batch.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No writable folder for the cache, as in a read-only container.
        compiled._cache = KernelCache(function)
    return cast(_Function, compiled)


class _FirstCompile(event.Listener):
    """Explains the pause. Numba raises this event only when its cache has no answer."""

    announced = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.announced and compiling.data["dispatcher"].__module__.startswith("tocsin."):
            self.announced = True
            logger.warning("Compiling this job's kernels. Later runs reuse them.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())
