"""One monitor's rounds: fetch, score, commit. Nothing that fails here stops another."""

from collections.abc import Collection
from contextlib import suppress
from sqlite3 import Error as StoreError

from tocsin._feedback import collect_notices, counted, notice
from tocsin.errors import TocsinError
from tocsin.runtime import ReloadingModel
from tocsin.watch.incidents import Ledger
from tocsin.watch.monitor._events import EventCounter
from tocsin.watch.monitor._fleet import WatchedFleet
from tocsin.watch.monitor._intake import Intake
from tocsin.watch.monitor._journal import Journal
from tocsin.watch.monitor._learning import ModelSource
from tocsin.watch.monitor._past_silences import PastSilences
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._silence import judge_feed, judge_machines, note_arrivals
from tocsin.watch.monitor._starting import Starter
from tocsin.watch.monitor._upkeep import expire, open_feed, reconcile
from tocsin.watch.settings import MonitorSettings, WatchSettings
from tocsin.watch.sources import Fetched, Source, open_source
from tocsin.watch.store import Machine, Store

_LONGEST_RETRY_SECONDS = 60
_EXPIRY_SECONDS = 60


class MonitorRunner:
    """Belongs to one thread. In a `replay`, gaps between the rows' times count as silences."""

    def __init__(
        self,
        settings: MonitorSettings,
        shared: WatchSettings,
        store: Store,
        journal: Journal,
        *,
        replay: bool = False,
    ) -> None:
        self._settings, self._shared, self._store = settings, shared, store
        self._journal = journal
        self._feed = open_feed(store, settings)
        self._model: ReloadingModel | None = None
        self._models = ModelSource(settings, None)
        self._source: Source | None = None
        self._fleet: WatchedFleet | None = None
        self._logged: str | None = None
        self._expired_at = 0.0
        self._past = PastSilences() if replay else None
        self.pause = settings.every

    def run_round(self) -> bool:
        """Returns whether more work is waiting."""
        with collect_notices(mute=True) as notices:
            try:
                more = self._round()
                self.pause = self._settings.every
            except Exception as error:
                more = False
                self.pause = max(self._settings.every, min(2 * self.pause, _LONGEST_RETRY_SECONDS))
                self._fail(error)
        for text in notices:
            if text.kind != "new normal":  # It names a machine by its id, and is told by name.
                self._journal.notice(self._settings.name, text)
        return more

    @property
    def problem(self) -> str | None:
        """Why its last round failed. This is known even when the store cannot be written."""
        return self._logged

    def close(self) -> None:
        if self._source:
            self._source.close()
        self._source = None

    def _round(self) -> bool:
        fleet, settings = self._ready_fleet(), self._settings
        self._fleet = None  # Until its changes are committed, it is ahead of the store.
        work = self._begin(fleet.ledger)
        if (lessons := fleet.ledger.heed()) is not None:
            fleet.teach(work, lessons)
            self._commit(work)
        self._fleet = fleet
        fetched = self._fetch()
        self._fleet = None
        work, more_rows = self._take(fleet, fetched)
        if not more_rows:
            for member in judge_machines(work, fleet.roster, settings.silence):
                fleet.retire(work, member)
        if due := Starter(fleet).due():
            self._commit(work)  # Pages do not wait for the machines that learn.
            if started := Starter(fleet).start_some(work := self._begin(fleet.ledger), due):
                self._journal.say(settings.name, f"Started to watch {_names(started)}.")
        more, machines = more_rows or bool(due), fleet.roster.machines.values()
        if self._past and not more:
            self._past.judge(work, fleet.roster, settings.silence)
        fleet.ledger.note_progress(more_rows=more_rows, more_work=more)
        self._note_problem(work, _unfit(machines))
        judge_feed(work, machines, settings.silence)
        if not more and work.now > self._expired_at + _EXPIRY_SECONDS:
            expire(work, fleet, self._shared.keep_incidents)
            self._expired_at = work.now
        self._commit(work)
        self._fleet = fleet
        return more

    def _take(self, fleet: WatchedFleet, fetched: Fetched) -> tuple[Round, bool]:
        """Judge what is new. Returns the round, and whether more rows are ready at once."""
        models, settle = self._models, self._settings.source.settle
        work = self._begin(fleet.ledger)
        fleet.ledger.note_progress(more_rows=fetched.more, more_work=True)
        work.feed.cursor = fetched.cursor
        if period := models.bucket:
            ignored = self._settings.keywords.get("ignore") or []
            counter = EventCounter(period, models.keys, settle, models.timezone, ignored)
            counter.add(work, fetched)
            if fetched.more:
                return work, True
            self._commit(work)
            fetched, settle = counter.finished(work := self._begin(fleet.ledger), fleet.roster), 0
            fleet.ledger.note_progress(more_rows=fetched.more, more_work=True)
        arrivals = Intake(models.keys, settle or 0, models.timezone).take(
            work, fetched, fleet.roster
        )
        Starter(fleet).advance(work, arrivals)
        note_arrivals(work, fleet.roster, arrivals)
        if self._past:
            self._past.note(arrivals)
        return work, fetched.more

    def _ready_fleet(self) -> WatchedFleet:
        if path := self._settings.model:
            self._model = self._model or ReloadingModel(path, 1)
            self._model.refresh()
            if self._model.problem:
                notice(f"The model file changed, but cannot be used. {self._model.problem}")
            if self._models.given is not self._model.current.model:
                self._models = ModelSource(self._settings, self._model.current.model)
                self._fleet = None
                self.close()
        if self._fleet is None:
            version = self._model.current.version if self._model else ""
            self._feed = reconcile(self._store, self._models, version)
            self._fleet = WatchedFleet(
                self._store, self._feed, self._models, self._shared.keep_readings
            )
        return self._fleet

    def _fetch(self) -> Fetched:
        models = self._models
        if self._source is None:
            self._source = open_source(self._settings.source, models.keys, models.history.seconds)
        return self._source.fetch(self._feed.cursor)

    def _fail(self, error: Exception) -> None:
        """The source is read again from the stored cursor, so no row is lost."""
        self._logged = self._journal.problem(self._settings.name, error, self._logged)
        with suppress(StoreError):  # Then the store is what failed, and that has been logged.
            self._feed = self._store.feeds()[self._settings.name]
            fleet, self._fleet = self._fleet, None
            stored = () if fleet else self._store.machines(self._settings.name)
            machines = (
                fleet.roster.machines if fleet else {machine.key: machine for machine in stored}
            )
            work = self._begin(
                fleet.ledger if fleet else Ledger(self._store, self._settings, machines)
            )
            self._note_problem(work, error)
            judge_feed(work, machines.values(), self._settings.silence)
            work.ledger.note_progress(more_rows=False, more_work=True)
            self._commit(work)
            self._fleet = fleet

    def _note_problem(self, work: Round, error: Exception | None) -> None:
        feed, name = work.feed, self._settings.name
        if feed.problem and error is None:
            self._journal.say(name, "It works again.")
        self._logged = self._journal.problem(name, error, self._logged) if error else None
        feed.problem, feed.checked_at = self._logged, work.now
        feed.failing_at = (feed.failing_at or work.now) if error else None

    def _begin(self, ledger: Ledger) -> Round:
        return Round(self._store, self._feed, ledger)

    def _commit(self, work: Round) -> None:
        for machine in work.machines.values():
            machine.problem = machine.problem and self._journal.hidden(machine.problem)
        work.commit()


def _unfit(machines: Collection[Machine]) -> TocsinError | None:
    """If fits have only failed, the fault is likely in the settings."""
    failed = next((machine for machine in machines if machine.problem), None)
    if failed is None or not all(machine.learning for machine in machines):
        return None
    return TocsinError(f"No model could be fitted. {failed.problem}")


def _names(machines: list[Machine]) -> str:
    if len(machines) > 1 or not machines[0].name:
        return counted(len(machines), "machine")
    return repr(machines[0].name)
