"""What the supervised baselines share: labels in, log-odds of an anomaly out."""

from dataclasses import KW_ONLY

from tocsin._feedback import counted
from tocsin._types import Bools
from tocsin.detectors.base._detector import Detector
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._tags import Tags
from tocsin.errors import TocsinError


class Supervised(Detector):
    """A classifier as a detector. With no false-alarm rate it decides at probability 0.5."""

    _: KW_ONLY
    false_alarm_rate: float | None = None

    tags = Tags(supervised=True)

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
