"""Listen on a port, and serve until told to stop."""

import gc
import ipaddress
import socket
import threading
from collections.abc import Callable
from pathlib import Path

import uvicorn

from tocsin.deploy.http._routes import create_app
from tocsin.deploy.http._service import Service
from tocsin.deploy.http._settings import Settings
from tocsin.errors import TocsinError
from tocsin.runtime import ReloadingModel, Streams

_GRACE_SECONDS = 30


def run_server(
    model: Path, settings: Settings, n_jobs: int | None, announce: Callable[[str, str], None]
) -> None:
    """`announce` gets the URL and the model's version once it is warm and the port is open."""
    if settings.token is not None and not (settings.token.isascii() and settings.token.strip()):
        raise TocsinError("The token must be ASCII text, and not blank.")
    with _bound_socket(settings) as listener:
        served = ReloadingModel(model, n_jobs)
        streams = Streams(settings.limits.max_streams, settings.state)
        app = create_app(Service(served, streams, settings.limits), settings.token)
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS
        )
        stop = threading.Event()
        threading.Thread(target=served.follow, args=[stop], daemon=True).start()
        gc.freeze()  # A full collection of all that was imported would stall a request.
        listener.listen(config.backlog)
        host, port = listener.getsockname()[:2]
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}", served.current.version)
        try:
            uvicorn.Server(config).run([listener])
        finally:
            stop.set()


def _bound_socket(settings: Settings) -> socket.socket:
    """Bound before the model loads, so that a wrong address is refused at once."""
    try:
        choices = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(choices, key=lambda choice: choice[0])
        is_private = ipaddress.ip_address(address[0]).is_loopback
        if not (is_private or settings.token or settings.open_to_all):
            raise TocsinError(
                f"Other machines can reach {settings.host}. Set a token with TOCSIN_TOKEN or "
                "--token, or serve anyone with --no-token."
            )
        # asyncio turns Nagle's delay off only on a socket that names its protocol.
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise TocsinError(f"Cannot listen on {settings.host}:{settings.port}: {reason}.") from error
    return listener
