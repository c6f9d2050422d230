"""The watch file as TOML, before any of its settings are checked."""

import tomllib
from pathlib import Path
from typing import Any

from tocsin.errors import TocsinError
from tocsin.watch.toml._secrets import Secrets

DEFAULT_STATE = "state"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise TocsinError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise TocsinError(f"{path} is not TOML in UTF-8: {error}.") from error


def state_folder(path: Path) -> Path:
    """Reads no other key, so whoever answers an incident needs none of the file's secrets."""
    state = Secrets().expanded(read_toml(path).get("state", DEFAULT_STATE), "state")
    if not isinstance(state, str):
        raise TocsinError(f"{path}: state: must be a path, in quotation marks.")
    return path.parent / state
