"""What the watcher would have sent, found by running it on a store that is then thrown away."""

import statistics
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tocsin._feedback import counted
from tocsin.errors import TocsinError
from tocsin.watch.console import Charts
from tocsin.watch.runner._backtest_page import backtest_page
from tocsin.watch.runner._replay import BUDGETS, MonitorReplay, WatchReplay, pages_of
from tocsin.watch.runner._watcher import Watcher
from tocsin.watch.settings import read_settings
from tocsin.watch.store import Store
from tocsin.watch.toml import read_toml

_PROGRESS_SECONDS = 5
_DEFAULT_BUDGET = "1/week"

_Log = Callable[[str], None]
_Table = dict[str, Any]


def backtest(file: Path, log: _Log, report: Path | None = None) -> WatchReplay:
    """Runs the file as it is, and then once for each other budget.

    A budget also steers what a model learns, so no run can be worked out from another's scores.
    """
    # Receivers are left out before the file is checked, so their secrets need not be set.
    document: _Table = read_toml(file) | {"notify": []}
    log("Replaying the file as it is.")
    with _replayed(file, document, log, log) as (store, monitors):
        tables = document["monitor"]
        varied = [
            (at, monitor)
            for at, monitor in enumerate(monitors)
            if _takes_budget(tables[at]) and monitor.pages_a_week is not None
        ]
        for budget in BUDGETS:
            results, edited = monitors, [_with_budget(table, budget) for table in tables]
            if any(edited[at] != _with_budget(tables[at], None) for at, _ in varied):
                log(f'Replaying it with false_incidents = "{budget}".')
                with _replayed(file, document | {"monitor": edited}, _unlogged, log) as replayed:
                    _, results = replayed
            for at, monitor in varied:
                monitor.budgets[budget] = None if results[at].problem else results[at].pages_a_week
        replay = WatchReplay(monitors, store.incidents()[::-1])
        if report:
            settings, _ = read_settings(file, document=document)
            charts = Charts(store, {monitor.name: monitor for monitor in settings.monitor})
            backtest_page(replay, charts).write(report, file.name)
    return replay


@contextmanager
def _replayed(
    file: Path, document: _Table, log: _Log, progress: _Log
) -> Iterator[tuple[Store, list[MonitorReplay]]]:
    with tempfile.TemporaryDirectory(prefix="tocsin-") as name:
        folder, done = Path(name), threading.Event()
        watcher = Watcher(file, log, document | {"state": name})
        (reporter := threading.Thread(target=_show_progress, args=[folder, progress, done])).start()
        try:
            outcome = watcher.once(replay=True)
        finally:
            done.set()
            reporter.join()
        with Store(folder) as store:
            pages = Counter[str]()
            for incident in store.incidents():
                pages[incident.monitor] += pages_of(incident)
            dated = {name for name, feed in store.feeds().items() if feed.clock}
            monitors = [
                MonitorReplay.of(
                    each,
                    _judged_seconds(store, each.name),
                    pages[each.name],
                    dated=each.name in dated,
                )
                for each in outcome.monitors
            ]
            yield store, monitors


def _takes_budget(monitor: _Table) -> bool:
    return not monitor.keys() & {"model", "calibration"} and monitor.get("time") is not False


def _with_budget(monitor: _Table, budget: str | None) -> _Table:
    """None keeps what it has, and spells the default out."""
    if not _takes_budget(monitor):
        return monitor
    if budget is None:
        return {"false_incidents": _DEFAULT_BUDGET} | monitor
    kept = {key: value for key, value in monitor.items() if key != "false_alarm_rate"}
    return kept | {"false_incidents": budget}


def _unlogged(_line: str) -> None:
    pass


def _judged_seconds(store: Store, monitor: str) -> float:
    """It ends with the median machine, so that one wrong clock cannot stretch it."""
    fleet = store.machines(monitor)
    starts = [machine.watched_from for machine in fleet if machine.watched_from is not None]
    ends = [machine.recent[-1] for machine in fleet if machine.recent and not machine.retired]
    return max(statistics.median_high(ends) - min(starts), 0) if starts and ends else 0


def _show_progress(folder: Path, log: _Log, done: threading.Event) -> None:
    while not done.wait(_PROGRESS_SECONDS):
        with suppress(TocsinError), Store(folder) as store:
            for name, feed in store.feeds().items():
                rows = feed.counts
                log(f"  {name}: {counted(rows.read, 'row')} read, {rows.scored:,} scored")
