"""Stable names for detectors and for the parts inside a model file.

These names are what the command line accepts and what a file stores, so they never change.
Classes are imported only on demand. Other packages add detectors as entry points.
"""

import functools
import sys
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from tocsin.errors import TocsinError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

__all__: list[str] = []

PLUGIN_GROUP = "tocsin.detectors"

DETECTORS = {
    "auto_ensemble": "ensembles.AutoEnsemble",
    "guided": "ensembles.Guided",
    "cells": "detectors.Cells",
    "hotelling": "detectors.Hotelling",
    "robust_hotelling": "detectors.RobustHotelling",
    "pca": "detectors.PCA",
    "gaussian_mixture": "detectors.GaussianMixture",
    "knn": "detectors.KNN",
    "lof": "detectors.LOF",
    "nearest_sample": "detectors.NearestSample",
    "isolation_forest": "detectors.IsolationForest",
    "empirical_tail": "detectors.EmpiricalTail",
    "one_class_svm": "detectors.OneClassSVM",
    "conditional": "detectors.Conditional",
    "logistic": "detectors.Logistic",
    "svm": "detectors.SVM",
    "ensemble": "ensembles.Ensemble",
    "parametric": "ensembles.Parametric",
    "feature_bagging": "ensembles.FeatureBagging",
    "rotated_bagging": "ensembles.RotatedBagging",
    "bagging": "ensembles.Bagging",
    "variable_subsampling": "ensembles.VariableSubsampling",
    "noise_injection": "ensembles.NoiseInjection",
    "iterative_removal": "ensembles.IterativeRemoval",
    "select": "ensembles.Select",
    "monitor": "series.Monitor",
    "hindsight": "series.Hindsight",
    "autoregression": "series.Autoregression",
    "holt_winters": "series.HoltWinters",
    "windowed": "series.Windowed",
    "window_knn": "series.WindowKNN",
    "window_clusters": "series.WindowClusters",
    "window_pca": "series.WindowPCA",
    "matrix_profile": "series.MatrixProfile",
}

PARTS: dict[str, type] = {}

_Class = TypeVar("_Class", bound=type)


def part(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass, or a detector that users never name, be saved under a stable name."""

    def register(cls: _Class) -> _Class:
        PARTS[name] = cls
        return cls

    return register


def detector_class(name: str) -> type:
    """The built-in or plug-in detector `name`. Case, hyphens and underscores do not matter."""
    for known, home in DETECTORS.items():
        if _letters(known) == _letters(name):
            package, class_name = home.split(".")
            return getattr(import_module(f"tocsin.{package}"), class_name)
    if entry := find_plugin(name):
        return _loaded(entry)
    choices = ", ".join([*DETECTORS, *(entry.name for entry in _plugins())])
    raise TocsinError(f"There is no detector {name!r}. Choose from: auto, {choices}.")


def stable_name(cls: type) -> str | None:
    """The name that `cls` is saved under, or None if it cannot be saved."""
    for name, known in PARTS.items():
        if known is cls:
            return name
    home = ".".join([*cls.__module__.split(".")[:2], cls.__name__])
    if built_in := next((name for name, own in DETECTORS.items() if f"tocsin.{own}" == home), None):
        return built_in
    package = cls.__module__.partition(".")[0]
    entry = _plugin_where(
        lambda own: (
            (own.module in sys.modules or own.module.partition(".")[0] == package)
            and _loaded(own) is cls
        )
    )
    return entry.name if entry else None


def find_plugin(name: str) -> "EntryPoint | None":
    """The installed plug-in of this name. Nothing is imported."""
    return _plugin_where(lambda entry: _letters(entry.name) == _letters(name))


def _plugin_where(wanted: Callable[["EntryPoint"], bool]) -> "EntryPoint | None":
    if not any(map(wanted, _plugins())):
        _plugins.cache_clear()  # It may have been installed since, as from a notebook.
    return next(filter(wanted, _plugins()), None)


@functools.cache
def _plugins() -> list["EntryPoint"]:
    """A plug-in cannot take a built-in name, or it would change what old files mean."""
    from importlib.metadata import entry_points

    taken = set(map(_letters, ["auto", *DETECTORS]))
    return [own for own in entry_points(group=PLUGIN_GROUP) if _letters(own.name) not in taken]


def _loaded(entry: "EntryPoint") -> type:
    try:
        cls = entry.load()
    except Exception as error:  # Another package's code can fail in any way.
        raise TocsinError(f"The plug-in {entry.name!r} cannot be loaded: {error}") from error
    if not (isinstance(cls, type) and issubclass(cls, import_module("tocsin.detectors").Detector)):
        raise TocsinError(
            f"The plug-in {entry.name!r} is no subclass of tocsin.detectors.Detector."
        )
    return cls


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
