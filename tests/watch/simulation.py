"""A fleet with planted faults, whose feed suffers every mishap that a real one does.

Run many seeds with: PYTHONPATH=tests python -m watch.simulation FIRST STOP [STEPS]
"""

import gzip
import os
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path

from tocsin.watch.console import Health
from tocsin.watch.console._status import Statuses
from tocsin.watch.incidents import Dispatcher
from tocsin.watch.monitor import Journal, MonitorRunner
from tocsin.watch.settings import read_settings
from tocsin.watch.store import Store

HISTORY = 300
PUMPS = ("a", "b", "c", "d")
YEAR = 525_600
SKEWS = (0, 0, 0, 60, -60, 10, -600, YEAR, -50 * YEAR)
EXACT = 'detector = "hotelling"\ncalibration = "chi2"\nfalse_alarm_rate = 1e-9'


class FileFeed:
    source = '{ file = "feed.csv" }'

    def __init__(self, folder, rng):
        self.path, self.rng, self.copies = folder / "feed.csv", rng, 0
        self.columns, self.rows = ["time", "pump", "flow", "temp"], []
        self.path.write_text(self.header())
        self.mishaps = [self.rotate, self.rewrite, self.resend, self.new_header, self.garble]

    def header(self):
        return ",".join(self.columns) + "\n"

    def text(self, rows):
        return "".join(",".join(row.get(name, "7") for name in self.columns) + "\n" for row in rows)

    def write(self, text):
        with self.path.open("a") as file:
            file.write(text)

    def add(self, rows):
        self.rows += rows
        self.write(self.text(rows))

    def rotate(self):
        self.copies += 1
        copy = self.path.with_name(f"feed.csv-{self.copies:08}")
        if (way := self.rng.randrange(3)) == 0:
            self.path.rename(copy)
        elif way == 1:
            shutil.copy(self.path, copy)
        else:
            (copy := Path(f"{copy}.gz")).write_bytes(gzip.compress(self.path.read_bytes()))
        os.utime(copy, (time.time(),) * 2)
        nuls = "\0" * self.path.stat().st_size if way == 1 and self.rng.random() < 0.5 else ""
        self.path.write_text(nuls + self.rng.choice([self.header(), ""]))

    def rewrite(self):
        """A sliding export, with other digits."""
        rows = [row | {"flow": row["flow"] + "0"} for row in self.rows[-200:]]
        self.path.write_text(self.header() + self.text(rows))

    def resend(self):
        self.write(self.text(self.rows[-self.rng.randrange(1, 60) :]))

    def new_header(self):
        self.columns = self.rng.sample(
            sorted({*self.columns, "firmware"}), len({*self.columns, "firmware"})
        )
        self.write(self.header())

    def garble(self):
        self.write(self.rng.choice(["1,2,3,4,5,6,7\n", 'x,"a,1,2\n' + "\n" * 10, "\0\0\0"]))


class SqlFeed:
    def __init__(self, folder, rng):
        self.sql, self.rng, self.late = sqlite3.connect(folder / "feed.db"), rng, []
        self.sql.execute("PRAGMA synchronous = OFF")
        self.sql.execute("CREATE TABLE r (id INTEGER, time TEXT, pump TEXT, flow REAL, temp REAL)")
        by_id = rng.random() < 0.4
        self.source = (
            '{ sql = "sqlite:///feed.db", query = "SELECT * FROM r"'
            + (', cursor = "id" }' if by_id else " }")
            + '\nignore = ["id"]'
        )
        self.count, self.holds = 0, False
        self.mishaps = [self.update, self.delete, self.commit_late, self.new_column]

    def add(self, rows):
        rows = [row | {"id": self.count + at} for at, row in enumerate(rows)]
        self.count += len(rows)
        usual = [row for row in rows if row["temp"] and float(row["temp"]) < 30]
        held = usual[:1] if self.holds else []
        rows, self.late, self.holds = [r for r in rows if r not in held] + self.late, held, False
        with self.sql:
            self.sql.executemany(
                "INSERT INTO r (id, time, pump, flow, temp)"
                " VALUES (:id, :time, :pump, :flow, NULLIF(:temp, ''))",
                rows,
            )

    def update(self):
        with self.sql:
            old = self.count - 100, self.count - 4 * len(PUMPS)
            self.sql.execute("UPDATE r SET flow = flow + 0.01 WHERE id BETWEEN ? AND ?", old)

    def delete(self):
        with self.sql:
            self.sql.execute("DELETE FROM r WHERE id < ?", [self.count - 4_000])

    def commit_late(self):
        self.holds = True

    def new_column(self):
        self.sql.execute(f"ALTER TABLE r ADD COLUMN note{self.count} TEXT")


