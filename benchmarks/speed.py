"""Time each job beside its fastest peer, after checking that both compute the same thing.

    uv pip install --group peers && uv pip install --no-deps tsb-ad
    python benchmarks/speed.py DATA [--avx2] [JOB ...]

DATA/speed/cover.npz is ADBench's whole `cover` table. Two threads each, warm, best of three.
`--avx2` keeps Numba, NumPy and OpenBLAS from using AVX-512, for both sides.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

THREADS = 2
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = str(THREADS)
if "--avx2" in sys.argv:
    os.environ |= {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "NUMBA_CACHE_DIR": str(Path(tempfile.gettempdir()) / "tocsin-avx2-kernels"),
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Haswell",
    }

import numpy as np  # noqa: E402
from scipy.stats import spearmanr, zscore  # noqa: E402
from sklearn import ensemble, neighbors  # noqa: E402

import tocsin  # noqa: E402
from tocsin.detectors import KNN, LOF, IsolationForest  # noqa: E402
from tocsin.ensembles import AutoEnsemble, VariableSubsampling  # noqa: E402


def best_of_three(job, calls=1):
    """The least time of a call, and its result. A job of under a second gets a run to warm up."""
    seconds = []
    while len(seconds) < (3 if min(seconds, default=0) * calls > 1 else 4):
        start = time.perf_counter()
        for _ in range(calls):
            result = job()
        seconds.append((time.perf_counter() - start) / calls)
    return min(seconds), result


def race(title, peer_name, ours, peer, check, calls=1):
    (own_time, own), (peer_time, theirs) = best_of_three(ours, calls), best_of_three(peer, calls)
    print(
        f"{title:<34}{own_time:9.4f} s  {peer_name:<13}{peer_time:8.4f} s "
        f"{peer_time / own_time:7.1f}×  {check(own, theirs)}",
        flush=True,
    )


def equal(own, theirs, tolerance=1e-3):
    """Single precision can swap two neighbours that tie, so a few rows may differ."""
    close = np.isclose(own, theirs, rtol=tolerance, atol=tolerance).mean()
    assert close > 0.995, close
    return f"{close:.2%} equal to {tolerance:g}"


def same_order(own, theirs):
    correlation = spearmanr(own, theirs).statistic
    assert correlation > 0.9, correlation
    return f"rank correlation {correlation:.3f}"


def forest(X):
    from coniferest.isoforest import IsolationForest as Coniferest

    def peer():
        trees = Coniferest(n_trees=100, n_subsamples=256, n_jobs=THREADS, random_seed=0)
        return -trees.fit(X).score_samples(X)

    ours = IsolationForest(n_estimators=100, max_samples=256, n_jobs=THREADS)
    race("IsolationForest", "coniferest", lambda: ours.fit(X).training_scores_, peer, same_order)


def subsampling(X):
    X = X[:100_000]

    def peer():
        rng, total = np.random.default_rng(0), 0
        for _ in range(20):
            search = neighbors.NearestNeighbors(n_neighbors=5, algorithm="brute", n_jobs=THREADS)
            search.fit(X[rng.choice(len(X), 500, replace=False)])
            total += zscore(search.kneighbors(X)[0][:, -1])
        return total

    ours = VariableSubsampling(
        KNN(n_neighbors=5), n_estimators=20, min_samples=500, max_samples=500, n_jobs=THREADS
    )
    race(
        "VariableSubsampling(KNN)",
        "scikit-learn",
        lambda: ours.fit(X).training_scores_,
        peer,
        same_order,
    )


def default(X):
    from pyod.models.knn import KNN as PyodKNN

    race(
        "tocsin.fit, then score", "PyOD KNN",
        lambda: tocsin.fit(X, n_jobs=THREADS).score(X)["score"],
        lambda: PyodKNN(n_jobs=THREADS).fit(X).decision_scores_,
        lambda *both: f"other methods, rank correlation {spearmanr(*both).statistic:.2f}",
    )  # fmt: skip


def one_row(X):
    ours, peer = AutoEnsemble().fit(X), ensemble.IsolationForest(random_state=0).fit(X)
    batch = ours.anomaly_score(X[:100])
    race(
        "AutoEnsemble, one row", "scikit-learn",
        partial(ours.anomaly_score, X[:1]), partial(peer.score_samples, X[:1]),
        lambda own, _: equal(own, batch[:1], 1e-12) + " with its batch", calls=50,
    )  # fmt: skip


def matrix_profile(_X):
    import stumpy

    walk = np.random.default_rng(0).normal(size=50_000).cumsum()
    stumpy.stump(walk[:500], 100)
    race(
        "matrix_profile", "STUMPY",
        partial(tocsin.series.matrix_profile, walk, 100),
        lambda: stumpy.stump(walk, 100)[:, 0].astype(float), partial(equal, tolerance=1e-6),
    )  # fmt: skip


def neighbours(X):
    """The peer takes its faster algorithm: a k-d tree on `cover`, brute force in 100 columns."""
    wide = np.random.default_rng(0).normal(size=(20_000, 100))
    for table in (zscore(X[:50_000]), zscore(wide)):
        search = neighbors.NearestNeighbors(n_neighbors=5, n_jobs=THREADS)
        shape = "{:,} × {}".format(*table.shape)
        race(
            f"KNN, {shape}", "scikit-learn",
            lambda t=table: KNN(5, n_jobs=THREADS).fit(t).training_scores_,
            lambda t=table, search=search: search.fit(t).kneighbors()[0][:, -1],
            equal,
        )  # fmt: skip
        peer = neighbors.LocalOutlierFactor(20, n_jobs=THREADS)
        race(
            f"LOF, {shape}", "scikit-learn",
            # With a quota no rows are held out, so both sides search them all.
            lambda t=table: LOF(20, calibration="quota", n_jobs=THREADS).fit(t).training_scores_,
            lambda t=table, peer=peer: -peer.fit(t).negative_outlier_factor_,
            equal,
        )  # fmt: skip


FIT = """
import sys, time, numpy as np, tocsin
from tocsin.datasets import make_plant
table, series = np.random.default_rng(0).normal(size=(5_000, 30)), make_plant(anomalies=())
seconds = []
for _ in range(4):
    start = time.perf_counter()
    tocsin.fit(table), tocsin.fit(series, label="label")
    seconds.append(time.perf_counter() - start)
