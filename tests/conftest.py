import json
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tocsin._feedback import wording
from tocsin.cli import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _keywords_in_messages():
    """A test that calls a command without `main` would leave its flags in later messages."""
    wording.set(str)
    yield
    wording.set(str)


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["tocsin", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return Run(leaving.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    with playwright.sync_playwright() as driver:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        if not Path(path := path or driver.chromium.executable_path).exists():
            pytest.skip("Chromium is not installed; `playwright install chromium` fetches it")
        yield driver.chromium.launch(executable_path=path, timeout=300_000)
