"""Named streams: their history, their latest answers, and their files."""

import copy
import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tocsin._feedback import notice
from tocsin.calibration import Recent
from tocsin.deploy.http._reloading import Edition
from tocsin.deploy.http._settings import Refusal
from tocsin.errors import TocsinError
from tocsin.model.persistence import read_archive, write_archive
from tocsin.model.scoring import Track
from tocsin.model.summary import Watch

_KIND = "served stream"
_MOST_ANSWERS = 16
_MOST_ANSWER_BYTES = 2**16


class Answer(NamedTuple):
    """A response, with the sequence number and a digest of the request that it answered."""

    sequence: int | None
    digest: str
    version: str
    body: str


@dataclass
class State:
    """All that is remembered of one stream."""

    version: str = ""
    features: list[str] = field(default_factory=list)
    tracks: dict[str, Track] = field(default_factory=dict)
    watch: Watch = field(default_factory=Watch)
    answers: list[Answer] = field(default_factory=list)

    def draft_for(self, edition: Edition) -> "State":
        """A copy to change. History outlives a model of the same columns; p-values do not."""
        if edition.version == self.version:
            return State(
                self.version, self.features, self.tracks, copy.copy(self.watch), self.answers
            )
        features = edition.model._schema.features
        if features != self.features and any(track.tail.size for track in self.tracks.values()):
            notice("The new model has other columns, so this stream's history starts again.")
        tracks = self.tracks if features == self.features else {}
        return State(edition.version, features, tracks, Watch(), self.answers)

    def answered(self, sequence: int | None, digest: str) -> Answer | None:
        """The answer already given to this request, or None if it is new."""
        if sequence is None or not self.answers or sequence > (self.answers[-1].sequence or 0):
            return None
        for answer in self.answers:
            if answer.sequence == sequence:
                if answer.digest != digest:
                    raise Refusal(409, f"Sequence number {sequence} was used for other rows.")
                return answer
        raise Refusal(
            409, f"Sequence number {sequence} is too old: the stream is at {self.answers[-1][0]}."
        )

    def remember(self, answer: Answer) -> None:
        answers = [*self.answers, answer][-_MOST_ANSWERS:]
        while len(answers) > 1 and sum(len(own.body) for own in answers) > _MOST_ANSWER_BYTES:
            del answers[0]
        self.answers = answers


@dataclass
class _Slot:
    state: State | None = None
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

    def states(self) -> dict[str, State]:
        with self._lock:
            return {name: slot.state for name, slot in self._slots.items() if slot.state}

    @contextmanager
    def held(self, name: str) -> Iterator[State]:
        """Yield the state, which is not to be changed. `keep` replaces it."""
        with self._lock:
            if name not in self._slots and len(self._slots) >= self._most:
                raise Refusal(
                    429,
                    f"The service is at its limit of {self._most:,} streams. "
                    "End one with DELETE /streams/NAME, or raise --max-streams.",
                )
            slot = self._slots.setdefault(name, _Slot())
            slot.users += 1
        try:
            with slot.lock:
                yield slot.state or State()
        finally:
            with self._lock:
                slot.users -= 1
                if not slot.users and slot.state is None:
                    del self._slots[name]

    def keep(self, name: str, state: State) -> None:
        if self._folder is not None:
            saved = {key: own for key, own in vars(state).items() if key != "watch"}
            saved |= {"name": name, "recent": state.watch.recent()}
            try:
                write_archive(_file(self._folder, name), _KIND, saved)
            except TocsinError as error:
                raise Refusal(503, f"The rows were not counted. {error}") from error
        self._slots[name].state = state

    def end(self, name: str) -> None:
        if name not in self.states():
            raise Refusal(404, f"There is no stream {name!r}.")
        with self.held(name):
            if self._folder is not None:
                _file(self._folder, name).unlink(missing_ok=True)
            self._slots[name].state = None


def _file(folder: Path, name: str) -> Path:
    """A client chooses the name, so it must not become part of a path."""
    return folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.stream"


def _restored(saved: Any) -> tuple[str, State]:
    watch = Watch()
    watch.extend({machine: Recent(*rows) for machine, rows in saved["recent"].items()})
    answers = [Answer(*answer) for answer in saved["answers"]]
    return saved["name"], State(
        saved["version"], saved["features"], saved["tracks"], watch, answers
    )
