"""`Model` and `Stream`. They hand all work to the folders beside this file."""

from tocsin.model._model import Model, fitted_of, load
from tocsin.model._stream import Stream

__all__ = ["Model", "Stream", "fitted_of", "load"]
