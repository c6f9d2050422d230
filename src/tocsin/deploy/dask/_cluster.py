"""Reach a Dask cluster, or start one that only this machine can reach."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tocsin._extras import require_extra
from tocsin.errors import TocsinError
from tocsin.kernels import thread_count

# A fleet is shared out in at most this many groups of machines, which bounds the number of tasks.
MOST_GROUPS = 32
_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a Dask client of the scheduler at `address`.

    "local" starts one worker process for each thread that the job may use, and stops them after.
    """
    require_extra("dask")
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        if address == "local":
            client = Client(stack.enter_context(_local_cluster()))
        else:
            try:
                client = Client(address, timeout=_CONNECT_SECONDS)
            except (OSError, ValueError, RuntimeError) as error:
                raise TocsinError(
                    f"No Dask scheduler answers at {address!r} ({error}). "
                    "`cluster` takes 'local' or an address such as tcp://scheduler:8786."
                ) from error
        try:
            yield stack.enter_context(client)
        except KilledWorker as error:
            raise TocsinError(
                f"Every worker that took the task {error.task!r} died. They may be short of memory."
            ) from error


def _local_cluster() -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=thread_count(),
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0", "preload": [__name__]},
        preload=[__name__],
        silence_logs=logging.CRITICAL,
    )


def dask_setup(node: Any) -> None:
    """Dask calls this as a scheduler or a worker starts. No setting keeps their web port shut."""
    node.http_server.stop()
