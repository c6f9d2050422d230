"""Detectors that know about time. Each gives one score per step of one sensor or many."""

from tocsin.series.base import find_period
from tocsin.series.forecasting import Autoregression, HoltWinters
from tocsin.series.hindsight import Hindsight
from tocsin.series.monitor import Monitor
from tocsin.series.windows import (
    MatrixProfile,
    WindowClusters,
    Windowed,
    WindowKNN,
    WindowPCA,
    matrix_profile,
)

__all__ = [
    "Autoregression", "Hindsight", "HoltWinters", "MatrixProfile", "Monitor", "WindowClusters",
    "WindowKNN", "WindowPCA", "Windowed", "find_period", "matrix_profile",
]  # fmt: skip
