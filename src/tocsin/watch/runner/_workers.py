"""Named threads, each of which is replaced when its settings change."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple


def collect_seldom() -> None:
    """A full collection of garbage walks every model, and would take a third of a fleet's round."""
    gc.set_threshold(*gc.get_threshold()[:2], 300)


def tune_interpreter() -> None:
    """For a process that has started up, and now runs rounds beside a console and couriers."""
    gc.freeze()
    collect_seldom()
    # A thread gives up the interpreter's lock for each row that it reads from SQLite, and by
    # default waits 5 ms to get it back from a busy round.
    sys.setswitchinterval(1e-4)


class Job(NamedTuple):
    """`run` returns soon after its event is set. A job with equal `settings` is the same job."""

    settings: object
    run: Callable[[threading.Event], None]


class _Worker(threading.Thread):
    def __init__(self, job: Job, predecessor: threading.Thread | None) -> None:
        super().__init__(daemon=True)  # One that is cut short loses nothing.
        self.job, self.stopping, self._predecessor = job, threading.Event(), predecessor

    def run(self) -> None:
        if self._predecessor:
            self._predecessor.join()
            self._predecessor = None
        if not self.stopping.is_set():
            self.job.run(self.stopping)


class Workers:
    """A new thread waits for the one that it replaces, and for no other."""

    def __init__(self) -> None:
        self._workers: dict[str, _Worker] = {}

    def assign(self, jobs: Mapping[str, Job]) -> None:
        """Run these jobs and no others. Returns once those that were left out have ended."""
        dropped = [self._workers.pop(name) for name in self._workers.keys() - jobs.keys()]
        for worker in dropped:
            worker.stopping.set()
        for name, job in jobs.items():
            old = self._workers.get(name)
            if old is None or old.job.settings != job.settings:
                if old:
                    old.stopping.set()
                (worker := _Worker(job, old)).start()
                self._workers[name] = worker
        for worker in dropped:
            worker.join()

    def stop(self, grace_seconds: float) -> None:
        workers, deadline = list(self._workers.values()), time.monotonic() + grace_seconds
        for worker in workers:
            worker.stopping.set()
        for worker in workers:
            worker.join(max(0, deadline - time.monotonic()))
