"""Score a table in partitions, as a graph for Dask to schedule."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import pandas as pd

from tocsin._extras import require_extra
from tocsin._feedback import collect_notices, notice, progress
from tocsin.deploy.dask._cluster import connect
from tocsin.deploy.dask._handover import (
    Endings,
    endings_of,
    joined,
    remembers,
    shared_with,
    stream_after,
)
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model import Model
from tocsin.model.summary import Count, Tally
from tocsin.runtime import Scoring
from tocsin.tables.io import (
    atomic_path,
    find_parts,
    is_dask_frame,
    naming,
    part_outputs,
    read_chunks,
    read_table,
)


@dataclass(frozen=True)
class _Job:
    """One file. A worker has its own working folder, so the user's `name` is only for messages."""

    scoring: Scoring
    name: Path
    source: Path
    output: Path | None


def score_dask(model: Model, frame: Any) -> Any:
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
    empty = model.stream().update(frame._meta)  # A missing column shows now, not on a worker.
    results = _tasks(model, frame.to_delayed(), _frame_endings, _score_frame)
    return dd.from_delayed(results, empty, frame.divisions, verify_meta=False)


def score_on_cluster(
    model: Model, source: str, output: str | None, scoring: Scoring, address: str
) -> dict[str, Any]:
    """As `score_file` with a pattern. Workers read and write the files at these same paths."""
    require_extra("dask")
    from distributed import as_completed

    if (parts := find_parts(source)) is None:
        if not Path(source).is_file():
            raise TocsinError(f"{source} is no file. A cluster reads files, such as 'parts/*.csv'.")
        parts = [Path(source)]
    tally = Tally(model)
    with (
        collect_notices() as notices,
        part_outputs(parts, output) as outputs,
        _drafts_of(outputs) as drafts,
        thread_limit(model.n_jobs),
        connect(address) as client,
        progress("Scoring", len(parts)) as advance,
    ):
        jobs = [
            _Job(scoring, part, part.absolute(), draft)
            for part, draft in zip(parts, drafts, strict=True)
        ]
        futures = client.compute(_tasks(model, jobs, _file_endings, _score_file))
        for future in as_completed(futures):
            if future.status == "error":
                future.result()
            advance(1)
        for part, future in zip(parts, futures, strict=True):
            count, heard = future.result()
            tally.extend(count, str(part))
            for text in heard:
                notice(text)
    return tally.summary(notices)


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
    model: Model,
    parts: Sequence[Any],
    find_endings: Callable[..., Endings],
    score: Callable[..., Any],
) -> list[Any]:
    """A delayed `score(model, endings, part)` for each part, given the endings before it."""
    from dask import delayed

    alone = copy.copy(model)
    alone.n_jobs = 1  # Dask already runs one task on each core.
    # As a task, unlike scattered data, the model outlives the workers that hold it.
    shared = delayed(alone, traverse=False)
    if not remembers(model):
        return [delayed(score)(shared, {}, part) for part in parts]
    before, tasks = delayed(dict)(), []
    for part in parts:
        own = delayed(find_endings)(shared, part)
        tasks.append(delayed(score)(shared, delayed(shared_with)(before, own), part))
        before = delayed(joined)(shared, before, own)
    return tasks


def _frame_endings(model: Model, part: pd.DataFrame) -> Endings:
    with collect_notices(mute=True):
        return endings_of(model, read_table(part))


def _score_frame(model: Model, before: Endings, part: pd.DataFrame) -> pd.DataFrame:
    return stream_after(model, before).update(part)


def _file_endings(model: Model, job: _Job) -> Endings:
    with collect_notices(mute=True), naming(job.name):
        each = (endings_of(model, chunk) for chunk in read_chunks(job.source, job.scoring.options))
        return reduce(partial(joined, model), each)


def _score_file(model: Model, before: Endings, job: _Job) -> tuple[Count, list[str]]:
    with collect_notices(mute=True) as heard, naming(job.name):
        return job.scoring.one_file(stream_after(model, before), job.source, job.output), heard
