"""Detectors for rows of numbers. Each is a scikit-learn estimator with calibrated alarms."""

from tocsin.detectors._adapter import Adapter
from tocsin.detectors._base import Detector
from tocsin.detectors._conditional import Conditional
from tocsin.detectors._empirical_tail import EmpiricalTail
from tocsin.detectors._gaussian_mixture import GaussianMixture
from tocsin.detectors._hotelling import Hotelling
from tocsin.detectors._isolation_forest import IsolationForest
from tocsin.detectors._knn import KNN
from tocsin.detectors._lof import LOF
from tocsin.detectors._logistic import Logistic
from tocsin.detectors._nearest_sample import NearestSample
from tocsin.detectors._one_class_svm import OneClassSVM
from tocsin.detectors._pca import PCA
from tocsin.detectors._robust_hotelling import RobustHotelling
from tocsin.detectors._svm import SVM

__all__ = [
    "KNN",
    "LOF",
    "PCA",
    "SVM",
    "Adapter",
    "Conditional",
    "Detector",
    "EmpiricalTail",
    "GaussianMixture",
    "Hotelling",
    "IsolationForest",
    "Logistic",
    "NearestSample",
    "OneClassSVM",
    "RobustHotelling",
]
