"""What careless clients, crashes and second servers do to a real server on loopback."""

import base64
import gzip
import os
import resource
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin._plain import plain
from tocsin._stream_table import StreamTable
from tocsin.deploy.http import Access, Limits, _connections, _routes, listening
from tocsin.deploy.http._service import Service
from tocsin.runtime import ReloadingModel, Streams

PATIENCE = 300
CSV = {"content-type": "text/csv"}
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "c"])
ROW = {"rows": [{"a": 0, "b": 0, "c": 0}]}
LIMITS = Limits(10_000, 10 * 2**20, 1_000)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.tocsin"
    tocsin.fit(TABLE, detector="hotelling").save(path)
    return path


@contextmanager
def serving(model_file, state=None, limits=LIMITS, **access):
    """On a thread of this process, which spares the imports."""
    service = Service(ReloadingModel(model_file, 1), Streams(limits.max_streams, state), limits)
    with listening(access := Access("127.0.0.1", 0, **access)) as listener:
        app, started = _routes.create_app(service, access), threading.Event()
        (thread := threading.Thread(target=listener.run, args=[app, started.set])).start()
        try:
            assert started.wait(PATIENCE)
            with httpx.Client(base_url=listener.url, timeout=PATIENCE, trust_env=False) as client:
                client.streams = service.streams
                yield client
        finally:
            listener.stop()
            thread.join()


@pytest.fixture(scope="module")
def client(model_file):
    with serving(model_file) as client:
        yield client


def connect(client, sent=b""):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE)
    connection.sendall(sent)
    return connection


def half_a_body(length, sent):
    head = f"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    return head.encode() + b" " * sent


def test_short_lines_under_a_wide_header(client):
    header = ",".join(["a", "b", "c", *(f"x{at}" for at in range(4_990))])
    body = f"{header}\n" + ("1," * 4_992 + "1\n") * 3 + "1,2,3\n" * 300_000
    response = client.post("/score", content=body, headers=CSV)
    assert response.status_code == 413 and "limit" in response.json()["detail"]


def test_a_request_has_no_more_cells_than_it_may_have_bytes(model_file):
    body = ",".join("abcdefghijklmnopqrst") + "\n" + "1,2,3\n" * 60
    with serving(model_file, limits=Limits(100, 1_000, 1)) as client:
        response = client.post("/score", content=body, headers=CSV)
    assert response.status_code == 413 and "1,000 cells" in response.json()["detail"]


def test_the_limit_counts_unpacked_bytes(client):
    def status(body):
        return client.post("/score", content=body, headers=CSV).status_code

    swollen = gzip.compress(b"a,b,c,note\n" + (b"1,2,3," + b"x" * 5_000 + b"\n") * 2_200, 1)
    assert status(gzip.compress(b"a,b,c\n1,2,3\n")) == 200
    assert status(swollen) == 413
    assert status(gzip.compress(swollen)) == status(swollen[:50]) == 400


def test_bodies_that_wait_are_bounded(model_file):
    with serving(model_file, limits=Limits(10, 10_000, 1)) as client, ExitStack() as stack:
        large = {"content": "a,b,c\n1,2,3\n" + "\n" * 9_000, "headers": CSV}
        for _ in range(16):
            stack.enter_context(connect(client, half_a_body(10_000, 9_999)))
        until(lambda: client.post("/score", **large).status_code == 503)
        assert client.post("/score", json=ROW).status_code == 200
        stack.close()
        until(lambda: client.post("/score", **large).status_code == 200)


@pytest.mark.parametrize("sent", [b"", b"POST /sco", half_a_body(99, 9)], ids=len)
def test_a_silent_client_is_timed_out(model_file, monkeypatch, sent):
    monkeypatch.setattr(_connections, "WAIT_SECONDS", 0.1)
    with serving(model_file) as client, connect(client, sent) as connection:
        assert connection.recv(1) == b""


def test_a_slow_answer_is_not_timed_out(model_file, monkeypatch):
    score = Service.score
    monkeypatch.setattr(_connections, "WAIT_SECONDS", 0.5)
    monkeypatch.setattr(Service, "score", lambda *given: time.sleep(1.2) or score(*given))
    with serving(model_file) as client:
        assert client.post("/score", content="a,b,c\n1,2,3\n", headers=CSV).status_code == 200


def test_only_local_names_are_served_without_a_token(client, model_file):
    def status(client, host, **headers):
        return client.get("/model", headers={"host": host, **headers}).status_code

    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8000"):
        assert status(client, host) == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "["):
        assert status(client, host) == 403
    with serving(model_file, open_to_all=True) as proxied:
        assert status(proxied, "other.example") == 200
    with serving(model_file, token="sesame") as guarded:
        for credentials, expected in [(b"me:sesame", 200), (b"sesame:no", 401)]:
            basic = f"Basic {base64.b64encode(credentials).decode()}"
            assert status(guarded, "other.example", authorization=basic) == expected


