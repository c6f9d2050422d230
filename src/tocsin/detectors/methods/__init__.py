"""Detectors of whole rows, one method to a file."""

from tocsin.detectors.methods._empirical_tail import EmpiricalTail
from tocsin.detectors.methods._gaussian import Gaussian
from tocsin.detectors.methods._gaussian_mixture import GaussianMixture
from tocsin.detectors.methods._hotelling import Hotelling
from tocsin.detectors.methods._isolation_forest import IsolationForest
from tocsin.detectors.methods._knn import KNN
from tocsin.detectors.methods._lof import LOF
from tocsin.detectors.methods._mixture import Mixture, best_mixture
from tocsin.detectors.methods._nearest_sample import NearestSample
from tocsin.detectors.methods._one_class_svm import OneClassSVM
from tocsin.detectors.methods._pca import PCA
from tocsin.detectors.methods._robust_hotelling import RobustHotelling
from tocsin.detectors.methods._svm import SVM

__all__ = [
    "KNN", "LOF", "PCA", "SVM", "EmpiricalTail", "Gaussian", "GaussianMixture", "Hotelling",
    "IsolationForest", "Mixture", "NearestSample", "OneClassSVM", "RobustHotelling", "best_mixture",
]  # fmt: skip
