"""`fit` and `detect`: reading, column selection and the model, joined."""

from tocsin.api._jobs import detect, fit

__all__ = ["detect", "fit"]
