"""The watcher's figures, in Prometheus' text format.

The client library checks and escapes each label of each sample anew, which takes longer for a
large fleet than Prometheus waits. So a machine's labels are written once, here.
"""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from tocsin.watch.console._health import Health
from tocsin.watch.console._status import STATES, MonitorStatus
from tocsin.watch.store import Machine, Store, with_labels

# With six columns, these are 290,000 series and 36 MB a scrape.
EXPORTED_MACHINES = 10_000

_HELP = {
    "settings_up": "0 while the file was refused at a reload, and older settings are at work.",
    "receiver_up": "0 while the receiver does not accept notifications.",
    "undelivered_notifications": "Notifications that wait in the outbox.",
    "monitor_up": "0 while the monitor's rounds fail, or cannot be stored.",
    "monitor_round_age_seconds": "Time since the monitor last finished a round.",
    "monitor_interval_seconds": "Time between the monitor's rounds.",
    "monitor_open_incidents": "Open incidents, with a group counted as one.",
    "machines": "Machines in each of the console's states.",
    "unexported_machines": "The least urgent machines, which have no series of their own here.",
    "rows_total": "Rows taken in as new readings.",
    "rows_read_total": "Rows read: the sum of those scored, waiting, repeated and rejected.",
    "rows_scored_total": "Rows that were judged.",
    "rows_waiting": "Rows that have yet to be judged.",
    "rows_repeated_total": "Rows that had been read before.",
    "rows_rejected_total": "Rows that could not be used, by reason.",
    "open_incidents": "The machine's open incidents.",
    "learning": "1 until the machine has a model.",
    "last_row_age_seconds": "Time since the machine's last row arrived.",
    "score": "The score of the last row.",
    "threshold": "The score above which a row alarms.",
    "observed": "The value in the last row.",
    "expected": "The value that was expected there.",
    "expected_low": "The lower edge of the expected band.",
    "expected_high": "The upper edge of the expected band.",
}
_BAND = ("observed", "expected", "expected_low", "expected_high")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

_Sample = tuple[str, str, float | None]


def exposition(store: Store, health: Health, monitors: list[MonitorStatus], most: int) -> bytes:
    """Of each monitor, the `most` urgent machines get series of their own."""
    lines: dict[str, list[str]] = {name: [] for name in _HELP}
    for name, labels, value in _samples(store, health, monitors, most):
        if value is not None:
            braces = f"{{{labels}}}" if labels else ""
            lines[name].append(f"tocsin_watch_{name}{braces} {float(value)}\n")
    families = (
        f"# HELP tocsin_watch_{name} {text}\n"
        f"# TYPE tocsin_watch_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
        + "".join(lines.pop(name))
        for name, text in _HELP.items()
    )
    ProcessCollector(registry=(process := CollectorRegistry()))
    return generate_latest(process) + "".join(families).encode(errors="replace")


def _written(**labels: str) -> str:
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())


def _samples(
    store: Store, health: Health, monitors: list[MonitorStatus], most: int
) -> Iterator[_Sample]:
    yield "settings_up", "", health.settings is None
    waiting = store.undelivered()
    for name, problem in health.receivers.copy().items():
        yield "receiver_up", _written(receiver=name), problem is None
        yield "undelivered_notifications", _written(receiver=name), waiting.get(name, 0)
    for monitor in monitors:
        yield from _of_monitor(monitor)
        name = monitor.feed.monitor
        yield "monitor_open_incidents", _written(monitor=name), len(store.open_pages(name))
        current = [status for status in monitor.machines if status.state != "retired"]
        yield "unexported_machines", _written(monitor=name), len(current[most:])
        if chosen := {status.id: status for status in current[:most]}:
            for machine in store.each_machine(name, chosen):
                yield from _of_machine(machine, chosen[machine.id].incidents)


def _of_monitor(monitor: MonitorStatus) -> Iterator[_Sample]:
    feed, labels = monitor.feed, _written(monitor=monitor.feed.monitor)
    yield "monitor_up", labels, monitor.problem is None
    yield "monitor_round_age_seconds", labels, time.time() - (feed.checked_at or feed.started_at)
    yield "monitor_interval_seconds", labels, feed.every
    for state in STATES:
        yield "machines", f"{labels},{_written(state=state)}", monitor.counts[state]
    yield "rows_total", labels, feed.rows
    yield "rows_read_total", labels, feed.counts.read
    yield "rows_scored_total", labels, feed.counts.scored
    yield "rows_waiting", labels, feed.counts.waiting
    yield "rows_repeated_total", labels, feed.counts.repeats
    for reason, count in feed.counts.rejected.items():
        yield "rows_rejected_total", f"{labels},{_written(reason=reason)}", count


def _of_machine(machine: Machine, incidents: int) -> Iterator[_Sample]:
    ours = {"monitor": machine.monitor, "machine": machine.name, "column": ""}
    named = with_labels(ours, machine.labels)
    del named["column"]
    labels = _written(**named)
    yield "open_incidents", labels, incidents
    yield "learning", labels, machine.learning
    yield "last_row_age_seconds", labels, time.time() - machine.heard_at
    yield "score", labels, machine.score
    yield "threshold", labels, machine.threshold
    for column, figures in machine.band.items():
        with_column = f"{labels},{_written(column=column)}"
        for name, figure in zip(_BAND, figures, strict=True):
            yield name, with_column, figure
