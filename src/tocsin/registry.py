"""Stable names for detectors and for the parts inside a model file.

These names are what the command line accepts and what a file stores, so they never change.
Classes are imported only on demand.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

from tocsin.errors import TocsinError

__all__: list[str] = []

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
    """The detector registered as `name`. Case, hyphens and underscores do not matter."""
    for known, home in DETECTORS.items():
        if _letters(known) == _letters(name):
            package, class_name = home.split(".")
            return getattr(import_module(f"tocsin.{package}"), class_name)
    raise TocsinError(f"There is no detector {name!r}. Choose from: auto, {', '.join(DETECTORS)}.")


def stable_name(cls: type) -> str | None:
    """The name that `cls` is saved under, or None if it cannot be saved."""
    for name, known in PARTS.items():
        if known is cls:
            return name
    home = ".".join([*cls.__module__.split(".")[:2], cls.__name__])
    return next((name for name, known in DETECTORS.items() if f"tocsin.{known}" == home), None)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
