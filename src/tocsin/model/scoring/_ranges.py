"""The normal range of each row's response, for a conditional model."""

import numpy as np
import pandas as pd

from tocsin.detectors import Conditional
from tocsin.errors import TocsinError
from tocsin.model.scoring._batch import Batch
from tocsin.model.scoring._path import Fitted


def normal_ranges(model: Fitted, batch: Batch) -> pd.DataFrame:
    """A row with an unknown machine, or no number of trials, has no range."""
    values, limits = batch.values, np.full((len(batch), 2), np.nan)
    for name, scorer in model.scorers.items():
        detector = scorer.detector
        if not isinstance(detector, Conditional) or scorer.expectations is None:
            raise TocsinError("Only a model fitted with a `response` has a normal range.")
        rows = batch.machines.get(name, np.empty(0, dtype=np.int64))
        if detector.trials_ is not None:
            rows = rows[~np.isnan(values[rows, detector.trials_])]
        if len(rows):
            limits[rows] = detector.normal_range(scorer.expectations.fill(values[rows]))
    return pd.DataFrame(limits, index=batch.frame.index, columns=["normal_low", "normal_high"])
