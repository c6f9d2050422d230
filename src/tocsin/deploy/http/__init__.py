"""`tocsin serve`: a model behind HTTP. Also the rules that every server of Tocsin's keeps."""

from tocsin.deploy.http._access import Access
from tocsin.deploy.http._listener import Listener, listening
from tocsin.deploy.http._server import run_server
from tocsin.deploy.http._settings import Limits, Refusal

__all__ = ["Access", "Limits", "Listener", "Refusal", "listening", "run_server"]
