"""Detectors for rows of numbers. Each is a scikit-learn estimator with calibrated alarms."""

from tocsin.detectors.base import (
    Adapter,
    AdaptiveDetector,
    Advance,
    Band,
    Cause,
    Detector,
    Feedback,
    OnlineDetector,
    Rows,
    SeriesDetector,
    Tags,
)
from tocsin.detectors.cells import Cells
from tocsin.detectors.methods import (
    KNN,
    LOF,
    PCA,
    SVM,
    EmpiricalTail,
    GaussianMixture,
    Hotelling,
    IsolationForest,
    NearestSample,
    OneClassSVM,
    RobustHotelling,
)
from tocsin.detectors.regression import Conditional, Logistic

__all__ = [
    "KNN", "LOF", "PCA", "SVM", "Adapter", "AdaptiveDetector", "Advance", "Band", "Cause", "Cells",
    "Conditional", "Detector", "EmpiricalTail", "Feedback", "GaussianMixture", "Hotelling",
    "IsolationForest", "Logistic", "NearestSample", "OneClassSVM", "OnlineDetector",
    "RobustHotelling", "Rows", "SeriesDetector", "Tags",
]  # fmt: skip
