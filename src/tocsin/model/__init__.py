"""A fitted model: scoring, streams, reasons, events and the model file."""

from tocsin.model._model import Model, load
from tocsin.model._stream import Stream

__all__ = ["Model", "Stream", "load"]
