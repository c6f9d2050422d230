"""Durable streams: their history, their latest answers, and their files."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from tocsin._feedback import notice
from tocsin.calibration import Recent
from tocsin.errors import TocsinError
from tocsin.model.persistence import read_archive, write_archive
from tocsin.model.scoring import Batch, DriftWindow, Scored, State, score_batch
from tocsin.runtime._reloading import ModelVersion

_KIND = "served stream"
_MOST_ANSWERS = 16
_MOST_ANSWER_BYTES = 2**16


class UnknownStream(TocsinError):
    pass


class TooManyStreams(TocsinError):
    pass


class SequenceConflict(TocsinError):
    """A sequence number that is too old, or that was used for other rows."""


class NotSaved(TocsinError):
    """The state could not be written, so the rows were not counted."""


class Answer(NamedTuple):
    """A response, with the sequence number and a digest of the request that it answered."""

    sequence: int | None
    digest: str
    version: str
    body: str


@dataclass(frozen=True)
class StreamRecord:
    """All that is remembered of one stream."""

    version: str = ""
    features: list[str] = field(default_factory=list)
    tracks: State = field(default_factory=dict)
    window: DriftWindow = field(default_factory=DriftWindow)
    answers: list[Answer] = field(default_factory=list)

    def after(self, current: ModelVersion, batch: Batch) -> tuple[Scored, Self]:
        """History outlives a model of the same columns. The drift check's p-values do not."""
        model, tracks = current.model, self.tracks
        if model.schema.features != self.features:
            if any(track.tail.size for track in tracks.values()):
                notice("The new model has other columns, so this stream's history starts again.")
            tracks = {}
        scored, tracks = score_batch(model, batch, tracks)
        window = self.window if current.version == self.version else DriftWindow()
        return scored, type(self)(
            current.version,
            model.schema.features,
            tracks,
            window.after(model, scored),
            self.answers,
        )

    def answered(self, sequence: int | None, digest: str) -> Answer | None:
        """The answer already given to this request, or None if it is new."""
        if sequence is None or not self.answers or sequence > (self.answers[-1].sequence or 0):
            return None
        for answer in self.answers:
            if answer.sequence == sequence:
                if answer.digest != digest:
                    raise SequenceConflict(f"Sequence number {sequence} was used for other rows.")
                return answer
        raise SequenceConflict(
            f"Sequence number {sequence} is too old: the stream is at {self.answers[-1][0]}."
        )

    def remembering(self, answer: Answer) -> Self:
        answers = [*self.answers, answer][-_MOST_ANSWERS:]
        while len(answers) > 1 and sum(len(own.body) for own in answers) > _MOST_ANSWER_BYTES:
            del answers[0]
        return replace(self, answers=answers)


@dataclass
class _Slot:
    state: StreamRecord | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    users: int = 0


class Streams:
    """One request at a time holds a stream. With a folder, a change is on disk before it counts."""

    def __init__(self, most: int, folder: Path | None) -> None:
        self._most, self._folder = most, folder
        self._slots: dict[str, _Slot] = {}
        self._lock = threading.Lock()
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            for path in folder.glob("[!.]*.stream"):
                name, state = read_archive(path, _KIND, _restored)
                self._slots[name] = _Slot(state)

    @property
    def on_disk(self) -> bool:
        return self._folder is not None

    def states(self) -> dict[str, StreamRecord]:
        with self._lock:
            return {name: slot.state for name, slot in self._slots.items() if slot.state}

    @contextmanager
    def held(self, name: str) -> Iterator[StreamRecord]:
        """Yield the stream's record, for `keep` to replace."""
        with self._lock:
            if name not in self._slots and len(self._slots) >= self._most:
                raise TooManyStreams(f"The service is at its limit of {self._most:,} streams.")
            slot = self._slots.setdefault(name, _Slot())
            slot.users += 1
        try:
            with slot.lock:
                yield slot.state or StreamRecord()
        finally:
            with self._lock:
                slot.users -= 1
                if not slot.users and slot.state is None:
                    del self._slots[name]

    def keep(self, name: str, state: StreamRecord) -> None:
        if self._folder is not None:
            saved = {key: own for key, own in vars(state).items() if key != "window"}
            saved |= {"name": name, "recent": state.window.recent()}
            try:
                write_archive(_file(self._folder, name), _KIND, saved)
            except TocsinError as error:
                raise NotSaved(f"The rows were not counted. {error}") from error
        self._slots[name].state = state

    def end(self, name: str) -> None:
        if name not in self.states():
            raise UnknownStream(f"There is no stream {name!r}.")
        with self.held(name):
            if self._folder is not None:
                _file(self._folder, name).unlink(missing_ok=True)
            self._slots[name].state = None


def _file(folder: Path, name: str) -> Path:
    """A client chooses the name, so it must not become part of a path."""
    return folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.stream"


def _restored(saved: Any) -> tuple[str, StreamRecord]:
    window = DriftWindow({machine: (Recent(*rows),) for machine, rows in saved["recent"].items()})
    answers = [Answer(*answer) for answer in saved["answers"]]
    return saved["name"], StreamRecord(
        saved["version"], saved["features"], saved["tracks"], window, answers
    )
