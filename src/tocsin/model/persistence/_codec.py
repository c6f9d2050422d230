"""Fitted objects as JSON and arrays, and back. Only registered names are ever constructed."""

import dataclasses
import math
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from tocsin._feedback import listing
from tocsin.detectors.base import Adapter, Detector
from tocsin.errors import TocsinError
from tocsin.model.persistence.upgrades import FORMAT, Saved, rebuilt, upgraded
from tocsin.registry import DETECTORS, PARTS, PLUGIN_GROUP, detector_class, find_plugin, stable_name

MAX_DEPTH = 64
_PACKAGE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
TOO_DEEP = f"it is nested past the limit of {MAX_DEPTH} levels"
# One entry per training row, or scikit-learn's own: scoring needs neither.
_NOT_SAVED = {"training_scores_", "feature_names_in_"}


def encode(value: Any, store: Callable[[np.ndarray], int], depth: int = 0) -> Any:
    """JSON for `value`. `store` keeps an array and returns its number."""
    if depth > MAX_DEPTH:
        raise TocsinError(f"This model cannot be saved: {TOO_DEEP}.")

    def each(named: dict[str, Any]) -> dict[str, Any]:
        return {name: encode(item, store, depth + 1) for name, item in named.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"$array": store(value)}
    if isinstance(value, list | tuple | range):
        items = [encode(item, store, depth + 1) for item in value]
        return {"$tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"$dict": each(value)}
    name = stable_name(type(value))
    if name is None:
        culprit = type(value.estimator if isinstance(value, Adapter) else value)
        raise TocsinError(
            f"This model cannot be saved: {culprit.__name__}, from "
            f"{culprit.__module__.partition('.')[0]}, would need pickle, and a model file never "
            "holds code. A detector can be saved if it is Tocsin's own, or if a package registers "
            f"it under the entry-point group {PLUGIN_GROUP!r} and it keeps only arrays and numbers."
        )
    if isinstance(value, Detector):
        parameters, fitted = saved_state(value)
        saved = {"$detector": name, "parameters": each(parameters), "fitted": each(fitted)}
        built_in = name in DETECTORS or name in PARTS
        return saved if built_in else saved | {"package": _package_of(name)}
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"$part": name, "fields": each(fields)}


def decode(data: Any, fetch: Callable[[int], np.ndarray], written: int = FORMAT) -> Any:
    """The value that `encode` was given. `written` is the format of that time."""
    if written == FORMAT:
        return _parsed(data, fetch, _constructed)
    return rebuilt(upgraded(_parsed(data, fetch, lambda saved: saved), written), _constructed)


def _parsed(
    data: Any, fetch: Callable[[int], np.ndarray], make: Callable[[Saved], Any], depth: int = 0
) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if not isinstance(data, dict | list):
        return data

    def each(named: dict[str, Any]) -> dict[str, Any]:
        return {name: _parsed(item, fetch, make, depth + 1) for name, item in named.items()}

    match data:
        case {"$array": int(number)}:
            return fetch(number)
        case list():
            return [_parsed(item, fetch, make, depth + 1) for item in data]
        case {"$tuple": list(items)}:
            return tuple(_parsed(items, fetch, make, depth))
        case {"$float": str(text)}:
            return float(text)
        case {"$dict": dict(named)}:
            return each(named)
        case {"$part": str(name), "fields": dict(fields)}:
            return make(Saved(name, each(fields)))
        case {"$detector": str(name), "parameters": dict(parameters), "fitted": dict(fitted)}:
            return make(Saved(name, each(fitted), each(parameters), data.get("package")))
    raise ValueError(f"it has an entry of unknown kind, {list(data)[:3]}")


def _constructed(saved: Saved) -> Any:
    name, package = saved.name, saved.package
    cls = _class_of(name) if package is None else _plugin_class(name, package)
    if saved.parameters is None:
        return cls(**saved.fields)
    detector = cls(**saved.parameters)
    if not isinstance(detector, Detector) or not all(map(_is_saved, saved.fields)):
        raise ValueError(f"{name!r} is not a detector's state")
    detector.__dict__.update(saved.fields)
    return detector


def saved_state(detector: Detector) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the fitted attributes that a file holds."""
    parameters = detector.get_params(deep=False) | {"n_jobs": None}
    if isinstance(parameters.get("random_state"), np.random.RandomState):
        parameters["random_state"] = None
    return parameters, {key: item for key, item in vars(detector).items() if _is_saved(key)}


def _package_of(plugin: str) -> str | None:
    entry = find_plugin(plugin)
    return entry.dist.name if entry and entry.dist else None


def _plugin_class(name: str, package: str) -> Any:
    """The file only chooses among the plug-ins that are installed. It never names a module."""
    if not _PACKAGE_NAME.fullmatch(package):
        raise ValueError("it names a plug-in's package wrongly")
    installed = _package_of(name) or ""
    if re.sub(r"[-_.]+", "-", installed.lower()) != re.sub(r"[-_.]+", "-", package.lower()):
        raise TocsinError(
            f"The model needs the detector {listing([name])} from the package {package!r}, which "
            f"is not installed. If you trust that package, run: pip install {package}"
        )
    return detector_class(name)


def _is_saved(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_") and attribute not in _NOT_SAVED


def _class_of(name: str) -> Any:
    if name in DETECTORS:
        return detector_class(name)
    for package in ("tocsin.ensembles", "tocsin.series"):  # Importing one registers its parts.
        if name not in PARTS:
            import_module(package)
    if name not in PARTS:
        raise ValueError(f"it holds a {name!r}, which this version lacks; try upgrading Tocsin")
    return PARTS[name]
