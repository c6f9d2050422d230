"""The command line. Its commands and flags are public; its Python names are not."""

from tocsin.cli._app import main

__all__ = ["main"]
