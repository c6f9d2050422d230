"""Measures of a detector, for tables and for series.

Labels and alarms are 1 (or True) for an anomaly, and a higher score is stranger. An event is a
maximal run of anomalous labels. A measure that the labels leave undefined is NaN, and says why.
"""

from tocsin.metrics._adjusted import pa_k_area, point_adjusted_f1
from tocsin.metrics._events import EventMetrics, event_metrics
from tocsin.metrics._points import PointMetrics, point_metrics
from tocsin.metrics._ranges import RangeMetrics, range_f1, range_metrics
from tocsin.metrics._volume import RangeAreas, Surface, range_auc, vus
from tocsin.metrics.base import auroc, average_precision

__all__ = [
    "EventMetrics", "PointMetrics", "RangeAreas", "RangeMetrics", "Surface", "auroc",
    "average_precision", "event_metrics", "pa_k_area", "point_adjusted_f1", "point_metrics",
    "range_auc", "range_f1", "range_metrics", "vus",
]  # fmt: skip
