"""Time the console's pages and metrics on a large fleet, beside a thread that is always busy.

    python benchmarks/watch_console.py 50000

One machine of six sensors is watched until it has a fault. Its record is then copied to the others,
and its incident to a tenth of them, as one group. The busy thread stands for rounds that never
pause: it holds the interpreter's lock for as long as it may.
"""

import argparse
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import httpx

from tocsin.datasets import make_plant
from tocsin.deploy.http import Access, listening
from tocsin.watch.console import Health, create_app
from tocsin.watch.runner import Watcher, tune_interpreter
from tocsin.watch.store import Store

SETTINGS = '[[monitor]]\nname = "fleet"\nsource = { file = "readings.csv" }\nhistory = "14d"\n'


def fill(folder: Path, count: int) -> dict[str, str]:
    """Returns the path of each page."""
    plant = make_plant(1_500, anomalies=()).drop(columns="label")
    plant.loc[1_495:, "flow_m3_h"] += 80
    plant.to_csv(folder / "readings.csv", index=False)
    (folder / "watch.toml").write_text(SETTINGS)
    Watcher(folder / "watch.toml", lambda _line: None).once()
    with Store(folder / "state") as store, store.transaction():
        (first,), (incident,) = store.machines("fleet"), store.open_incidents()
        store.put_machines(
            replace(first, id=at, name=f"p{at}", status="ok", labels={"instance": f"p{at}:9100"})
            for at in range(1, count)
        )
        members = [
            replace(incident, id=str(at), key=str(at), machine_id=at, part_of="group")
            for at in range(1, count // 10)
        ]
        group = replace(incident, id="group", key="group", machine_id=None, parts=len(members))
        store.put_incidents([*members, replace(group, ranked=incident.suspects)])
        store.mark_dispatched(members)
    return {
        "The overview": "/",
        "The overview again": "/",
        "Finding a name": "/monitor?name=fleet&find=p49",
        "A machine": f"/machines/{first.id}",
        "The group": "/incidents/group",
        "The metrics": "/metrics",
    }


def spin() -> None:
    while True:
        sum(range(1_000))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("machines", type=int)
    access, ready = Access("127.0.0.1", 0), threading.Event()
    with tempfile.TemporaryDirectory() as name, listening(access) as listener:
        pages = fill(Path(name), parser.parse_args().machines)
        app = create_app(Path(name, "state"), access, Health({"fleet": None}))
        tune_interpreter()
        threading.Thread(target=listener.run, args=[app, ready.set], daemon=True).start()
        ready.wait()
        for load in ("idle", "busy"):
            for title, path in pages.items():
                start = time.perf_counter()
                httpx.get(listener.url + path, timeout=120).raise_for_status()
                print(f"{title}, {load}: {time.perf_counter() - start:.2f} s", flush=True)
            if load == "idle":
                time.sleep(10)  # Until the fleet's states must be read again.
                threading.Thread(target=spin, daemon=True).start()


if __name__ == "__main__":
    main()
