"""Empty the outbox. A message leaves it only after its receiver has accepted it."""

import math
import time

from tocsin.watch.notify._receivers import Receiver, Undelivered
from tocsin.watch.store import Store

_PAGE = 200
# Alertmanager keeps alerts only in memory. Its documentation asks clients to send firing alerts
# again at intervals, and resolved ones for five minutes more.
_REPEAT_SECONDS = 30
_REPEAT_RESOLVED_SECONDS = 300


class Courier:
    """Serves one receiver, so that one which is down delays no other."""

    def __init__(self, receiver: Receiver, store: Store) -> None:
        self.receiver, self._store = receiver, store
        self._repeated_at = -math.inf

    def deliver(self) -> None:
        """Send all that is due, in order. Raises `Undelivered` if anything has to wait."""
        refusals = self._empty_outbox()
        if self.receiver.forgets and time.monotonic() >= self._repeated_at + _REPEAT_SECONDS:
            current = self._store.announced_incidents(time.time() - _REPEAT_RESOLVED_SECONDS)
            for at in range(0, len(current), _PAGE):
                self.receiver.send(current[at : at + _PAGE])
            self._repeated_at = time.monotonic()
        if refusals:
            raise next(iter(refusals.values()))

    def _empty_outbox(self) -> dict[str, Undelivered]:
        """A message that is refused holds back only the later ones about the same incident."""
        refusals: dict[str, Undelivered] = {}
        after = 0
        while messages := self._store.outbox(self.receiver.name, after, _PAGE):
            after = messages[-1].number
            for message in messages:
                if message.incident.id in refusals:
                    continue
                try:
                    self.receiver.send([message.incident])
                except Undelivered as error:
                    if not error.answered:
                        raise
                    refusals[message.incident.id] = error
                else:
                    self._store.delivered(message)
        return refusals
