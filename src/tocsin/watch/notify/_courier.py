"""Empty the outbox. A message leaves it only after its receiver has accepted it."""

import time
from collections import deque
from dataclasses import dataclass, field

from tocsin.watch.notify._receiver import Receiver, Undelivered
from tocsin.watch.store import Message, Store

_PAGE = 1_000
_LONGEST_RETRY_SECONDS = 30
# New messages wait no longer than this for retries of old ones, plus one timeout.
_RETRYING_SECONDS = 2
# One pass gives up after it has spent this long on messages that failed.
_FAILING_SECONDS = 60
# Alertmanager keeps alerts only in memory. Its documentation asks clients to send firing alerts
# again at intervals, and resolved ones for five minutes more.
_REPEAT_SECONDS = 30
_REPEAT_RESOLVED_SECONDS = 300


@dataclass
class _Backoff:
    """The latest of some failures in a row, and when to try again."""

    error: Exception | None = None
    failures: int = 0
    until: float = 0.0

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self.until

    def fail(self, error: Exception) -> None:
        pause = min(2 ** min(self.failures, 10), _LONGEST_RETRY_SECONDS)
        self.error, self.failures, self.until = error, self.failures + 1, time.monotonic() + pause


@dataclass
class _Queue:
    """One incident's messages, which must arrive in order."""

    messages: deque[Message] = field(default_factory=deque)
    backoff: _Backoff = field(default_factory=_Backoff)


class Courier:
    """Serves one receiver. A message that fails holds back only those about the same incident."""

    def __init__(self, name: str, receiver: Receiver, store: Store) -> None:
        self._name, self._receiver, self._store = name, receiver, store
        self._queues: dict[str, _Queue] = {}
        self._newest, self._accepted = 0, set[int]()
        self._outage, self._repeats = _Backoff(), _Backoff()

    def deliver(self) -> None:
        """Send all that is due. Raises the reason if anything has to wait."""
        while messages := self._store.outbox(self._name, self._newest, _PAGE):
            self._newest = messages[-1].number
            for message in messages:
                self._queues.setdefault(message.incident.id, _Queue()).messages.append(message)
        if self._outage.is_over:
            try:
                self._send_queues()
                self._repeat()
                self._outage = _Backoff()
            except Undelivered as error:
                self._outage.fail(error)
        backoffs = (
            self._outage,
            *(queue.backoff for queue in self._queues.values()),
            self._repeats,
        )
        if reason := next((backoff.error for backoff in backoffs if backoff.error), None):
            raise reason.with_traceback(None)

    def _send_queues(self) -> None:
        due = [(id, queue) for id, queue in self._queues.items() if queue.backoff.is_over]
        failing = 0.0
        for id, queue in sorted(due, key=lambda item: item[1].backoff.until):  # New ones first.
            if failing > (_RETRYING_SECONDS if queue.backoff.failures else _FAILING_SECONDS):
                break
            start = time.monotonic()
            try:
                while queue.messages:
                    self._send(queue.messages[0])
                    queue.messages.popleft()
                del self._queues[id]
            except Exception as error:  # Whatever it is, it may concern this message alone.
                if isinstance(error, Undelivered) and error.down:
                    raise
                queue.backoff.fail(error)
                failing += time.monotonic() - start

    def _send(self, message: Message) -> None:
        """While the store cannot be written, one that was accepted is not sent over and over."""
        if message.number not in self._accepted and self._receiver.wants(message.incident):
            self._receiver.send(message.incident, self._store.members(message.incident.id))
        self._accepted.add(message.number)
        with self._store.transaction():
            self._store.delivered(message)
        self._accepted.remove(message.number)

    def _repeat(self) -> None:
        if not (self._receiver.forgets and self._repeats.is_over):
            return
        current = self._store.announced_incidents(time.time() - _REPEAT_RESOLVED_SECONDS)
        wanted = [(i, self._store.members(i.id)) for i in current if self._receiver.wants(i)]
        try:
            self._receiver.repeat(wanted)
            self._repeats = _Backoff(until=time.monotonic() + _REPEAT_SECONDS)
        except Undelivered as error:
            self._repeats.fail(error)