class Simulation:
    """One fault at a time, so that each page has one cause."""

    def __init__(self, folder, seed):
        self.folder, self.rng = Path(folder), random.Random(seed)
        self.feed = (FileFeed, SqlFeed)[seed % 2](self.folder, self.rng)
        detector = EXACT if seed // 2 % 2 else 'false_incidents = "1/year"'
        (self.folder / "watch.toml").write_text(
            f'[[monitor]]\nname = "m"\nby = "pump"\nhistory = {HISTORY}\n{detector}\n'
            f"source = {self.feed.source}\n"
        )
        self.minute = self.sent = self.doubtful = 0
        self.skew, self.size = dict.fromkeys(PUMPS, 0), dict.fromkeys(PUMPS, 40)
        self.faults, self.pages, self.log, self.stack = [], [], [], ExitStack()

    def run(self, steps):
        with self.stack:
            self.restart()
            self.send(HISTORY + 20)
            self.watch()
            for _ in range(steps):
                if self.rng.random() < 0.6:
                    mishaps = [*self.feed.mishaps, self.restart, self.set_clock, self.answer]
                    (mishap := self.rng.choice([*mishaps, self.set_clock]))()
                    self.log.append(f"{self.minute}: {mishap.__name__} {self.skew}")
                self.plant_a_fault()
                self.send(self.rng.choice([1, 1, 2, 5, 12]))
                if self.rng.random() < 0.2 and isinstance(self.feed, FileFeed):
                    self.feed.rotate()  # With rows that nobody has read yet.
                    self.send(1)
                self.watch()
            self.send(80)
            self.watch()
            self.check_the_end()

    def restart(self):
        self.stack.close()
        settings, secrets = read_settings(self.folder / "watch.toml")
        settings.state.mkdir(exist_ok=True)
        self.store = self.stack.enter_context(Store(settings.state, create=True))
        journal = Journal(self.log.append, secrets)
        self.monitor = MonitorRunner(settings.monitor[0], settings, self.store, journal)
        self.stack.enter_context(closing(self.monitor))
        self.dispatcher = Dispatcher(self.store, settings, [])

    def set_clock(self):
        self.skew[self.rng.choice(PUMPS)] = self.rng.choice(SKEWS)
        self.doubtful += 1  # The first row of a clock that was set back may pass for a correction.

    def plant_a_fault(self):
        if not self.faults or self.minute > self.faults[-1][2] + 40:
            pump, start = self.rng.choice(PUMPS), self.minute + self.rng.randrange(3)
            self.faults.append((pump, start, start + self.rng.randrange(4, 60), self.size[pump]))

    def answer(self):
        for incident in self.store.incidents()[:1]:
            over = not incident.is_open and self.minute > self.faults[-1][2]
            answer = self.rng.choice(["acknowledge", "fault", "undo", *["normal"] * over])
            self.store.answer(incident.id, answer)
            self.size[incident.machine] *= 5 if answer == "normal" else 1

    def fault_of(self, pump, minute):
        sizes = (
            size for who, start, end, size in self.faults if who == pump and start <= minute < end
        )
        return next(sizes, 0)

    def send(self, minutes):
        rows, rng = [], self.rng
        for minute in range(self.minute, self.minute + minutes):
            for pump in PUMPS:
                stamp = datetime(2025, 3, 1) + timedelta(minutes=minute + self.skew[pump])
                fault = self.fault_of(pump, minute)
                flow, temp = 50 + rng.uniform(-1, 1), 20 + rng.uniform(-1, 1) + fault
                row = {
                    "time": str(stamp),
                    "pump": pump,
                    "flow": f"{flow:.3f}",
                    "temp": f"{temp:.3f}",
                }
                if minute > HISTORY and not fault and rng.random() < 0.02:
                    row |= rng.choice([{"temp": ""}, {"time": "soon"}, {"pump": ""}])
                self.sent += row["time"] != "soon" and row["pump"] != ""
                rows.append(row)
        self.minute += minutes
        self.feed.add(rows)

    def watch(self):
        while self.monitor.run_round():
            pass
        assert self.monitor.problem is None
        posted = self.dispatcher.run(patient=False)
        self.pages += [(each.kind, each.machine, self.minute) for each in posted if each.is_open]
        feed, machines = self.store.feeds()["m"], self.store.machines("m")
        counts = feed.counts
        done = counts.scored + counts.repeats + sum(counts.rejected.values())
        assert counts.read == done + counts.waiting
        assert counts.waiting == sum(m.rows - m.counted + len(m.waiting) for m in machines)
        for machine in Statuses(Health()).of(self.store, feed).machines:
            faulty = all(self.fault_of(machine.name, self.minute - back) for back in (1, 2))
            assert not (faulty and machine.state == "normal"), (machine, self.minute)

    def check_the_end(self):
        assert [page[:2] for page in self.pages] == [("anomaly", each[0]) for each in self.faults]
        assert not self.store.open_incidents("m")
        taken = sum(machine.rows + len(machine.waiting) for machine in self.store.machines("m"))
        assert self.sent - self.doubtful <= taken <= self.sent, (taken, self.sent)


if __name__ == "__main__":
    first, stop, steps = map(int, [*sys.argv[1:], 150][:3])
    for seed in range(first, stop):
        with tempfile.TemporaryDirectory() as name:
            simulation = Simulation(name, seed)
            try:
                simulation.run(steps)
            except AssertionError:
                print(
                    f"Seed {seed} failed.",
                    *simulation.log,
                    simulation.faults,
                    simulation.pages,
                    sep="\n",
                )
                raise
            print(f"Seed {seed}: {len(simulation.faults)} faults in {simulation.sent:,} rows.")
