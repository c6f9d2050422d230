"""The normal range of each row's response, for a conditional model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tocsin.detectors import Conditional
from tocsin.errors import TocsinError
from tocsin.model.scoring._scorer import Scorer
from tocsin.tables.schema import Schema, machine_rows


def normal_ranges(
    schema: Schema, scorers: Mapping[str, Scorer], frame: pd.DataFrame
) -> pd.DataFrame:
    """`frame` is bound. A row with an unknown machine, or no number of trials, has no range."""
    values, limits = schema.encode(frame), np.full((len(frame), 2), np.nan)
    machines = machine_rows(frame, schema.with_role("machine"))
    for name, scorer in scorers.items():
        detector = scorer.detector
        if not isinstance(detector, Conditional) or scorer.expectations is None:
            raise TocsinError("Only a model fitted with --response has a normal range.")
        rows = machines.get(name, np.empty(0, dtype=np.int64))
        if detector.trials_ is not None:
            rows = rows[~np.isnan(values[rows, detector.trials_])]
        if len(rows):
            limits[rows] = detector.normal_range(scorer.expectations.fill(values[rows]))
    return pd.DataFrame(limits, index=frame.index, columns=["normal_low", "normal_high"])
