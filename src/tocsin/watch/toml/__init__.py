"""The watch file as text, and the secrets that it names. `settings` checks what it says."""

from tocsin.watch.toml._file import DEFAULT_STATE, read_toml, state_folder
from tocsin.watch.toml._secrets import Secrets

__all__ = ["DEFAULT_STATE", "Secrets", "read_toml", "state_folder"]
