import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from watch.desk import Desk
from watch.plant import Plant
from watch.servers import Hook


@pytest.fixture
def hook():
    yield (hook := Hook())
    hook.stop()


@pytest.fixture
def plant(tmp_path, hook):
    return Plant(tmp_path / "plant", hook)


@pytest.fixture
def wait(monkeypatch):
    """Moves the watcher's clock on by some seconds."""
    real, ahead = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return ahead.append


@pytest.fixture(scope="session")
def watching():
    """Runs the real command on a free port, and yields the console's URL."""

    @contextmanager
    def started(*arguments):
        command = [sys.executable, "-m", "tocsin", "watch", "--port=0", "--json", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield json.loads("".join(process.stdout.readline() for _ in range(4)))["url"]
            finally:
                process.terminate()

    return started


@pytest.fixture
def desk(tmp_path):
    """Makes a `Desk`, in a new folder each time."""
    with ExitStack() as stack:

        def made(*arguments, **keywords):
            made = Desk(Path(tempfile.mkdtemp(dir=tmp_path)), *arguments, **keywords)
            stack.enter_context(made.store)
            return made

        yield made
