"""A real server on loopback, and a real pipe."""

import csv
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import tocsin
from tocsin._plain import plain

PATIENCE = 300
TOCSIN = [sys.executable, "-m", "tocsin"]


@contextmanager
def server(*arguments):
    command = [*TOCSIN, "serve", *map(str, arguments), "--port", "0"]
    environment = {key: own for key, own in os.environ.items() if key != "TOCSIN_TOKEN"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = process.stdout.readline().split(" at ")[1].split(". ")[0]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
                yield client
        finally:
            process.kill()  # With no chance to save anything.


def health_when(client, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition(health := client.get("/health").json()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return health


def test_concurrent_clients_get_the_librarys_results_through_swap_and_restart(readings, tmp_path):
    # Frozen, since an adapting stream's threshold also depends on the model that came before.
    monitor = tocsin.fit(readings[:600], by="pump", label="label", adapt=False)
    path, state = tmp_path / "model.tocsin", tmp_path / "state"
    monitor.save(path)
    renewed = monitor.recalibrate(readings, label="label", false_alarm_rate=0.05)
    feeds = {f"feed {at}": readings[300 * at :] for at in range(4)}
    answers = {name: [] for name in feeds}

    def post(client, name, sequence):
        rows = plain(feeds[name][2 * sequence : 2 * sequence + 2])
        body = json.dumps({"stream": name, "sequence": sequence, "rows": rows}, default=str)
        response = client.post("/score", content=body, headers={"content-type": "application/json"})
        return response.raise_for_status().headers["tocsin-model"], response.json()["rows"]

    @contextmanager
    def traffic(client):
        """Every client sends before the block, all through it, and after it."""
        stop, running = threading.Event(), threading.Barrier(len(feeds) + 1, timeout=PATIENCE)

        def feed(name):
            def step():
                answers[name].append(post(client, name, len(answers[name])))

            step()
            running.wait()
            while not stop.wait(0.05):
                step()
            for _ in range(5):
                step()

        with ThreadPoolExecutor(len(feeds)) as pool:
            futures = [pool.submit(feed, name) for name in feeds]
            try:
                running.wait()
                yield
            finally:
                stop.set()
            for future in futures:
                future.result()

    with server(path, "--state", state) as client, traffic(client):
        first = client.get("/health").json()["version"]
        path.write_bytes(path.read_bytes()[:500])
        assert health_when(client, lambda health: health["problem"])["version"] == first
        renewed.save(path)
        second = health_when(client, lambda health: health["version"] != first)["version"]
    with server(path, "--state", state) as client:
        for name, own in answers.items():
            assert post(client, name, len(own) - 1) == own[-1]
        with traffic(client):
            assert client.get("/model").json()["calibration"]["false_alarm_rate"] == 0.05

    for name, own in answers.items():
        expected = {
            version: plain(model.score(feeds[name]))
            for version, model in [(first, monitor), (second, renewed)]
        }
        assert (own[0][0], own[-1][0]) == (first, second)
        for at, (version, rows) in enumerate(own):
            assert rows == expected[version][2 * at : 2 * at + 2]


def test_a_pipe_is_answered_line_by_line(monitor, readings, tmp_path):
    monitor.save(tmp_path / "model.tocsin")
    header, *lines = readings[:20].to_csv(index=False).splitlines(keepends=True)
    command = [*TOCSIN, "score", str(tmp_path / "model.tocsin"), "-", "-o", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, bufsize=1) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        process.stdin.write(header)
        reader, scores = csv.DictReader(process.stdout), []
        try:
            for line in lines:
                process.stdin.write(line)
                scores.append(float(next(reader)["score"]))
        finally:
            watchdog.cancel()
        process.stdin.close()
        assert process.wait() == 0
    assert scores == monitor.score(readings[:20])["score"].tolist()


def test_another_address_needs_a_token_or_an_opt_out(cli, monkeypatch):
    class Unbindable(socket.socket):
        def bind(self, address):
            raise OSError(0, "got as far as binding")

    monkeypatch.setattr(socket, "socket", Unbindable)
    monkeypatch.delenv("TOCSIN_TOKEN", raising=False)
    command = ("serve", "model.tocsin", "--host", "0.0.0.0")
    refused = cli(*command)
    assert refused.code == 2 and "--no-token" in refused.err
    assert "not blank" in cli(*command, "--token", "").err
    for consent in (["--no-token"], ["--token", "sesame"]):
        assert "as far as binding" in cli(*command, *consent).err


def test_a_busy_port_and_a_missing_model_are_messages(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cli("serve", "model.tocsin", "--port", taken.getsockname()[1])
    assert busy.code == 2 and "Cannot listen" in busy.err
    assert "Cannot read model.tocsin" in cli("serve", "model.tocsin", "--port", 0).err


def test_a_missing_extra_says_how_to_install_it(cli, monkeypatch, monitor):
    for module in ("fastapi", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install ".[serve]"' in cli("serve", "model.tocsin").err
    with pytest.raises(tocsin.TocsinError, match=r"\.\[dask\]"):
        tocsin.deploy.score_dask(monitor, None)


def test_importing_deploy_needs_no_extra():
    code = (
        "import sys; sys.modules.update(dask=None, distributed=None, fastapi=None, pydantic=None)"
    )
    assert subprocess.run([sys.executable, "-c", f"{code}; import tocsin.deploy"]).returncode == 0
