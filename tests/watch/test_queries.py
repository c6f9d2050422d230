"""Several queries on a real node exporter, and servers that answer in part or not at all."""

import json
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl
from wsgiref.simple_server import make_server

import httpx
import pytest
from watch.servers import Quiet, eventually, free_port, program, prometheus, running

from tocsin import TocsinError
from tocsin.watch.settings import PrometheusSettings
from tocsin.watch.sources import KeyColumns, open_source


def test_a_host_is_one_machine_with_a_column_for_each_query(plant, tmp_path):
    port, text = free_port(), tmp_path / "queue.prom"
    text.write_text("queue_length 1\n")
    exporter = [
        program("prometheus-node-exporter", "prometheus-node-exporter", "node_exporter"),
        f"--web.listen-address=127.0.0.1:{port}", "--collector.disable-defaults",
        "--collector.meminfo", "--collector.textfile", f"--collector.textfile.directory={tmp_path}",
    ]  # fmt: skip
    target = {"targets": [f"127.0.0.1:{port}"]}
    job = {"job_name": "node", "scrape_interval": "100ms", "static_configs": [target]}
    with (
        running(exporter, tmp_path / "log", lambda: httpx.get(f"http://127.0.0.1:{port}")),
        prometheus(tmp_path / "prometheus", config=json.dumps({"scrape_configs": [job]})) as url,
    ):
        plant.configure(f"""
            history = 40
            by = "instance"
            group = "job"
            silence = false
            limits = {{ queue = [-inf, 50] }}
            tolerance = {{ memory = 1e12, scrape = 9 }}
            [monitor.source]
            prometheus = "{url}"
            step = "100ms"
            late = "500ms"
            since = "1m"
            queries.memory = "node_memory_MemAvailable_bytes"
            queries.scrape = "scrape_duration_seconds"
            queries.queue = "sum by (instance) (queue_length)"
        """)

        def host():
            assert not plant.once().failed
            return plant.machines().get(target["targets"][0])

        eventually(lambda: (found := host()) and not found.learning, pause=1)
        text.write_text("queue_length 99\n")
        eventually(lambda: host().status == "alarm", pause=0.5)
    assert list(host_of(plant).band) == ["memory", "scrape", "queue"]
    ((columns, labels),) = plant.incidents("columns", "labels")
    assert (columns[0], labels["job"]) == ("queue", "node")


def host_of(plant):
    return next(machine for machine in plant.machines().values() if not machine.is_group)


@contextmanager
def server(answer):
    """`answer` gets a request's parameters, and gives a status and a body."""

    def application(request, respond):
        form = request["wsgi.input"].read(int(request["CONTENT_LENGTH"])).decode()
        status, body = answer(dict(parse_qsl(f"{request['QUERY_STRING']}&{form}")))
        respond(f"{status} Status", [])
        return [json.dumps(body).encode()]

    with make_server("127.0.0.1", 0, application, handler_class=Quiet) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{mock.server_port}"
        mock.shutdown()


def series(asked, *metrics, **more):
    times = range(int(float(asked["start"])), int(float(asked["end"])) + 1, 60)
    result = [{"metric": metric, "values": [[at, "1"] for at in times]} for metric in metrics]
    return 200, {"status": "success", "data": {"result": result}, **more}


def fetched(url, by=("pod",), **keys):
    keys = {"query": "up"} if "queries" not in keys else keys
    settings = PrometheusSettings(prometheus=url, since="2h", **keys)
    source = open_source(settings, KeyColumns(by=by), 0)
    try:
        return source.fetch({})
    finally:
        source.close()


@pytest.mark.parametrize("sign", [{"isPartial": True}, {"warnings": ["store 2: no answer"]}])
def test_a_whole_answer_is_asked_for_and_a_part_is_refused(sign):
    def answer(asked):
        assert (asked["partial_response"], asked["deny_partial_response"]) == ("false", "1")
        return series(asked, {"pod": "a"}, **sign)

    with server(answer) as url, pytest.raises(TocsinError, match="only in part"):
        fetched(url)


@pytest.mark.parametrize("status", [422, 504])
def test_a_range_is_halved_until_the_server_takes_it(status):
    def answer(asked):
        too_long = float(asked["end"]) - float(asked["start"]) > 1_200
        return (status, "no") if too_long else series(asked, {"pod": "a"})

    with server(answer) as url:
        found = fetched(url)
    assert found.more and 8 <= len(found.rows) <= 21
    assert found.rows.time[0].timestamp() < time.time() - 7_100


def test_queries_are_joined_by_the_labels_of_by_and_a_clash_stops_no_other_machine():
    disks = [{"host": host, "mount": "/"} for host in "abc"]
    answers = {"used": [*disks, disks[2] | {"device": "new"}], "inodes": disks[:1], "none": []}
    with server(lambda asked: series(asked, *answers[asked["query"]])) as url:
        found = fetched(url, ("host", "mount"), queries={name: name for name in answers})
        answers["used"] = [disks[0], disks[0] | {"mount": "/var"}]
        with pytest.raises(TocsinError, match="'used' gives several series with one host"):
            fetched(url, ("host",), queries={name: name for name in answers})
    filled = found.rows.groupby("host")[list(answers)].count() > 0
    assert filled.to_numpy().tolist() == [[True, True, False], [True, False, False]]
    assert found.rejected["several series at once"] == len(found.rows)
