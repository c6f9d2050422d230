"""Anomaly detection for tables and sensor series, at the false-alarm rate you ask for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tocsin.errors import TocsinError

if TYPE_CHECKING:
    from tocsin.api import detect, fit
    from tocsin.diagnosis import diagnose
    from tocsin.model import Model, Stream, load
    from tocsin.runtime import events
    from tocsin.tables.io import read
    from tocsin.tables.volumes import bucket
    from tocsin.validation import evaluate

__version__ = "0.2.0"
__all__ = [
    "Model", "Stream", "TocsinError", "bucket", "detect", "diagnose", "evaluate", "events", "fit",
    "load", "read",
]  # fmt: skip

# Resolved on first use, so that `tocsin --help` imports no numerical library.
_HOMES = {
    "Model": "model",
    "Stream": "model",
    "bucket": "tables.volumes",
    "detect": "api",
    "diagnose": "diagnosis",
    "evaluate": "validation",
    "events": "runtime",
    "fit": "api",
    "load": "model",
    "read": "tables.io",
}
_PACKAGES = {
    "datasets", "deploy", "detectors", "ensembles", "metrics", "pipeline", "report", "series",
    "testing", "validation",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"tocsin.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"tocsin.{name}")
    raise AttributeError(f"module 'tocsin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_PACKAGES})
