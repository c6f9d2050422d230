"""Text in a column of numbers. The detector sees only a missing value, so the model alarms."""

from collections.abc import Mapping

import numpy as np

from tocsin.detectors.base import Cause, Symptom
from tocsin.model.scoring._scored import Scored
from tocsin.model.scoring._scorer import Scorer
from tocsin.model.scoring._verdicts import raise_to_alarm
from tocsin.tables.schema import Number


def alarm_on_text(scored: Scored, scorers: Mapping[str, Scorer]) -> None:
    """Give each such row at least the score of an alarm, and the text as its first cause."""
    batch = scored.batch
    schema, strays = batch.schema, np.isnan(batch.values)
    if not strays.any():
        return
    for feature in np.flatnonzero(strays.any(axis=0)):
        column, rows = schema.columns[schema.owners[feature]], strays[:, feature].copy()
        if isinstance(column, Number):
            strays[rows, feature] = column.stray_text(batch.frame[column.name][rows])
        else:
            strays[rows, feature] = False
    for key, rows in batch.machines.items() if strays.any() else ():
        if (scorer := scorers.get(key)) is None:
            continue
        calibration, constraints = scorer.detector.calibration_, scorer.constraints
        found = strays[rows] & ~constraints.context if constraints else strays[rows]
        has_text = found.any(axis=1)
        rows = rows[has_text]
        for row, cells in zip(rows.tolist(), found[has_text], strict=True):
            causes = [
                Cause(at, np.nan, np.nan, Symptom.TEXT) for at in np.flatnonzero(cells).tolist()
            ]
            scored.causes[row] = causes + (scored.causes.get(row, []) if scored.alarms[row] else [])
        raise_to_alarm(scored.scores, scored.p_values, rows, calibration)
        scored.alarms[rows] = scored.partial[rows] = True
