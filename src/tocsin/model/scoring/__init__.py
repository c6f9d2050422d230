"""From rows and a stream's state to scores, alarms and reasons."""

from tocsin.model.scoring._expectations import Expectations
from tocsin.model.scoring._ranges import normal_ranges
from tocsin.model.scoring._results import ResultBuilder
from tocsin.model.scoring._scorer import Scorer, Track, Verdicts, with_gaps

__all__ = [
    "Expectations", "ResultBuilder", "Scorer", "Track", "Verdicts", "normal_ranges", "with_gaps",
]  # fmt: skip
