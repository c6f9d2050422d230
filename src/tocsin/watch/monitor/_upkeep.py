"""Keep the store in step with the file, and let what is old expire."""

import time

from tocsin._feedback import notice
from tocsin.tables.schema import as_by
from tocsin.watch.incidents import close_ledger
from tocsin.watch.monitor._fleet import WatchedFleet
from tocsin.watch.monitor._learning import ModelSource
from tocsin.watch.monitor._round import Round
from tocsin.watch.settings import MonitorSettings, WatchSettings
from tocsin.watch.store import Feed, Store, stable_id


def open_feed(store: Store, settings: MonitorSettings) -> Feed:
    feed = store.feeds().get(settings.name) or Feed(settings.name, time.time())
    feed.every, feed.removed = settings.every, False
    with store.transaction():
        store.put_feed(feed)
    return feed


def retire_monitors(store: Store, settings: WatchSettings) -> None:
    """One that has left the file has its incidents resolved, and keeps its state for a while."""
    names = {monitor.name for monitor in settings.monitor}
    for feed in store.feeds().values():
        if feed.monitor not in names:
            feed.removed = True
            with store.transaction():
                close_ledger(store, feed.monitor, time.time())
                store.put_feed(feed)
                if time.time() - (feed.checked_at or 0) > settings.keep_incidents:
                    store.drop_feed(feed.monitor)


def reconcile(store: Store, models: ModelSource, model_version: str) -> Feed:
    """The stored feed, less whatever an edit of the file or a new model has outdated."""
    settings, source = models.settings, models.settings.source
    marks = [getattr(source, key, None) for key in ("step", "cursor")]
    by, queries = as_by(list(models.keys.by)), getattr(source, "queries", None) or {}
    queries = queries or {"value": getattr(source, "query", "")}
    counting = [models.bucket] if models.bucket else []
    digests = {
        "rows": stable_id(source.kind, *marks, by, settings.keywords.get("time"), *counting),
        "query": stable_id({name: query.split() for name, query in queries.items()}),
        "model": stable_id(model_version, vars(models.history), settings.keywords),
    }
    feed = store.feeds()[settings.name]
    outdated = {key for key in feed.settings if feed.settings[key] != digests[key]}
    if anew := bool(outdated & {"rows", "query"}):
        notice("Its source, query, `by`, `time` or `bucket` has changed, so it starts anew.")
        feed = Feed(feed.monitor, time.time(), feed.every)
    feed.settings, feed.bucketed = digests, bool(models.bucket)
    with store.transaction():
        if anew:
            close_ledger(store, feed.monitor, feed.started_at)
            store.drop_feed(feed.monitor)
        elif "model" in outdated:
            notice("Its model or settings have changed, so it starts again from the readings kept.")
            machines = store.machines(feed.monitor)
            for machine in machines:
                machine.learning, machine.progress, machine.problem = True, 1.0, None
                machine.borrows = False
            store.put_machines(machines)
        store.put_feed(feed)
    return feed


def expire(work: Round, fleet: WatchedFleet, keep_seconds: float) -> None:
    """Forget resolved incidents, and machines that have sent nothing for as long.

    A member that has left its group goes with its readings, unless an incident shows them.
    """
    before = work.now - keep_seconds
    with work.store.transaction():
        work.store.expire_incidents(work.feed.monitor, before)
    # While the whole feed is silent, no machine is to blame.
    before = min(before, (work.feed.heard_at or 0) - keep_seconds)
    left_before = (work.feed.reached or 0) - fleet.keep_seconds
    for machine in list(fleet.roster):
        long_gone = machine.retired and (machine.heard or 0) < left_before
        if machine.heard_at < before or (long_gone and not work.store.has_incidents(machine.id)):
            fleet.roster.forget(work, machine)
