"""Durable streams: their history and their latest answers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from tocsin._feedback import notice
from tocsin.calibration import Recent
from tocsin.errors import TocsinError
from tocsin.model.scoring import Batch, DriftWindow, Scored, State, score_batch
from tocsin.runtime._reloading import ModelVersion
from tocsin.runtime._stream_folder import StreamFolder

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


class Reply(NamedTuple):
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
    answers: list[Reply] = field(default_factory=list)

    def after(self, current: ModelVersion, batch: Batch) -> tuple[Scored, Self]:
        """History outlives a model of the same columns. The drift check's p-values do not."""
        model, tracks = current.model, self.tracks
        if model.schema.features != self.features:
            if any(track.tail.size or track.learned for track in tracks.values()):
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

    def answered(self, sequence: int | None, digest: str) -> Reply | None:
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

    def remembering(self, answer: Reply) -> Self:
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
        self._most, self._folder = most, None if folder is None else StreamFolder(folder)
        restored = self._folder.load(_restored) if self._folder else ()
        self._slots = {name: _Slot(state) for name, state in restored}
        self._lock = threading.Lock()

    @property
    def on_disk(self) -> bool:
        return self._folder is not None

    @property
    def set_aside(self) -> list[str]:
        """The files and streams that were found damaged at the start."""
        return self._folder.set_aside if self._folder else []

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
            before = self._slots[name].state or StreamRecord()
            whole = before.version != state.version
            head = {key: getattr(state, key) for key in ("version", "features", "answers")}
            parts = _machines(state, StreamRecord() if whole else before)
            try:
                self._folder.save(name, head, parts, whole=whole)
            except TocsinError as error:
                raise NotSaved(f"The rows were not counted. {error}") from error
        self._slots[name].state = state

    def end(self, name: str) -> None:
        if name not in self.states():
            raise UnknownStream(f"There is no stream {name!r}.")
        with self.held(name):
            if self._folder is not None and self._slots[name].state is not None:
                try:
                    self._folder.delete(name)
                except TocsinError as error:
                    raise NotSaved(str(error)) from error
            self._slots[name].state = None


def _machines(state: StreamRecord, before: StreamRecord) -> dict[str, Any]:
    """The track and drift window of each machine that has changed since `before`."""
    tracks, pieces = state.tracks, state.window.pieces
    changed = [
        key
        for key in {*tracks, *pieces}
        if tracks.get(key) is not before.tracks.get(key)
        or pieces.get(key) is not before.window.pieces.get(key)
    ]
    recent = DriftWindow({key: pieces[key] for key in changed if key in pieces}).recent()
    return {key: (tracks.get(key), recent.get(key)) for key in changed}


def _restored(head: Any, machines: dict[str, Any]) -> StreamRecord:
    tracks = {key: track for key, (track, _) in machines.items() if track is not None}
    window = DriftWindow({key: (Recent(*rows),) for key, (_, rows) in machines.items() if rows})
    answers = [Reply(*answer) for answer in head["answers"]]
    return StreamRecord(head["version"], head["features"], tracks, window, answers)
