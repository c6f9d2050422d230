"""What every detector is built on: its base class, its input and its calibration."""

from tocsin.detectors.base._adapter import Adapter, adapted, unfitted
from tocsin.detectors.base._adaptive import (
    AdaptiveDetector,
    Advance,
    Change,
    Feedback,
    OnlineDetector,
)
from tocsin.detectors.base._cause import Band, Basis, Cause, Symptom
from tocsin.detectors.base._constraints import Constraints
from tocsin.detectors.base._detector import Detector, SeriesDetector
from tocsin.detectors.base._likelihood import LikelihoodDetector, log_units
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.base._scaling import SCALINGS, Scaling
from tocsin.detectors.base._supervised import Supervised
from tocsin.detectors.base._tags import Tags

__all__ = [
    "SCALINGS", "Adapter", "AdaptiveDetector", "Advance", "Band", "Basis", "Cause", "Change",
    "Constraints", "Detector", "Feedback", "LikelihoodDetector", "OnlineDetector", "Rows",
    "Scaling", "SeriesDetector", "Supervised", "Symptom", "Tags", "adapted", "log_units",
    "unfitted",
]  # fmt: skip
