"""What the supervised baselines share: labels in, log-odds of an anomaly out."""

from dataclasses import KW_ONLY

from numpy.typing import ArrayLike

from tocsin._feedback import counted
from tocsin._types import Bools
from tocsin.detectors._base import Detector
from tocsin.detectors._rows import Rows
from tocsin.errors import TocsinError
from tocsin.metrics._inputs import as_flags


class Supervised(Detector):
    """A classifier as a detector. With no false-alarm rate it decides at probability 0.5."""

    _: KW_ONLY
    false_alarm_rate: float | None = None

    @property
    def _supervised(self) -> bool:
        return True

    def _labels(self, y: ArrayLike | None, count: int) -> Bools:
        if y is None:
            raise TocsinError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Give it labels, with 1 for an anomaly."
            )
        labels = as_flags(y, "labels")
        if len(labels) != count:
            raise TocsinError(f"y needs one label for each of {count:,} rows; got {len(labels):,}.")
        return labels

    def _both_classes(self, rows: Rows) -> Bools:
        name = type(self).__name__
        if rows.labels is None:
            raise TocsinError(f"{name} learns from labels. Name the column that holds them.")
        anomalies = int(rows.labels.sum())
        if not 0 < anomalies < len(rows):
            raise TocsinError(
                f"{name} needs both normal and anomalous rows, but has one class only: "
                f"{anomalies:,} anomalous among {counted(len(rows), 'row')}. "
                "Label more rows, or use a detector that needs no labels."
            )
        return rows.labels
