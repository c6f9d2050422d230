import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest

import tocsin
from tocsin.deploy import score_dask
from tocsin.deploy.dask._cluster import connect
from tocsin.deploy.dask._partitions import score_on_cluster
from tocsin.kernels._threads import thread_limit
from tocsin.model import fitted_of
from tocsin.runtime._files import FileScoring
from tocsin.tables.io import _sampling
from tocsin.tables.io._options import ReadOptions

PATIENCE = 300
# Empty, tiny and long partitions, one of which starts in the gap.
EDGES = [0, 1, 1, 4, 300, 590, 600, 610, 700, 800, 1900, 2000, 2380]


def pieces(data):
    return [data[start:stop] for start, stop in pairwise(EDGES)]


def write_parts(data, folder, suffix="parquet"):
    folder.mkdir()
    for at, piece in enumerate(pieces(data)):
        getattr(piece, f"to_{suffix}")(folder / f"part-{at}.{suffix}", index=False)
    return str(folder / f"*.{suffix}")


def assert_outputs_equal(folder, expected):
    names = [f"part-{at}.parquet" for at in range(len(EDGES) - 1)]
    assert {path.name for path in folder.iterdir()} == set(names)
    written = pd.concat([pd.read_parquet(folder / name) for name in names], ignore_index=True)
    pd.testing.assert_frame_equal(written[expected.columns], expected, check_exact=True)


@pytest.fixture(autouse=True)
def in_this_thread():
    """Under pandas 2, Dask would also change the type of the text columns."""
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


@pytest.fixture(scope="module")
def cluster():
    with thread_limit(2), connect("local") as client:
        yield client


@pytest.mark.parametrize("by_machine", [False, True])
def test_a_series_keeps_its_history_across_partitions(monitor, readings, by_machine):
    data = readings.sort_values("pump", kind="stable") if by_machine else readings
    frame = dd.from_delayed([dask.delayed(piece) for piece in pieces(data)], meta=data[:0])
    result = score_dask(monitor, frame).compute()
    pd.testing.assert_frame_equal(result, monitor.score(data), check_exact=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_disorderly_clock_is_handed_over_exactly(monitor, readings, seed):
    rng, data = np.random.default_rng(seed), readings.drop(index=901)
    data = data[rng.random(len(data)) > 0.2]
    data = data.assign(time=data["time"].where(rng.random(len(data)) > 0.7))
    result = score_dask(monitor, dd.from_pandas(data, npartitions=2 + 3 * seed)).compute()
    pd.testing.assert_frame_equal(result, monitor.score(data), check_exact=True)


def test_a_missing_column_is_refused_before_any_work(monitor, readings):
    with pytest.raises(tocsin.TocsinError, match="flow_m3_h"):
        score_dask(monitor, dd.from_pandas(readings.drop(columns="flow_m3_h"), npartitions=2))


def test_a_fit_draws_a_bounded_sample_from_all_partitions(monkeypatch, readings):
    monkeypatch.setattr(_sampling, "MOST_ROWS", 500)
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 2)), columns=["a", "b"])
    data = data.sort_values("a", ignore_index=True)
    models = [tocsin.fit(dd.from_pandas(data, npartitions=n), detector="hotelling") for n in (1, 7)]
    assert models[0].summary["rows"]["used"] == 500
    assert "500 of the Dask frame's 5,000" in models[0].summary["notices"][0]
    assert models[0].score(data).equals(models[1].score(data))
    assert models[1].score(data)["alarm"].mean() < 0.02
    with pytest.raises(tocsin.TocsinError, match="is a series"):
        tocsin.fit(dd.from_pandas(readings, npartitions=3))


def test_a_pattern_is_one_table_without_a_cluster(cli, monitor, readings, tmp_path):
    monitor.save("model.tocsin")
    pattern, expected = write_parts(readings, tmp_path / "parts"), monitor.score(readings)
    summary = cli("score", "model.tocsin", pattern, "-o", "out", "--json").json
    assert_outputs_equal(tmp_path / "out", expected)
    assert summary["drift"] == expected.attrs["summary"]["drift"]
    assert "already an input" in cli("score", "model.tocsin", pattern, "-o", "parts").err
    assert "No file matches" in cli("score", "model.tocsin", "nothing/*.csv").err


def test_a_local_cluster_listens_on_loopback_only_and_has_no_web_port(cluster):
    nodes = [cluster.scheduler.address]
    for address, worker in cluster.scheduler_info()["workers"].items():
        nodes += [address, worker["nanny"]]
    processes = map(psutil.Process, [os.getpid(), *cluster.run(os.getpid).values()])
    listening = {
        f"tcp://{own.laddr.ip}:{own.laddr.port}"
        for process in processes
        for own in process.net_connections()
        if own.status == psutil.CONN_LISTEN
    }
    assert len(nodes) == 5 and listening == set(nodes)
    assert all(node.startswith("tcp://127.0.0.1:") for node in nodes)


def test_a_cluster_gives_the_local_results(cli, cluster, monitor, readings, tmp_path):
    table_model = tocsin.fit(readings, time=False, label="label")
    for model in (table_model, monitor):
        result = cluster.compute(score_dask(model, dd.from_pandas(readings, npartitions=5)))
        pd.testing.assert_frame_equal(result.result(), model.score(readings), check_exact=True)
    monitor.save("model.tocsin")
    write_parts(readings, tmp_path / "parts", "csv")
    command = ("score", "model.tocsin", "parts/*.csv", "--label", "label", "--json", "-o")
    local = cli(*command, "local").json
    assert cli(*command, "spread", "--cluster", cluster.scheduler.address).json == local
    for path in Path("local").iterdir():
        assert path.read_bytes() == Path("spread", path.name).read_bytes()


def test_a_bad_part_is_named_and_nothing_is_written(cli, cluster, monitor, readings, tmp_path):
    monitor.save("model.tocsin")
    pattern = write_parts(readings, tmp_path / "parts")
    readings[:9].drop(columns="flow_m3_h").to_parquet("parts/part-7.parquet")
    for where in ([], ["--cluster", cluster.scheduler.address]):
        run = cli("score", "model.tocsin", pattern, "-o", "out", *where)
        assert run.code == 2 and "part-7.parquet: The model needs the column" in run.err
        assert not Path("out").exists()


def test_a_worker_killed_mid_run_changes_nothing(cluster, monitor, readings, tmp_path):
    marker, patience = tmp_path / "pid", PATIENCE

    class Stalling(FileScoring):
        """The first worker to start writing part 9 stalls there, and tells who it is."""

        def one_file(self, model, state, source, output):
            def stall(chunk, scored, result):
                if source.path.name == "part-9.parquet" and not marker.exists():
                    marker.with_suffix(".new").write_text(str(os.getpid()))
                    marker.with_suffix(".new").rename(marker)
                    time.sleep(patience)

            return FileScoring.one_file(self, model, state, source, output, [stall])

    pattern, workers = write_parts(readings, tmp_path / "parts"), cluster.run(os.getpid).values()
    job = (fitted_of(monitor), pattern, str(tmp_path / "out"), Stalling(ReadOptions()))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(score_on_cluster, *job, cluster.scheduler.address)
        while not (marker.exists() or running.done()):
            time.sleep(0.05)
        assert marker.exists(), running.result()
        victim = int(marker.read_text())
        assert victim in workers
        os.kill(victim, signal.SIGKILL)
        assert running.result(PATIENCE).rows == len(readings)
    assert_outputs_equal(tmp_path / "out", monitor.score(readings))
