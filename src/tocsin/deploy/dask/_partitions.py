"""Score a table in partitions, as a graph for Dask to schedule."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tocsin._extras import require_extra
from tocsin._feedback import collect_notices, notice, progress
from tocsin.deploy.dask._cluster import MOST_GROUPS, connect
from tocsin.deploy.dask._handover import Ending, endings_of, needed_by, share_of, state_after
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model import Model, Stream, fitted_of
from tocsin.model.scoring import Batch, Fitted, State, Tally
from tocsin.model.summary import RunSummary
from tocsin.runtime import FileScoring
from tocsin.tables.io import (
    Part,
    atomic_path,
    find_parts,
    is_dask_frame,
    naming,
    part_outputs,
)


@dataclass(frozen=True)
class _Job:
    """One file. A worker has its own working folder, so the user's `name` is only for messages."""

    scoring: FileScoring
    name: Part
    source: Part
    output: Path | None


def score_dask(model: Model, frame: Any, *, details: bool = False) -> Any:
    """Score a Dask frame lazily. The result is a Dask frame with the same index and partitions.

    It computes to what `model.score` gives for the whole frame: a series keeps its history from
    each partition to the next, machine by machine. It runs on whichever scheduler is current.

    >>> import dask.dataframe as dd
    >>> import tocsin
    >>> history, today = tocsin.datasets.make_production_line()
    >>> model = tocsin.fit(history, label="label", detector="hotelling")
    >>> result = score_dask(model, dd.from_pandas(today, npartitions=3)).compute()
    >>> result["alarm"].equals(model.score(today)["alarm"])
    True
    """
    require_extra("dask")
    import dask.dataframe as dd

    if not is_dask_frame(frame):
        raise TocsinError(f"score_dask takes a Dask frame, not {type(frame).__name__}.")
    # A missing column shows now, not on a worker.
    empty = model.stream().update(frame._meta, details=details)
    score = partial(_score_frame, details=details)
    results = _tasks(fitted_of(model), frame.to_delayed(), _frame_batches, score)
    return dd.from_delayed(results, empty, frame.divisions, verify_meta=False)


def score_on_cluster(
    model: Fitted, source: str, output: str | None, scoring: FileScoring, address: str
) -> RunSummary:
    """As `FileScoring.run` with a pattern. Workers read and write the files at these same paths."""
    require_extra("dask")
    from distributed import as_completed

    if (parts := find_parts(source)) is None:
        if not Path(source).is_file():
            raise TocsinError(f"{source} is no file. A cluster reads files, such as 'parts/*.csv'.")
        parts = [Part(Path(source), Path(Path(source).name))]
    tally = Tally()
    with (
        collect_notices() as notices,
        part_outputs(parts, output) as outputs,
        _drafts_of(outputs) as drafts,
        thread_limit(model.n_jobs),
        connect(address) as client,
        progress("Scoring", len(parts)) as advance,
    ):
        jobs = [
            _Job(scoring, part, replace(part, path=part.path.absolute()), draft)
            for part, draft in zip(parts, drafts, strict=True)
        ]
        futures = client.compute(_tasks(model, jobs, _file_batches, _score_file))
        for future in as_completed(futures):
            if future.status == "error":
                future.result()
            advance(1)
        for part, future in zip(parts, futures, strict=True):
            count, heard = future.result()
            tally.extend(count, str(part))
            for text in heard:
                notice(text)
    return tally.summary(model, notices)


@contextmanager
def _drafts_of(outputs: Sequence[Path | None]) -> Iterator[list[Path | None]]:
    """Workers write under hidden names, and only this process gives the files their real ones."""
    with ExitStack() as stack:
        drafts = [own and stack.enter_context(atomic_path(own)) for own in outputs]
        try:
            yield drafts
        finally:
            names = {draft.name for draft in drafts if draft}
            for folder in {draft.parent for draft in drafts if draft}:
                for path in folder.iterdir():  # A killed worker leaves its own draft of a draft.
                    if "." + path.name.partition("..")[2] in names:
                        path.unlink(missing_ok=True)


def _tasks(
    model: Fitted,
    parts: Sequence[Any],
    batches: Callable[[Fitted, Any], Iterable[Batch]],
    score: Callable[[Fitted, State, Any], Any],
) -> list[Any]:
    """A delayed `score` for each part, given the state before it."""
    from dask import delayed

    # As a task, unlike scattered data, the model outlives the workers that hold it. It takes one
    # thread, since Dask already runs a task on each core.
    shared = delayed(replace(model, n_jobs=1), traverse=False)
    if not any(own.pace or own.detector.tags.series for own in model.scorers.values()):
        return [delayed(score)(shared, {}, part) for part in parts]
    if model.schema.group:
        raise TocsinError(
            "A series model with `group` cannot be shared out. Score it in one place."
        )
    keys, tasks = list(model.scorers), []
    count = min(len(keys), MOST_GROUPS) if model.adapts else 1
    groups = [delayed(frozenset(keys[at::count]), traverse=False) for at in range(count)]
    states = [delayed(dict)() for _ in groups]
    for part in parts:
        endings = delayed(_endings)(shared, batches, part)
        tasks.append(delayed(score)(shared, delayed(needed_by)(endings, *states), part))
        states = [
            delayed(state_after)(shared, state, delayed(share_of)(endings, group))
            for state, group in zip(states, groups, strict=True)
        ]
    return tasks


def _endings(model: Fitted, batches: Callable[..., Iterable[Batch]], part: Any) -> list[Ending]:
    with collect_notices(mute=True):  # Scoring the same rows raises them.
        return endings_of(model, batches(model, part))


def _frame_batches(model: Fitted, part: pd.DataFrame) -> Iterable[Batch]:
    return [Batch.read(model.schema, part)]


def _score_frame(model: Fitted, before: State, part: pd.DataFrame, details: bool) -> pd.DataFrame:
    return Stream(model, before).update(part, details=details)


def _file_batches(model: Fitted, job: _Job) -> Iterable[Batch]:
    with naming(job.name):
        for chunk in job.scoring.chunks(model, job.source):
            yield Batch.of(model.schema, chunk.frame)


def _score_file(model: Fitted, before: State, job: _Job) -> tuple[Tally, Sequence[str]]:
    with collect_notices(mute=True) as heard, naming(job.name):
        return job.scoring.one_file(model, before, job.source, job.output)[0], heard
