"""Compare a row's deviations with an incident's extents: is it the same, or over?"""

from tocsin.detectors.base import Symptom
from tocsin.watch.incidents._evidence import ORDINARY, Deviation
from tocsin.watch.store import Extent, Incident

# Sizes in spreads, from which a departure is a warning, and is gross.
CLEAR = 6.0
GROSS = 20.0
# What was called normal may recur this much larger or smaller.
_LEEWAY = 0.25
_MOST_TEXTS = 50


def extent_of(incident: Incident, deviation: Deviation) -> Extent | None:
    place = deviation.place
    return next((each for each in incident.extents if each.place == place), None)


def widen(incident: Incident, deviation: Deviation, time: float) -> Extent:
    observed = deviation.observed
    if (extent := extent_of(incident, deviation)) is None:
        extent = Extent(*deviation.place, time, observed)
        if not deviation.text or len(incident.extents) < _MOST_TEXTS:
            incident.extents.append(extent)
    extent.latest = observed
    if deviation.symptom is Symptom.PAST_LIMIT:
        return extent
    extent.rows += 1
    if not extent.most:
        extent.expected, extent.spread = deviation.expected, deviation.spread
        extent.least = deviation.amount
    extent.least, extent.most = (
        min(extent.least, deviation.amount),
        max(extent.most, deviation.amount),
    )
    extent.size = max(extent.size, deviation.size)
    return extent


def is_echo(incident: Incident, deviation: Deviation) -> bool:
    """Whether the reading is back, and alarms only because charts and forecasts look behind."""
    if deviation.is_stuck or not deviation.spread:
        return False
    for extent in incident.extents:
        if extent.column == deviation.column and extent.size >= CLEAR:
            near, usual = ORDINARY * extent.spread, extent.expected
            is_back = abs(deviation.observed - usual) < near < abs(deviation.expected - usual)
            if is_back or deviation.size < ORDINARY:
                return True
    return False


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
    if deviation.place != normal.place or deviation.amount > normal.most + margin:
        return False
    if latest is not None and abs(observed - latest) <= margin:
        return True
    # Once a model expects the excused level, one more such step is worse, and no recurrence.
    stacked = normal.size >= CLEAR and abs(deviation.expected - normal.latest) <= margin / 2
    return not stacked and (running or deviation.amount >= normal.least - margin)
