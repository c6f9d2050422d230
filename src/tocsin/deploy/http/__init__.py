"""`tocsin serve`: a model behind HTTP."""

from tocsin.deploy.http._server import run_server
from tocsin.deploy.http._settings import Limits, Settings

__all__ = ["Limits", "Settings", "run_server"]