print(np.median(seconds[1:]))
"""
DETECT = """
import time, tocsin
from tocsin.datasets import make_plant
seconds = []
for rows in (5_000, 200_000, 200_000):
    plant = make_plant(rows)
    start = time.perf_counter()
    tocsin.detect(plant, label="label")
    seconds.append(time.perf_counter() - start)
print(min(seconds[1:]))
"""


def seconds_of(script, **variables):
    """What a script prints when it runs in a process of its own."""
    command = [sys.executable, "-c", script]
    return float(
        subprocess.check_output(command, env=os.environ | variables, stderr=subprocess.DEVNULL)
    )


def busy(_X):
    """Fit a table and a series while twice as many busy processes run as there are cores."""
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(2 * os.cpu_count())]
    try:
        free, one = (seconds_of(FIT, OPENBLAS_NUM_THREADS=str(n)) for n in (os.cpu_count(), 1))
    finally:
        for spinner in spinners:
            spinner.kill()
    print(f"{'fit on busy cores':<34}{free:9.4f} s  one thread   {one:8.4f} s {one / free:7.2f}×")


def detect(_X):
    """Set TOCSIN_BEFORE to the `src` folder of another version to time that one too."""
    own = seconds_of(DETECT)
    print(f"{'detect, 200,000 rows of the plant':<34}{own:9.4f} s", end="  ")
    if before := os.environ.get("TOCSIN_BEFORE"):
        earlier = seconds_of(DETECT, PYTHONPATH=before)
        print(f"{'before':<13}{earlier:8.4f} s {earlier / own:7.1f}×", end="")
    print(flush=True)


def vus(_X):
    from vus_speed import speed

    speed()


JOBS = {
    job.__name__: job
    for job in (
        forest,
        subsampling,
        default,
        one_row,
        matrix_profile,
        neighbours,
        busy,
        detect,
        vus,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--avx2", action="store_true")
    options = parser.parse_intermixed_args()
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    with np.load(options.data / "speed" / "cover.npz") as cover:
        columns = zscore(cover["X"].astype(float))
    for name in options.jobs or JOBS:
        JOBS[name](columns)
