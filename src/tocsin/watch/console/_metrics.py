"""The watcher's figures, for Prometheus. Its client library escapes the text in labels."""

import time
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tocsin.watch.console._status import MonitorStatus, monitor_statuses
from tocsin.watch.store import Store

_MONITOR, _MACHINE = ["monitor"], ["monitor", "machine"]
_COLUMN = [*_MACHINE, "column"]
_GAUGES = {
    "monitor_up": (_MONITOR, "0 while the monitor's rounds fail."),
    "monitor_round_age_seconds": (_MONITOR, "Time since the monitor last finished a round."),
    "monitor_interval_seconds": (_MONITOR, "Time between the monitor's rounds."),
    "monitor_open_incidents": (_MONITOR, "Open incidents, with a fleet's counted as one."),
    "receiver_up": (["receiver"], "0 while the receiver does not accept notifications."),
    "undelivered_notifications": (["receiver"], "Notifications that wait in the outbox."),
    "open_incidents": (_MACHINE, "The machine's open incidents."),
    "learning": (_MACHINE, "1 until the machine has a model."),
    "last_row_age_seconds": (_MACHINE, "Time since the machine's last row arrived."),
    "score": (_MACHINE, "The score of the last row."),
    "threshold": (_MACHINE, "The score above which a row alarms."),
    "observed": (_COLUMN, "The value in the last row."),
    "expected": (_COLUMN, "The value that was expected there."),
    "expected_low": (_COLUMN, "The lower edge of the expected band."),
    "expected_high": (_COLUMN, "The upper edge of the expected band."),
}
_BAND = ("observed", "expected", "expected_low", "expected_high")

_Sample = tuple[str, list[str], float | None]


def exposition(store: Store, receivers: Mapping[str, str | None]) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Figures(store, receivers))
    return generate_latest(registry)


class _Figures(Collector):
    def __init__(self, store: Store, receivers: Mapping[str, str | None]) -> None:
        self._store, self._receivers = store, receivers

    def collect(self) -> Iterator[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"tocsin_watch_{name}", text, labels=labels)
            for name, (labels, text) in _GAUGES.items()
        }
        rows = CounterMetricFamily("tocsin_watch_rows", "Rows taken in.", labels=_MONITOR)
        samples = list(self._of_receivers())
        for monitor in monitor_statuses(self._store):
            rows.add_metric([monitor.feed.monitor], monitor.feed.rows)
            samples += _of_monitor(monitor, time.time())
        for name, labels, value in samples:
            if value is not None:
                gauges[name].add_metric(labels, value)
        yield from (rows, *gauges.values())

    def _of_receivers(self) -> Iterator[_Sample]:
        waiting = self._store.undelivered()
        for name, problem in self._receivers.items():
            yield "receiver_up", [name], problem is None
            yield "undelivered_notifications", [name], waiting.get(name, 0)


def _of_monitor(monitor: MonitorStatus, now: float) -> Iterator[_Sample]:
    feed, name = monitor.feed, [monitor.feed.monitor]
    yield "monitor_up", name, feed.problem is None
    yield "monitor_round_age_seconds", name, now - (feed.checked_at or feed.started_at)
    yield "monitor_interval_seconds", name, feed.every
    yield "monitor_open_incidents", name, sum(not own.part_of for own in monitor.incidents)
    for status in monitor.machines:
        if (machine := status.machine).retired:
            continue
        labels = [*name, machine.name]
        yield "open_incidents", labels, len(status.incidents)
        yield "learning", labels, machine.learning
        yield "last_row_age_seconds", labels, now - machine.heard_at
        yield "score", labels, machine.score
        yield "threshold", labels, machine.threshold
        for column, figures in machine.band.items():
            for gauge, figure in zip(_BAND, figures, strict=True):
                yield gauge, [*labels, column], figure
