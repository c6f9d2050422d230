"""The metrics that rank detectors and columns, and their titles."""

from tocsin.metrics.base import POINT_TITLES

RANKING_METRICS = ("f1", "precision", "recall", "auroc", "average_precision", "accuracy")
TITLES = {
    **POINT_TITLES,
    "alarm_rate": "Alarm rate",
    "stability": "Rank stability",
    "top_overlap": "Top 5% overlap",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
