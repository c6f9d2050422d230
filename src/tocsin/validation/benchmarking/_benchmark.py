"""Run detectors over a folder of labelled files."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from tocsin._checks import require_choice, require_count
from tocsin._feedback import counted, notice, notice_each, progress
from tocsin.calibration import check_rate
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_count, thread_limit
from tocsin.validation.base import CHANCE, named_detectors
from tocsin.validation.benchmarking._journal import TrialJournal
from tocsin.validation.benchmarking._layouts import SPLITS, Case, find_cases
from tocsin.validation.benchmarking._result import Benchmark, summarise, write_tables
from tocsin.validation.benchmarking._trial import TRAINING, Setup, Trial
from tocsin.validation.evaluation import (
    LOWER_IS_BETTER,
    POINT_METRICS,
    TITLES,
    ColumnOptions,
    MetricOptions,
)

_RUN_COLUMNS = ["file", "domain", "detector", "status", "note", "mode", "rows", "seconds"]


def benchmark(
    folder: str | PathLike[str],
    detectors: Any = "auto",
    *,
    output: str | PathLike[str] | None = None,
    resume: bool = True,
    training: str = "mixed",
    metric: str | None = None,
    label: str | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    false_alarm_rate: float | None = None,
    window: int = 100,
    thresholds: int | None = None,
    delay: int = 10,
    random_state: int = 0,
    n_jobs: int | None = None,
    executor: Executor | None = None,
) -> Benchmark:
    """Run each detector on each file, and rank the detectors.

    Parameters:
        folder: As published by NAB, TSB-AD, TSB-UAD, UCR, TimeEval, SKAB or ADBench, or plain
            files with a label column, to which `label`, `time`, `columns` and `ignore` apply.
        detectors: A list of names, recipes or estimators, or a dictionary that names them.
        output: A folder for the leaderboard, and for each run as it finishes.
        resume: Reuse the runs in `output` whose file, detector and settings have not changed.
        training: "mixed" fits on the training rows as they are, "normal" leaves out those labelled
            anomalous, and "none" ignores the split and judges whole files, as `detect` does.
        metric: What orders the leaderboard. By default "vus_pr", or "auroc" for tables.
        n_jobs: How many runs go at once, each on one thread.
        executor: Runs go here instead: a process pool, or a Dask client's `get_executor()`. Its
            workers must see `folder` at the same path.

    The rest are as in `evaluate` and `fit`.
    """
    options = ColumnOptions(label, anomaly_label, time, None, columns, ignore)
    measuring = MetricOptions(True, window, thresholds, delay)
    setup = Setup(options, measuring, training, false_alarm_rate, random_state)
    return run_benchmark(
        Path(folder), detectors, setup,
        metric=metric, output=output, resume=resume, n_jobs=n_jobs, executor=executor,
    )  # fmt: skip


def run_benchmark(
    folder: Path,
    detectors: Any,
    setup: Setup,
    *,
    metric: str | None,
    output: str | PathLike[str] | None,
    resume: bool,
    n_jobs: int | None,
    executor: Executor | None,
) -> Benchmark:
    require_choice("training", setup.training, TRAINING)
    require_count("random_state", setup.seed, least=0)
    if setup.false_alarm_rate is not None:
        check_rate(setup.false_alarm_rate)
    # Built now, so that a wrong name or recipe is refused before any file is read.
    named = {
        name: choice if choice == "auto" else make_detector(choice)
        for name, choice in named_detectors(detectors).items()
    }
    if output is not None and folder.resolve().is_relative_to(Path(output).resolve()):
        raise TocsinError(f"{output} holds the data. Name another folder for the results.")
    cases = find_cases(folder)
    tables = [_is_table(case, setup) for case in cases]
    figures = POINT_METRICS if all(tables) else tuple(TITLES)
    metric = metric or ("auroc" if any(tables) else "vus_pr")
    allowed = POINT_METRICS if any(tables) else TITLES
    require_choice("metric", metric, [name for name in allowed if name not in LOWER_IS_BETTER])

    entrants = {**named, CHANCE: None}
    trials = [Trial(case, *entrant, setup) for case in cases for entrant in entrants.items()]
    with thread_limit(n_jobs):
        found = _results(
            trials, TrialJournal(None if output is None else Path(output)), resume, executor
        )
    rows = [_row(trial, found[trial], metric) for trial in trials]
    runs = pd.DataFrame(rows, columns=[*_RUN_COLUMNS, *figures, "luck_p", "notices"])
    if (tried := runs[runs["detector"] != CHANCE])["status"].eq("failed").all():
        raise TocsinError(f"Every run failed. {tried['file'].iloc[0]}: {tried['note'].iloc[0]}")
    # The chance runs fit nothing, so their notices are only about reading the files.
    notices = {one.case.name: found[one].get("notices", []) for one in trials if one.name == CHANCE}
    notice_each(notices, "file", 2)
    layouts = [layout for layout, _ in Counter(case.layout for case in cases).most_common()]
    protocol = " ".join(_protocol(cases, layouts, setup))
    result = summarise(runs, metric, folder.resolve().name, " and ".join(layouts), protocol)
    if output is not None:
        write_tables(result, Path(output))
    return result


def _results(
    trials: list[Trial], journal: TrialJournal, resume: bool, executor: Executor | None
) -> dict[Trial, dict[str, Any]]:
    """Failed runs are not kept, so the next call tries them again."""
    keys = {trial: trial.key() for trial in trials}
    earlier = journal.finished if resume else {}
    found = {trial: earlier[key] for trial, key in keys.items() if key in earlier}
    if found:
        notice(
            f"Reusing {counted(len(found), 'finished run')} of {len(trials):,}. "
            "`resume=False` runs them again."
        )
    pending = [trial for trial in trials if trial not in found]
    with ExitStack() as stack:
        advance = stack.enter_context(progress("Benchmarking", len(pending)))
        if executor is None:
            executor = ThreadPoolExecutor(thread_count())
            stack.callback(executor.shutdown, wait=False)
        futures = {executor.submit(trial.run): trial for trial in pending}
        stack.callback(lambda: [future.cancel() for future in futures])
        for future in as_completed(futures):
            trial = futures[future]
            try:
                found[trial] = future.result()
            except Exception as error:  # The worker itself died, as when it runs out of memory.
                found[trial] = {"failure": f"{type(error).__name__}: {error}"}
            if "failure" not in found[trial]:
                journal.add(keys[trial], found[trial])
            advance(1)
    return found


def _row(trial: Trial, found: dict[str, Any], metric: str) -> dict[str, Any]:
    status, note = "ok", ""
    if "failure" in found:
        status, note = "failed", found["failure"]
    elif math.isnan(found[metric]):
        status, note = "undefined", found["why_undefined"]
    notices = " ".join(found.get("notices", []))
    place = {"file": trial.case.name, "domain": trial.case.domain, "detector": trial.name}
    return place | {"status": status, "note": note} | found | {"notices": notices}


def _is_table(case: Case, setup: Setup) -> bool:
    return case.layout == "ADBench" or (case.layout == "plain" and setup.options.time is False)


def _protocol(cases: list[Case], layouts: list[str], setup: Setup) -> Iterator[str]:
    unsplit = {"plain", "TimeEval", "TSB-UAD"}
    split = any(case.train_path or case.layout not in unsplit for case in cases)
    if split and setup.training != "none":
        yield from (f"{SPLITS[layout][0].upper()}{SPLITS[layout][1:]}." for layout in layouts)
    yield TRAINING[setup.training if split else "none"]
    if series := [case for case in cases if not _is_table(case, setup)]:
        sampled = setup.measuring.thresholds
        yield f"Window {setup.measuring.window}, {sampled or 'all'} thresholds."
        if series[0].layout == "plain" and setup.options.time == "auto":
            yield "The files are read as series; `time=False` makes them tables."
