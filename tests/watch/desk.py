"""Ledgers and a dispatcher on a real store, with a model that a test can work out by hand."""

import time

import numpy as np

from tocsin.detectors.base import Band, Cause
from tocsin.watch.incidents import Dispatcher, Evidence, Ledger
from tocsin.watch.settings import read_settings
from tocsin.watch.store import Feed, Machine, Store, iso_time, stable_id

START = 1_740_787_200  # 2025-03-01
COLUMNS, EXPECTED, SPREAD = ["temp", "flow"], np.array([20.0, 50.0]), 0.5


def at(minute):
    return iso_time(START + 60 * minute, False)


def judged(values, times, places, *, changed=False):
    """Beyond five spreads a row alarms, unless it has `changed`, and so is no longer news."""
    departures = np.abs(values - EXPECTED) / SPREAD
    away, expected = departures > 5, np.broadcast_to(EXPECTED, values.shape)
    causes = {}
    for row, column in np.argwhere(away).tolist():
        causes.setdefault(row, []).append(Cause(column, EXPECTED[column], SPREAD))
    return Evidence(
        places, times, COLUMNS, values, np.ones(2, bool), np.fmax.reduce(departures, axis=1),
        away.any(axis=1) & (not changed), True,
        Band(expected, expected - 5 * SPREAD, expected + 5 * SPREAD),
        np.where(away, expected, np.nan) if changed else None, causes,
        lambda row: "; ".join(
            f"{COLUMNS[cause.feature]} = {values[row, cause.feature]:g}"
            for cause in causes.get(row, ())
        ),
    )  # fmt: skip


class Desk:
    """`monitors` has each one's keys of the watch file. They have all caught up once."""

    def __init__(self, folder, top="", *, step=60, caught_up=True, **monitors):
        tables = (
            f'[[monitor]]\nname = "{name}"\nsource = {{ file = "{name}" }}\nhistory = 50\n{keys}\n'
            for name, keys in (monitors or {"m": ""}).items()
        )
        folder.mkdir(exist_ok=True)
        (folder / "watch.toml").write_text("".join(tables) + top)
        self.settings, _ = read_settings(folder / "watch.toml")
        self.store, self.step = Store(folder, create=True), step
        self.store._sql.execute("PRAGMA synchronous = OFF")
        self.store.put_planned_of_file([p.work(from_file=True) for p in self.settings.planned])
        self.feeds = {m.name: Feed(m.name, 0.0, zoned=False) for m in self.settings.monitor}
        self.fleets = {name: {} for name in self.feeds}
        self.sent, self.lessons = [], []
        for name, feed in self.feeds.items():
            self.store.put_feed(feed)
            self.store.put_ledger(name, {"caught_up": caught_up})
        self.restart()

    def restart(self):
        monitors = self.settings.monitor
        self.ledgers = {m.name: Ledger(self.store, m, self.fleets[m.name]) for m in monitors}
        self.dispatcher = Dispatcher(self.store, self.settings, ["hook"])

    def machine(self, name="a", monitor="m", **labels):
        id, patience = int(stable_id(monitor, name), 16), 5 * self.step
        new = Machine(id, monitor, name, name, labels, step=self.step, patience=patience)
        return self.fleets[monitor].setdefault(name, new)

    def round(self, act=lambda _ledger: None, monitor="m", *, send=True, more=False):
        ledger = self.ledgers[monitor]
        ledger.begin(self.feeds[monitor], time.time())
        self.lessons += ledger.heed() or []
        act(ledger)
        ledger.note_progress(more_rows=more, more_work=more)
        with self.store.transaction():
            ledger.save()
        if send:
            self.sent += self.dispatcher.run(patient=more)

    def rows(
        self, count, temp=20, flow=50, on="a", monitor="m", changed=False, learning=False, **how
    ):
        """The next rows of the machines `on`. Any other that the monitor has sends normal ones."""
        for name in on.split():
            self.machine(name, monitor)
        fleet = list(self.fleets[monitor].values())
        first = max(machine.rows for machine in fleet)
        values = np.tile(EXPECTED, (len(fleet), count, 1))
        for block, machine in zip(values, fleet, strict=True):
            if machine.name in on.split():
                block[:, 0], block[:, 1] = temp, flow
            machine.rows, machine.newest = first + count, START + self.step * (first + count - 1)
        times = np.tile(
            START + self.step * np.arange(first, first + count, dtype=float), len(fleet)
        )
        places = {m.id: np.arange(at * count, (at + 1) * count) for at, m in enumerate(fleet)}
        rows = judged(values := values.reshape(-1, 2), times, places, changed=changed)
        if learning:
            unscored = np.full(len(times), np.nan)
            rows = Evidence(
                places, times, COLUMNS, values, rows.numeric, unscored, unscored > 0, False
            )
        self.round(lambda ledger: ledger.observe(rows, {m.id: m for m in fleet}), monitor, **how)

    def answer(self, answer, id=None):
        """By default to the latest that was sent."""
        self.store.answer(id or self.sent[-1].id, answer)
        for monitor in self.feeds:
            self.round(monitor=monitor)

    def said(self, *keys):
        return _picked(self.sent, keys)

    def listed(self, *keys):
        return _picked(self.store.incidents()[::-1], keys)


def _picked(incidents, keys):
    found = [tuple(incident.to_dict()[key] for key in keys) for incident in incidents]
    return [first for first, *_ in found] if len(keys) == 1 else found
