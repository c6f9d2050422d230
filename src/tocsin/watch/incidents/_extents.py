"""Compare a row's deviations with an incident's extents: is it the same, over, or worse?"""

from tocsin.detectors.base import Symptom
from tocsin.watch.incidents._evidence import ORDINARY, Deviation
from tocsin.watch.store import Extent, Incident, Severity

# Sizes in spreads, from which a departure is a warning, and is gross.
CLEAR = 6.0
GROSS = 20.0
# What was called normal may recur this much larger or smaller.
_LEEWAY = 0.25


def extent_of(incident: Incident, deviation: Deviation) -> Extent | None:
    place = deviation.column, deviation.side
    return next((each for each in incident.extents if (each.column, each.side) == place), None)


def widen(incident: Incident, deviation: Deviation, time: float) -> Extent:
    column, observed, expected, spread, symptom, _ = deviation
    amount, size = deviation.amount, deviation.size
    if (extent := extent_of(incident, deviation)) is None:
        figures = expected, spread, observed, observed, amount, amount, size
        incident.extents.append(extent := Extent(column, deviation.side, time, *figures))
    extent.latest = observed
    extent.farthest = (max if extent.side > 0 else min)(extent.farthest, observed)
    if symptom is Symptom.PAST_LIMIT:
        extent.past_limit = True
    else:
        extent.least, extent.most = min(extent.least, amount), max(extent.most, amount)
        extent.size = max(extent.size, size)
    return extent


def severity_of(deviation: Deviation) -> Severity:
    if deviation.symptom is Symptom.PAST_LIMIT or deviation.size >= GROSS:
        return "critical"
    unsized = deviation.is_stuck or not deviation.spread
    return "warning" if unsized or deviation.size >= CLEAR else "info"


def is_echo(incident: Incident, deviation: Deviation) -> bool:
    """Whether the reading is back, and alarms only because charts and forecasts look behind."""
    return not deviation.is_stuck and any(
        extent.column == deviation.column
        and extent.size >= CLEAR
        and (
            deviation.size < ORDINARY
            or abs(deviation.observed - extent.expected) < ORDINARY * extent.spread
            < abs(deviation.expected - extent.expected)
        )
        and deviation.symptom is not Symptom.PAST_LIMIT
        for extent in incident.extents
    )  # fmt: skip


def covers(normal: Extent, deviation: Deviation, latest: float | None) -> bool:
    """Whether what was called `normal` excuses a deviation.

    `latest` is the column's last excused reading, if such a departure is under way. Its way there
    and back is then excused too.
    """
    if normal.column != deviation.column:
        return False
    margin = max(ORDINARY * normal.spread, _LEEWAY * normal.most)
    observed, running = deviation.observed, latest is not None
    if running and not deviation.is_stuck:
        beyond = normal.side * (observed - normal.expected)
        between = normal.side and -ORDINARY * normal.spread <= beyond <= normal.most + margin
        if between or (deviation.spread and deviation.size < ORDINARY):
            return True
    if deviation.side != normal.side or deviation.amount > normal.most + margin:
        return False
    if latest is not None and abs(observed - latest) <= margin:
        return True
    # Once a model expects the excused level, one more such step is worse, and no recurrence.
    stacked = normal.size >= CLEAR and abs(deviation.expected - normal.latest) <= margin / 2
    return not stacked and (running or deviation.amount >= normal.least - margin)
