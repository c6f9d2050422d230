"""Detectors that compare sliding windows."""

from tocsin.series.windows._clusters import WindowClusters
from tocsin.series.windows._knn import WindowKNN
from tocsin.series.windows._matrix_profile import MatrixProfile
from tocsin.series.windows._pca import WindowPCA
from tocsin.series.windows._profile import matrix_profile
from tocsin.series.windows._windowed import Windowed

__all__ = [
    "MatrixProfile", "WindowClusters", "WindowKNN", "WindowPCA", "Windowed", "matrix_profile",
]  # fmt: skip
