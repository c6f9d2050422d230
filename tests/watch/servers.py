"""Real servers on loopback, each in a folder of its own, and a webhook that records its posts."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler

import httpx
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, pause=0.05, seconds=180):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause)
    return result


def program(package, *names):
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = (shutil.which(name, path=os.pathsep.join(folders)) for name in names)
    return next(filter(None, found), None) or pytest.skip(f"{package} is not installed")


@contextmanager
def running(command, log, is_ready, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)

    def started():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return is_ready()

    try:
        eventually(started)
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def prometheus(folder, samples="", config="{}", flags=(), port=None):
    """`samples` are OpenMetrics lines, which it holds from the start."""
    binary, port = program("prometheus", "prometheus"), port or free_port()
    folder.mkdir(exist_ok=True)
    (folder / "prometheus.yml").write_text(config)
    if samples:
        (folder / "samples").write_text(f"{samples}# EOF\n")
        backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
        subprocess.run(backfill, cwd=folder, check=True, capture_output=True)
    url = f"http://127.0.0.1:{port}"
    command = [
        binary, "--config.file=prometheus.yml", "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}", *flags,
    ]  # fmt: skip
    with running(
        command, folder / "log", lambda: httpx.get(f"{url}/-/ready").is_success, cwd=folder
    ):
        yield url


@contextmanager
def alertmanager(folder, webhook, port):
    """It passes each alert on to `webhook` at once, and again when that resolves."""
    binary = program("prometheus-alertmanager", "prometheus-alertmanager", "alertmanager")
    route = {"receiver": "pager", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
    receivers = [{"name": "pager", "webhook_configs": [{"url": webhook}]}]
    folder.mkdir(exist_ok=True)
    (folder / "config.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
    url = f"http://127.0.0.1:{port}"
    command = [
        binary, "--config.file=config.yml", "--storage.path=data", "--cluster.listen-address=",
        f"--web.listen-address=127.0.0.1:{port}",
    ]  # fmt: skip
    with running(
        command, folder / "log", lambda: httpx.get(f"{url}/-/ready").is_success, cwd=folder
    ):
        yield url


@contextmanager
def postgresql(password):
    """Yields the port. The user is `plant`."""
    binaries, port = Path(program("postgresql", "initdb")).resolve().parent, free_port()
    # It refuses to run as root, and other users cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        folder, options = Path(name), {"user": user, "cwd": name}
        (folder / "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        create = ["-D", "data", "-U", "plant", "--pwfile=password", "--auth=scram-sha-256", "-N"]
        subprocess.run([binaries / "initdb", *create], check=True, capture_output=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        command = [binaries / "postgres", "-D", "data", *address, "-k", "", "-F"]

        def is_ready():
            return not subprocess.run([binaries / "pg_isready", "-q", *address]).returncode

        with running(command, folder / "log", is_ready, **options):
            yield port


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class Hook:
    """Accepts a post, unless `status_for` gives its body another status than 200."""

    def __init__(self):
        self.port, self.posts, self.headers = free_port(), [], []
        self.url, self.status_for = f"http://127.0.0.1:{self.port}/hook", lambda _body: 200
        self.answer, self.paths = "", []
        self.start()

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(ValueError, OSError):  # The sender may be killed half way.
                    body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                    if (status := hook.status_for(body)) == 200:
                        hook.posts.append(body)
                        hook.headers.append(self.headers)
                        hook.paths.append(self.path)
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(hook.answer.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def said(self, *keys):
        return [tuple(post[key] for key in keys) for post in self.posts]
