"""Run a file's monitors and couriers: once, or each in a thread of its own beside the console."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tocsin._feedback import counted
from tocsin.deploy.http import Access, listening
from tocsin.errors import TocsinError
from tocsin.tables.io import owned_folder
from tocsin.watch.console import Health, create_app
from tocsin.watch.incidents import Dispatcher
from tocsin.watch.monitor import Journal, MonitorRunner, retire_monitors
from tocsin.watch.notify import Context, Courier, open_receiver, receiver_names
from tocsin.watch.runner._outcome import MonitorOutcome, WatchOutcome
from tocsin.watch.runner._workers import Job, Workers, collect_seldom, tune_interpreter
from tocsin.watch.settings import MonitorSettings, ReceiverSettings, WatchSettings, read_settings
from tocsin.watch.store import SEVERITIES, Incident, Store

_OUTBOX_SECONDS = 0.5
_RESTART_SECONDS = 5
_DISPATCHER = "outbox"
_GRACE_SECONDS = 10
_TEST_TEXT = "This is a test of `tocsin watch`. Nothing is wrong, and you can close it."


class Watcher:
    """Making one checks the file, and nothing else. `log` gets each line of the log.

    A `document` stands for the file's contents.
    """

    def __init__(
        self, file: Path, log: Callable[[str], None], document: dict[str, Any] | None = None
    ) -> None:
        self._file = file
        self._settings, self._secrets = read_settings(file, document=document)
        self._journal, self._health = Journal(log, self._secrets), Health()
        self._stop, self._reload = threading.Event(), threading.Event()
        self._address: str | None = None

    def once(self, *, replay: bool = False) -> WatchOutcome:
        """Take what is there, and send what is due. A `replay` also finds past silences."""
        settings = self._settings
        collect_seldom()
        with self._owned_store() as store, ExitStack() as stack:
            self._tidy(store)
            monitors = [
                stack.enter_context(self._monitor(wanted, settings, replay=replay))
                for wanted in settings.monitor
            ]
            couriers = {
                name: stack.enter_context(self._courier(name, receiver, settings))
                for name, receiver in receiver_names(settings).items()
            }
            before = store.feeds()
            with ThreadPoolExecutor() as pool:
                try:
                    list(pool.map(self._catch_up, monitors))
                    self._post(self._dispatcher(store, settings), patient=False)
                    list(pool.map(self._deliver, couriers, couriers.values()))
                finally:
                    self._stop.set()
            outcomes = [
                MonitorOutcome.since(before[wanted.name], store, monitor.problem)
                for wanted, monitor in zip(settings.monitor, monitors, strict=True)
            ]
            problems = [*(each.problem for each in outcomes), *self._health.receivers.values()]
            return WatchOutcome(outcomes, store.undelivered(), any(problems))

    def run(self, access: Access, announce: Callable[[str], None]) -> None:
        """Until a signal ends it. `announce` gets the console's URL once that is open."""
        with listening(access) as listener, self._owned_store() as store:
            self._address, workers = listener.url, Workers()
            app = create_app(self._settings.state, access, self._health)
            self._tidy(store)
            tune_interpreter()
            try:
                workers.assign(self._jobs())
                threading.Thread(target=self._reload_on_demand, args=[workers], daemon=True).start()
                listener.run(app, on_start=lambda: announce(listener.url))
            finally:
                self._stop.set()
                self._reload.set()
                workers.stop(_GRACE_SECONDS)

    def reload(self) -> None:
        """Have `run` read the file again. Safe to call from a signal handler."""
        self._reload.set()

    def send_test(self) -> dict[str, str | None]:
        """Send each receiver one message, past the outbox. Returns each one's problem, if any."""
        settings, now = self._settings, time.time()
        if not settings.notify:
            raise TocsinError(f"{self._file} has no [[notify]], so there is nobody to send to.")
        first = settings.monitor[0]
        test = Incident(
            id="", monitor=first.name, kind="anomaly", start=now, last=now, reason=_TEST_TEXT,
            opened_at=now, zoned=True, machine="test", labels=first.labels, severity=SEVERITIES[-1],
        )  # fmt: skip
        problems: dict[str, str | None] = {}
        for name, wanted in receiver_names(settings).items():
            try:
                with closing(open_receiver(wanted, self._context(settings))) as receiver:
                    receiver.send(test, [])
                problems[name] = None
            except TocsinError as error:
                problems[name] = self._secrets.hidden(str(error))
        return problems

    # Settings, at the start and after a reload

    def _tidy(self, store: Store) -> None:
        """Let go of monitors and receivers that have left the file, and take its planned work."""
        names = list(receiver_names(self._settings))
        self._health.expect(self._settings.monitor, names)
        for name, count in store.undelivered().items():
            if name not in names:
                dropped = counted(count, "notification")
                self._journal.say(name, f"It is no longer in the file: {dropped} dropped.")
                with store.transaction():
                    store.drop_outbox(name)
        retire_monitors(store, self._settings)
        planned = (each.work(from_file=True) for each in self._settings.planned)
        with store.transaction():
            store.put_planned_of_file(
                [replace(work, note=self._secrets.hidden(work.note)) for work in planned]
            )

    def _jobs(self) -> dict[str, Job]:
        """Each names only the settings that it uses, so a reload restarts no more than it must."""
        settings, receivers = self._settings, receiver_names(self._settings)
        shared = settings.model_copy(
            update={"monitor": [], "notify": [], "planned": [], "console_url": None}
        )
        jobs = {
            f"monitor {monitor.name}": Job(
                (monitor, shared), partial(self._watch, monitor, settings)
            )
            for monitor in settings.monitor
        }
        jobs[_DISPATCHER] = Job(
            (settings.monitor, set(receivers)), partial(self._dispatch, settings)
        )
        labels = [monitor.labels for monitor in settings.monitor]
        for name, receiver in receivers.items():
            carry = partial(self._carry, name, receiver, settings)
            jobs[f"receiver {name}"] = Job((receiver, labels, settings.console_url), carry)
        return jobs

    def _reload_on_demand(self, workers: Workers) -> None:
        subject, health = self._file.name, self._health
        while self._reload.wait() and not self._stop.is_set():
            self._reload.clear()
            try:
                settings, _ = read_settings(self._file, self._secrets)
                if settings.state != self._settings.state:
                    raise TocsinError(f"{self._file}: state: a new folder needs a restart.")
            except Exception as error:
                refusal = TocsinError(f"The old settings stay at work. {error}")
                health.settings = self._journal.problem(subject, refusal, None)
                continue
            try:
                self._settings = settings
                workers.assign(self._jobs())
                with Store(settings.state) as store:
                    self._tidy(store)
                health.settings = None
                self._journal.say(subject, "Its settings are now at work.")
            except Exception as error:
                health.settings = self._journal.problem(subject, error, None)

    # Monitors

    @contextmanager
    def _owned_store(self) -> Iterator[Store]:
        with owned_folder(self._settings.state), Store(self._settings.state, create=True) as store:
            yield store

    @contextmanager
    def _monitor(
        self, wanted: MonitorSettings, settings: WatchSettings, *, replay: bool = False
    ) -> Iterator[MonitorRunner]:
        with (
            Store(settings.state) as store,
            closing(
                MonitorRunner(wanted, settings, store, self._journal, replay=replay)
            ) as monitor,
        ):
            yield monitor

    def _catch_up(self, monitor: MonitorRunner) -> None:
        while monitor.run_round() and not self._stop.is_set():
            pass

    def _watch(
        self, wanted: MonitorSettings, settings: WatchSettings, stop: threading.Event
    ) -> None:
        name, problems = wanted.name, self._health.monitors
        while not stop.is_set():
            with self._restarting(name, problems, stop), self._monitor(wanted, settings) as monitor:
                while not stop.is_set():
                    start, more = time.monotonic(), monitor.run_round()
                    problems[name] = monitor.problem
                    if not more:
                        stop.wait(start + monitor.pause - time.monotonic())

    @contextmanager
    def _restarting(
        self, name: str, problems: dict[str, str | None], stop: threading.Event
    ) -> Iterator[None]:
        """A thread must outlive any error, as when the disk is full while it opens the store."""
        try:
            yield
        except Exception as error:
            problems[name] = self._journal.problem(name, error, problems.get(name))
            stop.wait(_RESTART_SECONDS)

    # Incidents

    def _dispatcher(self, store: Store, settings: WatchSettings) -> Dispatcher:
        return Dispatcher(store, settings, list(receiver_names(settings)))

    def _dispatch(self, settings: WatchSettings, stop: threading.Event) -> None:
        problems = self._health.receivers
        while not stop.is_set():
            with self._restarting(_DISPATCHER, problems, stop), Store(settings.state) as store:
                dispatcher = self._dispatcher(store, settings)
                while not stop.wait(_OUTBOX_SECONDS):
                    self._post(dispatcher, patient=True)
                    problems.pop(_DISPATCHER, None)

    def _post(self, dispatcher: Dispatcher, *, patient: bool) -> None:
        for incident in dispatcher.run(patient=patient):
            self._journal.incident(incident)

    # Receivers

    def _context(self, settings: WatchSettings) -> Context:
        return Context(settings, self._secrets, settings.console_url or self._address)

    @contextmanager
    def _courier(
        self, name: str, wanted: ReceiverSettings, settings: WatchSettings
    ) -> Iterator[Courier]:
        with (
            Store(settings.state) as store,
            closing(open_receiver(wanted, self._context(settings))) as receiver,
        ):
            yield Courier(name, receiver, store)

    def _carry(
        self, name: str, wanted: ReceiverSettings, settings: WatchSettings, stop: threading.Event
    ) -> None:
        while not stop.is_set():
            with (
                self._restarting(name, self._health.receivers, stop),
                self._courier(name, wanted, settings) as courier,
            ):
                while not stop.wait(_OUTBOX_SECONDS):
                    self._deliver(name, courier)

    def _deliver(self, name: str, courier: Courier) -> None:
        problems = self._health.receivers
        try:
            courier.deliver()
        except Exception as error:  # Whatever it is, the messages stay in the outbox.
            problems[name] = self._journal.problem(name, error, problems.get(name))
        else:
            if problems.get(name):
                self._journal.say(name, "It accepts notifications again.")
            problems[name] = None
