"""Every example in the manual runs, in order, in a folder where `tocsin demo` has run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, "-m", "tocsin", "demo"]
    return folder, subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


def test_the_demo_ends_with_the_path_of_its_report(demo):
    _, run = demo
    report = Path(run.stdout.splitlines()[-1].removeprefix("Report: "))
    assert "7 of 7" in report.read_text(encoding="utf-8")


@each_page
def test_examples_run(page, demo, cli, tmp_path):
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    namespace = {"__name__": "example"}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "toml" and text.startswith("# "):
            Path(text.splitlines()[0][2:]).write_text(text, encoding="utf-8")
        elif language == "console":
            for command in re.findall(r"^\$ tocsin (.*)", text.replace("\\\n", ""), re.MULTILINE):
                run = cli(*shlex.split(command, comments=True))
                assert run.code == 0, f"{command}\n{run.err}"


@each_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{name}#{anchor}"
