"""Against a real Prometheus and a real Alertmanager."""

import json
import random
import subprocess
import threading
import time
from pathlib import Path
from wsgiref.simple_server import make_server

import httpx
import pytest
from watch.plant import EXACT, readings
from watch.servers import Quiet, alertmanager, eventually, free_port, program, prometheus

from tocsin.watch.settings import PrometheusSettings
from tocsin.watch.sources import KeyColumns, open_source

RULES = Path(__file__).parents[2] / "deploy" / "tocsin-watch.rules.yml"
HOUR = int(time.time()) // 3_600 * 3_600 - 3_600


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Four hours of two series, with a hole in one. A query may load only 3,000 samples."""
    lines = (
        f'load{{host="{host}"}} {at} {HOUR - 14_400 + 60 * at}\n'
        for host in ("a", "A")
        for at in range(240)
        if host == "a" or not 100 <= at < 130
    )
    flags = ["--query.max-samples=3000"]
    with prometheus(tmp_path_factory.mktemp("archive"), "".join(lines), flags=flags) as url:
        yield url


def fetch_all(url, by="machine", **keys):
    source = open_source(PrometheusSettings(prometheus=url, **keys), KeyColumns(by=(by,)), 0)
    cursor, more, rows = {}, True, []
    while more:
        fetched = source.fetch(cursor)
        cursor, more = json.loads(json.dumps(fetched.cursor)), fetched.more
        rows += fetched.rows.itertuples(index=False)
    assert source.fetch(cursor).rows.empty
    source.close()
    return rows


def test_a_range_past_both_limits_is_read_in_pieces_with_no_point_twice(archive):
    rows = fetch_all(archive, query='load{host="a"}', step="1s", since="8h")
    seconds = [int(row.time.timestamp()) for row in rows]
    # The last sample stands for five minutes more: Prometheus' lookback.
    assert seconds == list(range(HOUR - 14_400, seconds[-1] + 1))
    assert seconds[-1] - (HOUR - 60) in (299, 300)


def test_each_label_set_is_a_machine_and_a_hole_stays_a_hole(archive, plant):
    source = f'source = {{ prometheus = "{archive}", query = "load", step = "1m" }}'
    plant.configure(f'{source}\nhistory = "1d"')
    plant.once()
    counts = {name: machine.rows for name, machine in plant.machines().items()}
    assert counts.keys() == {'load{host="a"}', 'load{host="A"}'}
    assert counts['load{host="a"}'] - counts['load{host="A"}'] in (25, 26)
    assert {row.host for row in fetch_all(archive, "host", query="load")} == {"a", "A"}


@pytest.mark.parametrize(
    ("path", "query", "problem"),
    [("", "nothing", None), ("", "load{", "parse error"), ("/elsewhere", "load", "HTTP 404")],
)
def test_an_empty_answer_is_no_failure_and_a_wrong_one_is_named(
    archive, plant, path, query, problem
):
    source = f'source = {{ prometheus = "{archive}{path}", query = "{query}" }}'
    plant.configure(f'{source}\nhistory = "1d"')
    told = plant.once().monitors[0].problem
    assert problem in told if problem else told is None


@pytest.fixture
def exporter():
    """Serves the metric `temp`, which is 40 higher while its `fault` is set."""

    def metrics(_environment, respond):
        respond("200 OK", [("Content-Type", "text/plain; version=0.0.4")])
        value = 20 + random.uniform(-1, 1) + 40 * server.fault
        return [f'temp{{team="water"}} {value}\n'.encode()]

    with make_server("127.0.0.1", 0, metrics, handler_class=Quiet) as server:
        server.fault = False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_fault_in_prometheus_fires_and_resolves_in_alertmanager(
    plant, hook, exporter, watching, tmp_path
):
    target = {"targets": [f"127.0.0.1:{exporter.server_port}"]}
    job = {"job_name": "pumps", "scrape_interval": "100ms", "static_configs": [target]}
    with (
        prometheus(tmp_path / "prometheus", config=json.dumps({"scrape_configs": [job]})) as source,
        alertmanager(tmp_path / "alertmanager", hook.url, free_port()) as pager,
    ):
        query = f'prometheus = "{source}", query = "temp", step = "100ms", late = "500ms"'
        keys = 'history = 40\nevery = "300ms"\nsilence = false\nlabels = { severity = "page" }'
        plant.configure(
            f"source = {{ {query} }}\n{keys}\n{EXACT}", notify=f'alertmanager = "{pager}"'
        )
        with watching(plant.file) as console:
            eventually(lambda: "} 0.0" in metric(console, "tocsin_watch_learning"))
            exporter.fault = True
            (alert,) = eventually(lambda: hook.posts)[0]["alerts"]
            assert "value = " in httpx.get(alert["generatorURL"]).text
            exporter.fault = False
            eventually(lambda: len(hook.posts) > 1)
        assert httpx.get(f"{pager}/api/v2/alerts").json() == []
    assert hook.said("status") == [("firing",), ("resolved",)]
    wanted = {"alertname": "TocsinAnomaly", "monitor": "pumps", "team": "water", "severity": "page"}
    assert wanted.items() < alert["labels"].items()


def metric(console, name):
    time.sleep(0.3)
    lines = httpx.get(f"{console}/metrics").text.splitlines()
    return "".join(line for line in lines if line.startswith(name))


def test_an_alertmanager_that_was_down_or_restarted_is_told_again(plant, hook, tmp_path):
    port = free_port()
    plant.configure(notify=f'alertmanager = "http://127.0.0.1:{port}"')
    assert plant.once(readings(0, 210, faults=[("north", 200, 215)])).undelivered
    for _ in range(2):
        with alertmanager(tmp_path / "alertmanager", hook.url, port) as pager:
            assert not plant.once().failed
            (alert,) = httpx.get(f"{pager}/api/v2/alerts").json()
            assert (alert["labels"]["incident"],) == plant.incidents("id")[0]


def test_the_rules_are_valid_and_notice_a_dead_watcher(tmp_path):
    labels = {"job": "tocsin-watch", "severity": "critical"}
    text = "The watcher does not answer, so no anomaly is being reported."
    dead = [{"exp_labels": labels, "exp_annotations": {"summary": text}}]
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": 'up{job="tocsin-watch"}', "values": values}],
            "alert_rule_test": [
                {"eval_time": "9m", "alertname": "TocsinWatcherDead", "exp_alerts": alerts}
            ],
        }
        for values, alerts in (("1x9", []), ("1 1 0x7", dead), ("1 stale", dead))
    ]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    for arguments in (["check", "rules", RULES], ["test", "rules", tmp_path / "tests.yml"]):
        run = subprocess.run([program("prometheus", "promtool"), *arguments], capture_output=True)
        assert run.returncode == 0, run.stdout + run.stderr
