"""Apply the user's direction, tolerance, context and limits to any detector's verdicts."""

import numpy as np

from tocsin._types import Floats
from tocsin.calibration import Calibration
from tocsin.detectors.base import Band, Cause, Constraints, Symptom
from tocsin.model.scoring._verdicts import Verdicts, raise_to_alarm

_SIGNED = (Symptom.VALUE, Symptom.HIGH, Symptom.LOW, Symptom.JUMP)


def without_excused(
    verdicts: Verdicts, values: Floats, constraints: Constraints, calibration: Calibration
) -> Verdicts:
    """Withdraw each alarm whose every cause is context, the harmless way, or within tolerance."""

    def excused(row: int, cause: Cause) -> bool:
        # A stuck or erratic sensor has no direction or size to excuse.
        departure = values[row, cause.feature] - cause.expected
        departure = departure if cause.symptom in _SIGNED else np.nan
        return constraints.excuses(cause.feature, departure, cause.expected)

    causes, alarms = dict(verdicts.causes), verdicts.alarms.copy()
    for row, own in verdicts.causes.items():
        if alarms[row] and own:
            standing = [cause for cause in own if not excused(row, cause)]
            causes[row], alarms[row] = standing or own, bool(standing)
    withdrawn = verdicts.alarms & ~alarms
    scores = np.where(withdrawn, calibration.threshold, verdicts.scores)
    p_values = np.where(withdrawn, calibration.p_values(scores), verdicts.p_values)
    return verdicts._replace(scores=scores, p_values=p_values, alarms=alarms, causes=causes)


def with_limits(
    verdicts: Verdicts, values: Floats, constraints: Constraints, calibration: Calibration
) -> Verdicts:
    """Alarm on each row outside the limits, with at least the score that an alarm takes."""
    low, high = constraints.low, constraints.high
    if np.isinf(low).all() and np.isinf(high).all():
        return verdicts
    outside = (values < low) | (values > high)
    past = np.any(outside, axis=1)
    causes = dict(verdicts.causes)
    for row in np.flatnonzero(past).tolist():
        broken = [
            Cause(
                at,
                float(values[row, at].clip(low[at], high[at])),
                0.0,
                Symptom.PAST_LIMIT,
                limits=(low[at], high[at]),
            )
            for at in np.flatnonzero(outside[row]).tolist()
        ]
        causes[row] = broken + (causes.get(row, []) if verdicts.alarms[row] else [])
    band, scores, p_values = verdicts.band, verdicts.scores.copy(), verdicts.p_values.copy()
    raise_to_alarm(scores, p_values, past, calibration)
    return verdicts._replace(
        scores=scores,
        p_values=p_values,
        alarms=verdicts.alarms | past,
        causes=causes,
        band=band and Band(band.expected, band.low.clip(low, high), band.high.clip(low, high)),
    )
