"""Detectors that know about time. Each gives one score per step of one sensor or many."""

from tocsin.series._autoregression import Autoregression
from tocsin.series._hindsight import Hindsight
from tocsin.series._holt_winters import HoltWinters
from tocsin.series._matrix_profile import MatrixProfile
from tocsin.series._monitor import Monitor
from tocsin.series._period import find_period
from tocsin.series._profile import matrix_profile
from tocsin.series._window_clusters import WindowClusters
from tocsin.series._window_knn import WindowKNN
from tocsin.series._window_pca import WindowPCA
from tocsin.series._windowed import Windowed

__all__ = [
    "Autoregression",
    "Hindsight",
    "HoltWinters",
    "MatrixProfile",
    "Monitor",
    "WindowClusters",
    "WindowKNN",
    "WindowPCA",
    "Windowed",
    "find_period",
    "matrix_profile",
]
