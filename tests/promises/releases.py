"""What a release stored for its users: series models, streams and a watcher's folder.

`python -m promises.releases` writes a folder with whichever Tocsin is installed, by documented
names alone. It is named after the version, or for the two releases of 0.1.0 after their commits.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin

FOLDER = Path(__file__).parent / "releases"
HISTORY, SAVED_AT, END = 24 * 21, 24 * 35, 24 * 49
# Hours after the save at which the north pump has a gross fault.
GROSS = (SAVED_AT + 3, SAVED_AT + 100, SAVED_AT + 250)
# The south pump's pressure departs at each of these. A person calls the first one normal.
EXCUSED = (HISTORY + 100, SAVED_AT + 20)
WATCH_FILE = """\
state = "."

[[monitor]]
name = "pumps"
source = { file = "readings.csv" }
history = "21d"
by = "pump"
limits = { heat = [-inf, 90] }
silence = false
group_wait = "0s"

[[notify]]
webhook = "${HOOK}"
"""


def readings():
    """Three pumps, by the hour. The west one's flow settles at a new level before the save."""
    rng, hours = np.random.default_rng(0), np.arange(END)
    pumps = {}
    for name in ("north", "south", "west"):
        flow = 100 + 20 * np.sin(hours * np.pi / 12) + rng.normal(0, 2, END)
        pumps[name] = {
            "time": pd.date_range("2025-03-03", periods=END, freq="h"),
            "pump": name,
            "flow": flow,
            "heat": 40 + 0.2 * flow + rng.normal(0, 0.5, END),
            "pressure": 6 + rng.normal(0, 0.1, END),
        }
    pumps["north"]["pressure"][[HISTORY + 50, *GROSS]] = 0.5
    for start in EXCUSED:
        pumps["south"]["pressure"][start : start + 2] = 7.5
    pumps["west"]["pressure"][HISTORY + 20 :] += 3
    pumps["west"]["heat"][SAVED_AT - 3 : SAVED_AT + 2] = 120
    frames = [
        pd.DataFrame(columns).round({"flow": 2, "heat": 2, "pressure": 3})
        for columns in pumps.values()
    ]
    return pd.concat(frames).rename_axis("hour").sort_index(kind="stable")


def between(start, end):
    return readings().loc[start : end - 1].reset_index(drop=True)


def write_readings(folder, end):
    between(0, end).to_csv(folder / "readings.csv", index=False)


def _series(folder, name, **settings):
    model = tocsin.fit(between(0, HISTORY), by="pump", **settings)
    model.save(folder / f"{name}.tocsin")
    stream = model.stream()
    stream.update(between(HISTORY, SAVED_AT))
    if settings.get("adapt"):
        stream.teach(between(EXCUSED[0], EXCUSED[0] + 2).query("pump == 'south'"), normal=True)
    stream.save(folder / f"{name}.stream")
    verdicts = stream.update(between(SAVED_AT, END))[["alarm", "status"]]
    verdicts.to_csv(folder / f"{name}.csv.gz", index=False)


def _tables(folder):
    """Machines and levels that are written in full-width digits."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"line": ["\uff11", "\uff12"] * 60, "weight": rng.normal(size=120).round(3)}
    )
    rows["grade"] = rng.choice(["\uff17", "\uff18", "\uff19"], 120, p=[0.7, 0.2, 0.1])
    rows.to_csv(folder / "full-width-rows.csv", index=False)
    model = tocsin.fit(folder / "full-width-rows.csv", by="line")
    model.save(folder / "full-width.tocsin")
    model.score(folder / "full-width-rows.csv")["score"].to_csv(
        folder / "full-width.csv", index=False
    )


def _invoices(folder):
    """A model with entities, formulas and accepted rows."""
    march, april = (tocsin.datasets.make_invoices(month) for month in ("2025-03", "2025-04"))
    model = tocsin.fit(march[:600], accept=march[march["quantity"] == 900])
    model.save(folder / "invoices.tocsin")
    april[::10].to_csv(folder / "invoices-rows.csv", index=False)
    scores = model.score(folder / "invoices-rows.csv")["score"]
    scores.to_csv(folder / "invoices.csv", index=False)


def _watcher(folder):
    """Learned models, an open incident, three kinds of answer, and messages that nobody took."""

    def run(command, *flags):
        words = [sys.executable, "-m", "tocsin", command, folder / "watch.toml", *flags]
        closed = os.environ | {"HOOK": f"http://127.0.0.1:{port}/"}
        return subprocess.run(words, env=closed, stdout=subprocess.PIPE, text=True).stdout

    def incident(machine, position):
        return [own["id"] for own in listed if own["machine"] == machine][position]

    folder.mkdir()
    (folder / "watch.toml").write_text(WATCH_FILE)
    with socket.socket() as refusing:  # Bound, but not listening.
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1]
        for end in (HISTORY + 10, SAVED_AT - 1):
            write_readings(folder, end)
            run("watch", "--once")
        listed = json.loads(run("incidents", "--json"))
        excused = next(
            own
            for own in listed
            if own["machine"] == "south" and own["columns"][:1] == ["pressure"]
        )
        run("incidents", "--normal", excused["id"], "--fault", incident("north", 0))
        run("incidents", "--acknowledge", incident("west", -1))
        write_readings(folder, SAVED_AT)
        run("watch", "--once")
    (folder / "incidents.json").write_text(run("incidents", "--json"))
    for lock in folder.glob("*.lock"):
        lock.unlink()


def main(name=tocsin.__version__):
    (folder := FOLDER / name).mkdir(parents=True)
    _tables(folder)
    if hasattr(tocsin.datasets, "make_invoices"):
        _invoices(folder)
    if not hasattr(tocsin.Stream, "teach"):  # The first release could not adapt, or watch.
        return _series(folder, "frozen")
    _series(folder, "frozen", adapt=False, limits={"heat": (None, 90)})
    _series(folder, "adapting", adapt=True, false_incidents="1/week", limits={"heat": (None, 90)})
    return _watcher(folder / "watch")


if __name__ == "__main__":
    main(*sys.argv[1:])
