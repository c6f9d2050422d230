"""Outlier ensembles. Each takes any detector, other ensembles included."""

from tocsin.ensembles._iterative_removal import IterativeRemoval
from tocsin.ensembles._listed import Ensemble, Select
from tocsin.ensembles._matrices import combine, normalise
from tocsin.ensembles._repeated import (
    Bagging,
    FeatureBagging,
    NoiseInjection,
    Parametric,
    RotatedBagging,
    VariableSubsampling,
)
from tocsin.ensembles.default import AutoEnsemble, Guided

__all__ = [
    "AutoEnsemble", "Bagging", "Ensemble", "FeatureBagging", "Guided", "IterativeRemoval",
    "NoiseInjection", "Parametric", "RotatedBagging", "Select", "VariableSubsampling", "combine",
    "normalise",
]  # fmt: skip
