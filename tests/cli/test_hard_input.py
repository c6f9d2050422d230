"""Each gets a right answer or a clear error, with nothing lost."""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tocsin.tables.io import _delimited

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(100, 2))
TOCSIN = (sys.executable, "-m", "tocsin")


def with_cell(value):
    values = NOISE.copy()
    values[50, 0] = value
    return values


def save(values):
    pd.DataFrame(values).add_prefix("c").to_csv("in.csv", index=False)


ANSWERED = {
    "one column": NOISE[:, :1],
    "two rows": NOISE[:2],
    "more columns than rows": RNG.normal(size=(8, 30)),
    "all constant": np.ones((50, 2)),
    "one infinity": with_cell(np.inf),
    "one huge cell": with_cell(1e300),
    "all huge": NOISE * 1e300,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", ANSWERED)
def test_odd_tables_get_finite_scores(cli, case):
    save(ANSWERED[case])
    assert cli("detect", "in.csv", "-o", "detected.csv").code == 0
    assert cli("fit", "in.csv", "-o", "m.tocsin").code == 0
    assert cli("score", "m.tocsin", "in.csv", "-o", "scored.csv").code == 0
    for result in map(pd.read_csv, ("detected.csv", "scored.csv")):
        assert len(result) == len(ANSWERED[case])
        assert np.isfinite(result["score"]).all()
        if case == "all constant":
            assert not result["alarm"].any()
        if case == "one huge cell":
            assert result["score"].idxmax() == 50
        if case == "one infinity":
            assert result["status"][50] == "partial"


@pytest.mark.parametrize(
    ("text", "message", "statuses"),
    [
        ("a,b\n", "no rows", []),
        ("a,b\n1,2\n", "one row", ["ok"]),
        ("a,b\n,\nNA,NA\n", "'a': empty", ["unscored"] * 2),
        ("a,b\ninf,inf\n-inf,inf\n", "'a': empty", ["unscored"] * 2),
    ],
)
def test_what_is_too_little_to_fit_can_still_be_scored(cli, saved_model, text, message, statuses):
    Path("in.csv").write_text(text)
    for command in ("fit", "detect"):
        run = cli(command, "in.csv", "-o", "out")
        assert run.code == 2
        assert message in run.err
    assert cli("score", saved_model, "in.csv", "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv")["status"].tolist() == statuses


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.jsonl"])
def test_a_full_disk_keeps_the_earlier_output(cli, data, saved_model, name):
    cli("score", saved_model, data, "-o", name)
    before = {path: path.read_bytes() for path in data.parent.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, limits[1]))
    try:
        run = cli("score", saved_model, data, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run.code == 2
    assert f"Cannot write {name}" in run.err
    assert {path: path.read_bytes() for path in data.parent.iterdir()} == before


def test_a_late_fault_leaves_no_partial_output(cli, data, saved_model, monkeypatch):
    monkeypatch.setattr(_delimited, "_BLOCK_BYTES", 1_000)
    data.write_text(data.read_text() + "1,2,3\n")
    run = cli("score", saved_model, data, "-o", "out.csv")
    assert run.code == 2
    assert "Line 302" in run.err
    assert list(data.parent.iterdir()) == [data]


def test_ctrl_c_leaves_no_partial_output(data, saved_model):
    command = [*TOCSIN, "score", saved_model, "-", "-o", data.with_name("out.csv")]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"a,b\n" + b"0.5,0.5\n" * 50_000)  # Returns once it is being read.
        process.stdin.flush()
        assert len(list(data.parent.iterdir())) == 2
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=600)
    assert process.returncode == 130
    assert b"Traceback" not in err
    assert list(data.parent.iterdir()) == [data]


def test_a_pipe_is_answered_at_once_and_may_be_closed(saved_model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*TOCSIN, "score", saved_model, "-", "-o", "-"]
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(b"a,b\n9,-9\n")
        assert process.stdout.readline().startswith(b"a,b,score")
        assert b"True" in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(b"0,0\n")
        process.stdin.close()
        assert process.stderr.read() == b""


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", *TOCSIN[1:], "fit", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "scipy", "sklearn", "numba"}
