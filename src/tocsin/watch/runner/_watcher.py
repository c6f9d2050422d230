"""Run a file's monitors and couriers: once, or each in a thread of its own beside the console."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tocsin._feedback import counted
from tocsin.deploy.http import Access, listening
from tocsin.tables.io import owned_folder
from tocsin.watch.console import create_app
from tocsin.watch.monitor import Journal, Monitor, retire_monitors
from tocsin.watch.notify import Alertmanager, Courier, Receiver, Webhook
from tocsin.watch.settings import WatchSettings, WebhookSettings, read_settings
from tocsin.watch.store import Store

_OUTBOX_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class MonitorOutcome:
    name: str
    new_rows: int
    machines: int
    learning: int
    open_incidents: int
    problem: str | None


@dataclass(frozen=True)
class Outcome:
    """What `--once` did. `undelivered` counts what each receiver has yet to accept."""

    monitors: list[MonitorOutcome]
    undelivered: dict[str, int]
    failed: bool

    def __str__(self) -> str:
        lines = [
            f"{own.name}: {counted(own.new_rows, 'new row')}, {counted(own.machines, 'machine')}"
            + (f" ({own.learning:,} learning)" if own.learning else "")
            + f", {counted(own.open_incidents, 'open incident')}."
            + (f" Failing: {own.problem}" if own.problem else "")
            for own in self.monitors
        ]
        waiting = self.undelivered.items()
        lines += [
            f"{name}: {counted(count, 'notification')} undelivered." for name, count in waiting
        ]
        return "\n".join(lines)


class Watcher:
    """Making one checks the file, and nothing else. `log` gets each line of the log."""

    def __init__(self, file: Path, log: Callable[[str], None]) -> None:
        self._settings, secrets = read_settings(file)
        self._journal = Journal(log, secrets)
        self._problems: dict[str, str | None] = {}
        self._stop = threading.Event()

    def once(self) -> Outcome:
        """Take what is there, and send what is due."""
        with self._started(self._settings.console_url) as (store, monitors, couriers):
            before = store.feeds()
            with ThreadPoolExecutor() as pool:
                try:
                    list(pool.map(self._catch_up, monitors))
                    list(pool.map(self._deliver, couriers))
                finally:
                    self._stop.set()
            outcomes = []
            for name in (own.name for own in self._settings.monitor):
                feed, fleet = store.feeds()[name], store.machines(name)
                open_now = sum(not own.part_of for own in store.open_incidents(name))
                counts = len(fleet), sum(own.learning for own in fleet), open_now
                restarted = feed.started_at != before[name].started_at
                new_rows = feed.rows - (0 if restarted else before[name].rows)
                outcomes.append(MonitorOutcome(name, new_rows, *counts, feed.problem))
            failed = any(own.problem for own in outcomes) or any(self._problems.values())
            return Outcome(outcomes, store.undelivered(), failed)

    def run(self, access: Access, announce: Callable[[str], None]) -> None:
        """Until a signal ends it. `announce` gets the console's URL once that is open."""
        with (
            listening(access) as listener,
            self._started(self._settings.console_url or listener.url) as (_, monitors, couriers),
        ):
            app = create_app(self._settings.state, access, self._problems)
            threads = [threading.Thread(target=self._watch, args=[own]) for own in monitors]
            threads += [threading.Thread(target=self._carry, args=[own]) for own in couriers]
            gc.freeze()
            for thread in threads:
                thread.daemon = True  # One that is cut short loses nothing.
                thread.start()
            try:
                listener.run(app, on_start=lambda: announce(listener.url))
            finally:
                self._stop.set()
                deadline = time.monotonic() + _GRACE_SECONDS
                for thread in threads:
                    thread.join(max(0, deadline - time.monotonic()))

    @contextmanager
    def _started(self, console: str | None) -> Iterator[tuple[Store, list[Monitor], list[Courier]]]:
        settings = self._settings
        with owned_folder(settings.state), ExitStack() as stack:

            def connected() -> Store:
                return stack.enter_context(Store(settings.state, create=True))

            store = connected()
            receivers = [stack.enter_context(closing(own)) for own in _receivers(settings, console)]
            names = [receiver.name for receiver in receivers]
            self._problems.update(dict.fromkeys(names))
            for name, count in store.undelivered().items():
                if name not in names:
                    dropped = counted(count, "notification")
                    self._journal.say(name, f"It is no longer in the file: {dropped} dropped.")
                    store.drop_outbox(name)
            retire_monitors(store, settings, names)
            monitors = [
                stack.enter_context(
                    closing(Monitor(own, settings, connected(), names, self._journal))
                )
                for own in settings.monitor
            ]
            yield store, monitors, [Courier(receiver, connected()) for receiver in receivers]

    def _catch_up(self, monitor: Monitor) -> None:
        while monitor.run_round(patient=False) and not self._stop.is_set():
            pass

    def _watch(self, monitor: Monitor) -> None:
        while not self._stop.is_set():
            start = time.monotonic()
            if not monitor.run_round():
                self._stop.wait(start + monitor.pause - time.monotonic())

    def _carry(self, courier: Courier) -> None:
        pause = _OUTBOX_SECONDS
        while not self._stop.wait(pause):
            delivered = self._deliver(courier)
            pause = _OUTBOX_SECONDS if delivered else min(2 * pause, _LONGEST_RETRY_SECONDS)

    def _deliver(self, courier: Courier) -> bool:
        name = courier.receiver.name
        try:
            courier.deliver()
        except Exception as error:  # Whatever it is, the messages stay in the outbox.
            self._problems[name] = self._journal.problem(name, error, self._problems[name])
            return False
        if self._problems[name]:
            self._journal.say(name, "It accepts notifications again.")
        self._problems[name] = None
        return True


def _receivers(settings: WatchSettings, console: str | None) -> list[Receiver]:
    """Named by kind and place, so that what waits for a mistyped URL goes to the corrected one."""
    receivers: list[Receiver] = []
    for own in settings.notify:
        kind = Webhook if isinstance(own, WebhookSettings) else Alertmanager
        number = 1 + sum(isinstance(other, kind) for other in receivers)
        receivers.append(kind(f"{kind.__name__.lower()} {number}", own.url, own.headers, console))
    return receivers
