"""A detector from its name, or from a nested recipe in a TOML file."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from tocsin._feedback import listing
from tocsin.detectors.base import Detector, adapted
from tocsin.errors import TocsinError
from tocsin.registry import detector_class

_DEEPEST = 8


def make_detector(choice: object) -> Detector:
    """A new, unfitted detector from a name, the path of a recipe, or an estimator."""
    if isinstance(choice, PathLike) or (isinstance(choice, str) and choice.endswith(".toml")):
        path = Path(choice)
        try:
            return _built(tomllib.loads(path.read_text(encoding="utf-8-sig")), 0)
        except (OSError, ValueError, RecursionError) as error:
            raise TocsinError(f"Cannot use the recipe {path}: {error}") from error
    return _built(choice, 0) if isinstance(choice, str) else adapted(choice)


def _built(recipe: Any, depth: int) -> Detector:
    """A recipe is a name, or a table of a `name` and parameters, which may hold more recipes."""
    settings = dict(recipe) if isinstance(recipe, dict) else {"name": recipe}
    name = settings.pop("name", None)
    if not isinstance(name, str):
        raise TocsinError('Each detector needs a name, such as name = "knn".')
    if depth > _DEEPEST:
        raise TocsinError(f"Detectors may nest at most {_DEEPEST} deep.")
    cls: Any = detector_class("auto_ensemble" if name == "auto" else name)
    known = cls._get_param_names()
    if unknown := [key for key in settings if key not in known]:
        raise TocsinError(
            f"{name} has no parameter {listing(unknown)}; it has {listing(known, 20)}."
        )
    if "detector" in settings:
        settings["detector"] = _built(settings["detector"], depth + 1)
    if isinstance(settings.get("detectors"), list):
        settings["detectors"] = [_built(member, depth + 1) for member in settings["detectors"]]
    elif "detectors" in settings:
        settings["detectors"] = _built(settings["detectors"], depth + 1)
    return cls(**settings)
