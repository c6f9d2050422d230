"""The model in service, which follows its file."""

import hashlib
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tocsin._feedback import collect_notices, logger
from tocsin.errors import TocsinError
from tocsin.model.persistence import load_model
from tocsin.model.scoring import Batch, Fitted, State, score_batch

_POLL_SECONDS = 0.5
_WARMING_ROWS = 300


@dataclass(frozen=True)
class ModelVersion:
    """A warm model. `version` is the start of its file's SHA-256."""

    model: Fitted
    version: str


class ReloadingModel:
    """A request reads `current` once, and so finishes on the model that it began with."""

    def __init__(self, path: Path, n_jobs: int | None) -> None:
        self._path, self._n_jobs = path, n_jobs
        self._stamp = _stamp(path)
        self.current = self._load()
        self.problem: str | None = None
        self.swaps = self.failures = 0

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_SECONDS):
            self.refresh()

    def refresh(self) -> None:
        """Take up the file if it has changed. One caught half written changes again."""
        if (stamp := _stamp(self._path)) == self._stamp:
            return
        self._stamp = stamp
        try:
            loaded = self._load()
        except Exception as error:  # Whatever is wrong with the file, the service must go on.
            self.problem, self.failures = str(error), self.failures + 1
            logger.error(f"The model {self.current.version} stays in service. {error}")
            return
        self.problem = None
        if loaded.version != self.current.version:
            self.current, self.swaps = loaded, self.swaps + 1
            logger.info(f"Now serving the model {loaded.version}.")

    def _load(self) -> ModelVersion:
        # The hash comes first. A file that is replaced in between is then taken up again.
        try:
            with self._path.open("rb") as file:
                version = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        except OSError as error:
            raise TocsinError(f"Cannot read {self._path}: {error.strerror}.") from error
        model = replace(load_model(self._path), n_jobs=self._n_jobs)
        _warm(model)
        return ModelVersion(model, version)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _warm(model: Fitted) -> None:
    """Take each path that a request can, since a kernel is compiled or loaded on its first call."""
    model, by = model.keyed()
    schema, fixed = model.schema, {by: next(iter(model.scorers))} if by else {}
    rows: list[dict[str, Any]] = [
        dict.fromkeys(schema.names, (-10.0) ** (at % 10)) | fixed for at in range(_WARMING_ROWS)
    ]
    rows[1][schema.names[0]] = None
    if clock := schema.with_role("clock"):
        rows[-1][clock] = "2000-01-01T00:00:00"
    state: State = {}
    with collect_notices(mute=True):
        for some in (rows[:1], rows[:3], rows, rows[-1:]):
            scored, state = score_batch(model, Batch.read(schema, some), state)
            scored.arrays()
