"""For scikit-learn's pipelines and searches."""

from tocsin.pipeline._preparation import Preparation
from tocsin.pipeline._scorer import anomaly_scorer

__all__ = ["Preparation", "anomaly_scorer"]
