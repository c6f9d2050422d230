"""Put a model file in service, until told to stop."""

import gc
import threading
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from tocsin.deploy.http._access import Access
from tocsin.deploy.http._listener import listening
from tocsin.deploy.http._routes import create_app
from tocsin.deploy.http._service import Service
from tocsin.deploy.http._settings import Limits
from tocsin.runtime import ReloadingModel, Streams
from tocsin.tables.io import owned_folder


def run_server(
    model: Path,
    access: Access,
    limits: Limits,
    *,
    state: Path | None,
    n_jobs: int | None,
    announce: Callable[[str, str], None],
) -> None:
    """`announce` gets the URL and the model's version once it is warm and the port is open."""
    with listening(access) as listener, owned_folder(state) if state else nullcontext():
        served = ReloadingModel(model, n_jobs)
        app = create_app(Service(served, Streams(limits.max_streams, state), limits), access)
        stop = threading.Event()
        threading.Thread(target=served.follow, args=[stop], daemon=True).start()
        gc.freeze()  # A full collection of all that was imported would stall a request.
        try:
            listener.run(app, lambda: announce(listener.url, served.current.version))
        finally:
            stop.set()
