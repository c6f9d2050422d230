"""Listen on a port, and run an application there until told to stop."""

import ipaddress
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tocsin.deploy.http._access import Access
from tocsin.deploy.http._connections import BoundedConnection
from tocsin.errors import TocsinError

_GRACE_SECONDS = 30
# asyncio accepts this many sockets at a time, before any of them is counted against the cap.
_ACCEPTED_AT_ONCE = 8


class Listener:
    """A bound port. Clients are refused until `run` opens it."""

    def __init__(self, bound: socket.socket, access: Access) -> None:
        self._socket, self._access, self._stopped = bound, access, False
        host, port = bound.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def run(self, app: ASGIApp, on_start: Callable[[], None] | None = None) -> None:
        """Serve until a signal or `stop`. `on_start` is called once clients can connect."""
        listener = self

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                listener._socket.listen(socket.SOMAXCONN)  # The system's queue costs us nothing.
                if on_start is not None:
                    on_start()

            async def on_tick(self, counter: int) -> bool:
                return await super().on_tick(counter) or listener._stopped

        config = uvicorn.Config(
            _guarded(app, self._access), http=BoundedConnection, ws="none", loop="asyncio",
            backlog=_ACCEPTED_AT_ONCE, timeout_graceful_shutdown=_GRACE_SECONDS,
            log_level="error", access_log=False,
        )  # fmt: skip
        Server(config).run([self._socket])

    def stop(self) -> None:
        """Safe to call from any thread."""
        self._stopped = True


@contextmanager
def listening(access: Access) -> Iterator[Listener]:
    """Binds at once, so that a wrong address is refused before any model is loaded."""
    with ExitStack() as stack:
        try:
            choices = socket.getaddrinfo(access.host, access.port, type=socket.SOCK_STREAM)
            family, kind, protocol, _, address = min(choices, key=lambda choice: choice[0])
            if access.local_only and not ipaddress.ip_address(address[0]).is_loopback:
                raise TocsinError(
                    f"Other machines can reach {access.host}. Set a token with TOCSIN_TOKEN or "
                    "--token, or serve anyone with --no-token."
                )
            # asyncio turns Nagle's delay off only on a socket that names its protocol.
            bound = stack.enter_context(socket.socket(family, kind, protocol))
            if sys.platform == "win32":  # There, SO_REUSEADDR lets another server take the port.
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
            else:
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.bind(address)
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", error)
            raise TocsinError(f"Cannot listen on {access.host}:{access.port}: {reason}.") from error
        yield Listener(bound, access)


def _guarded(app: ASGIApp, access: Access) -> ASGIApp:
    """Refuse a foreign `Host`, and answer HEAD wherever there is a GET."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
        elif not access.answers_to(Headers(scope=scope).get("host", "localhost")):
            detail = (
                "With no token, this server answers only to localhost. To reach it under another "
                "name, as through a proxy, start it with a token or with --no-token."
            )
            await JSONResponse({"detail": detail}, 403)(scope, receive, send)
        else:  # Uvicorn's own scope still says HEAD, so it leaves the body out.
            as_get = {**scope, "method": "GET"} if scope["method"] == "HEAD" else scope
            await app(as_get, receive, send)

    return guarded