def test_head_is_answered_like_get(client):
    head, get = client.head("/health"), client.get("/health")
    assert (head.status_code, head.content) == (200, b"")
    assert head.headers["content-length"] == get.headers["content-length"]


def test_a_name_that_could_not_be_deleted_is_refused(client):
    assert client.post("/score", json=ROW | {"stream": "a\nb"}).status_code == 422


def test_a_row_costs_the_writing_of_one_machine(monitor, readings, tmp_path, monkeypatch):
    def send(rows):
        return client.post("/score", json={"rows": plain(rows), "stream": "s"}).json()["rows"]

    monitor.save(path := tmp_path / "model.tocsin")
    written, put = [], StreamTable.put
    monkeypatch.setattr(StreamTable, "put", lambda *given: written.append(given[2]) or put(*given))
    with serving(path, tmp_path / "state") as client:
        answers = send(readings[:50]) + send(readings[50:51])
    assert set(written[-1]) == {"stream", f"machine {readings['pump'][50]}"}
    with serving(path, tmp_path / "state") as client:
        assert answers + send(readings[51:99]) == plain(monitor.score(readings[:99]))


def two_streams(model_file, folder):
    with serving(model_file, folder) as client:
        for name in ("pump/1", "pump/2"):
            client.post("/score", json=ROW | {"stream": name, "sequence": 5})
    return folder / "streams.sqlite"


def test_a_damaged_stream_starts_again_and_is_named(model_file, tmp_path, caplog):
    with closing(sqlite3.connect(two_streams(model_file, tmp_path))) as sql, sql:
        sql.execute("UPDATE streams SET state = substr(state, 1, 30) WHERE stream = 'pump/1'")
    with serving(model_file, tmp_path) as client:
        assert client.get("/health").json()["set_aside"] == ["pump/1"]
        for name, status in [("pump/1", 200), ("pump/2", 409)]:
            response = client.post("/score", json=ROW | {"stream": name, "sequence": 1})
            assert response.status_code == status
    assert "pump/1" in caplog.text


@pytest.mark.parametrize("kept", [50, 4_096])
def test_a_truncated_database_is_set_aside_and_named(model_file, tmp_path, caplog, kept):
    path = two_streams(model_file, tmp_path)
    path.write_bytes(path.read_bytes()[:kept])
    with serving(model_file, tmp_path) as client:
        assert client.get("/health").json()["set_aside"] == [f"{path.name}.damaged"]
        assert client.post("/score", json=ROW | {"stream": "pump/1"}).status_code == 200
    assert path.name in caplog.text and path.with_name(f"{path.name}.damaged").exists()


def test_an_unwritable_state_folder_stops_the_start(cli, model_file, tmp_path):
    (tmp_path / "locked").mkdir(0o500)
    folders = [model_file / "state", *([] if os.access("locked", os.W_OK) else ["locked"])]
    for folder in folders:
        run = cli("serve", model_file, "--port", 0, "--state", folder)
        assert run.code == 2 and "Cannot write to the state folder" in run.err


@pytest.fixture(scope="module")
def process(model_file, tmp_path_factory):
    """The command itself, with few file descriptors, on a folder where a writer was killed."""
    folder = tmp_path_factory.mktemp("process")
    model, state, log = folder / "model.tocsin", folder / "state", folder / "log"
    model.write_bytes(model_file.read_bytes())
    state.mkdir()
    (state / ".0123abcd.pump.stream").write_bytes(b"half")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [sys.executable, "-m", "tocsin", "serve", model, "--port", "0", "--state", state],
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env={key: own for key, own in os.environ.items() if key != "TOCSIN_TOKEN"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        ) as running,
    ):
        try:
            url = running.stdout.readline().split(" at ")[1].split(". ")[0]
            with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
                yield SimpleNamespace(client=client, model=model, state=state, log=log)
        finally:
            running.kill()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_drafts_are_swept_at_the_start(process):
    assert not list(process.state.glob(".*.stream"))


def test_a_second_server_on_the_folder_does_not_start(process, cli):
    run = cli("serve", process.model, "--port", 0, "--state", process.state)
    assert run.code == 2 and "in use by another" in run.err


def test_more_idle_connections_than_file_descriptors(process):
    kinds = [b"", b"POST /sco", half_a_body(99, 9)]
    with ExitStack() as stack:
        for at in range(270):
            stack.enter_context(connect(process.client, kinds[at % 3]))
        assert process.client.get("/health").status_code == 200
        assert process.client.post("/score", json=ROW | {"stream": "s"}).status_code == 200
    assert "Traceback" not in process.log.read_text()


def test_a_good_model_swap_is_news(process):
    tocsin.fit(TABLE[:100], detector="hotelling").save(process.model)
    until(lambda: "Now serving" in process.log.read_text())
    assert process.log.read_text().startswith("Note: Now serving")
