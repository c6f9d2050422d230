"""The Grafana dashboard's queries, against a real Prometheus that scrapes a real watcher."""

import json
import re
import time
from pathlib import Path

import httpx
from watch.plant import FILE, readings
from watch.servers import eventually, prometheus

DASHBOARD = Path(__file__).parents[2] / "deploy" / "tocsin-watch.dashboard.json"
MACHINE = 'load{host="a"}'
VARIABLES = {
    "$monitor": ".*",
    "${machine:doublequote}": json.dumps(MACHINE),
    "${column:doublequote}": '"temp"',
    "$__rate_interval": "1m",
}


def filled(query):
    for name, value in VARIABLES.items():
        query = query.replace(name, value)
    return query


def test_every_query_has_an_answer(plant, watching, tmp_path):
    plant.configure(f'{FILE}history = "10h"\nby = "pump"\nsilence = false')
    plant.once(readings(0, 660, [MACHINE, "south"], [(MACHINE, 655, 660)]))
    dashboard = json.loads(DASHBOARD.read_text(encoding="utf-8"))
    with watching(plant.file) as console:
        targets = [{"targets": [console.removeprefix("http://")]}]
        job = {"job_name": "tocsin-watch", "scrape_interval": "500ms", "static_configs": targets}
        config = json.dumps({"scrape_configs": [job | {"honor_labels": True}]})
        with prometheus(tmp_path / "prometheus", config=config) as url:

            def ask(path, **query):
                return (
                    httpx.get(f"{url}/api/v1/{path}", params=query)
                    .raise_for_status()
                    .json()["data"]
                )

            def latest(query):
                now = time.time()
                found = ask("query_range", query=filled(query), start=now - 1, end=now, step=1)
                return [float(series["values"][-1][1]) for series in found["result"]]

            eventually(lambda: latest("rate(tocsin_watch_rows_read_total[1m])"), pause=0.5)
            answers = {
                panel["title"]: [latest(target["expr"]) for target in panel["targets"]]
                for panel in dashboard["panels"]
            }
            choices = {}
            for variable in dashboard["templating"]["list"][1:]:
                series, label = re.fullmatch(
                    r"label_values\((.*), (\w+)\)", variable["query"]
                ).groups()
                choices[label] = ask(f"label/{label}/values", **{"match[]": filled(series)})
    assert not [title for title, answer in answers.items() if not all(answer)]
    assert (answers["Open incidents"], answers["Failing monitors"]) == ([[1]], [[0]])
    observed, expected, low, high = answers["$machine: $column"]
    assert low < expected < high < observed
    assert choices == {
        "monitor": ["pumps"],
        "machine": [MACHINE, "south"],
        "column": ["flow", "temp"],
    }
