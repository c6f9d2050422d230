"""Name the detectors that `validate` or `benchmark` compares."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tocsin.errors import TocsinError
from tocsin.registry import stable_name

# The name under which random scores stand beside them.
CHANCE = "chance"


def named_detectors(detectors: Any) -> dict[str, Any]:
    """From one, a list, or a mapping from names. In a list, a repeated name gets its position."""
    if isinstance(detectors, Mapping):
        named = {str(name): choice for name, choice in detectors.items()}
    else:
        named = {}
        for choice in detectors if isinstance(detectors, list | tuple) else [detectors]:
            name = _name_of(choice)
            named[f"{name} #{len(named) + 1}" if name in named else name] = choice
    if not named or CHANCE in named:
        raise TocsinError(f"Give at least one detector, and none under the name {CHANCE!r}.")
    return named


def _name_of(choice: object) -> str:
    if isinstance(choice, str | PathLike):
        return Path(choice).name
    return stable_name(type(choice)) or type(choice).__name__
