"""Connections that time out and are capped in number, so that idle clients starve nobody."""

import sys
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 1_000
WAIT_SECONDS = 10.0
# Each such amount sent, or still to be received, earns a client one more second.
_BYTES_PER_SECOND = 2**13


def _most_connections() -> int:
    """Half of the process's file descriptors are kept for its files."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    unlimited = allowed == resource.RLIM_INFINITY
    return MAX_CONNECTIONS if unlimited else min(MAX_CONNECTIONS, allowed // 2)


class BoundedConnection(H11Protocol):
    """Uvicorn times a connection out only between requests, and sets no cap on open sockets."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._due = self.loop.time() + WAIT_SECONDS
        self._timer = self.loop.call_at(self._due, self._check_time)
        if len(self.connections) > _most_connections():
            # Refusing the newcomer instead would let idle clients lock out a health check.
            own = (one for one in self.connections if isinstance(one, BoundedConnection))
            min((one for one in own if not one._in_work), key=lambda one: one._due)._drop()

    def data_received(self, data: bytes) -> None:
        self._due += len(data) / _BYTES_PER_SECOND
        super().data_received(data)

    def on_response_complete(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._due = self.loop.time() + WAIT_SECONDS + unsent / _BYTES_PER_SECOND
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    @property
    def _in_work(self) -> bool:
        """Whether the client is waiting for us, and not we for the client."""
        cycle = self.cycle
        waited_for = cycle is None or cycle.more_body or cycle.response_complete
        return not (waited_for or self.flow.write_paused)

    def _check_time(self) -> None:
        left = self._due - self.loop.time()
        if left <= 0 and not self._in_work:
            self._drop()
        else:
            delay = left if 0 < left < WAIT_SECONDS else WAIT_SECONDS
            self._timer = self.loop.call_later(delay, self._check_time)

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()
