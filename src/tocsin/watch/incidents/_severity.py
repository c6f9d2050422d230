"""How severe an incident is, and when it has got so much worse that people must be told again."""

from tocsin.calibration import INCIDENT_ROWS
from tocsin.detectors.base import Symptom
from tocsin.watch.incidents._evidence import ORDINARY, Deviation
from tocsin.watch.incidents._extents import CLEAR, GROSS, widen
from tocsin.watch.store import SEVERITIES, Extent, Incident, Severity

# For this many steps a fault may grow and spread, and still be the one that was reported.
_ONSET_STEPS = 10
# The factors by which a departure must grow to be sent again: with a higher severity, once it is
# acknowledged, and otherwise.
_GRAVER, _WORSE, _MUCH_WORSE = 1.25, 2.0, 4.0


def take_in(incident: Incident, found: list[Deviation], time: float) -> bool:
    """Widen an incident by a row's deviations. Returns whether they are news to those it paged."""
    known = incident.state in ("firing", "acknowledged") and bool(incident.extents)
    since = time - (incident.escalated or incident.start)
    at_onset = incident.state == "firing" and since <= _ONSET_STEPS * incident.step
    news, severities, extents = False, [incident.severity], []
    for deviation in found:
        extents.append(extent := widen(incident, deviation, time))
        severities.append(severity := _severity(deviation, extent))
        graver = SEVERITIES.index(severity) > SEVERITIES.index(incident.severity)
        if graver or not at_onset:
            news |= known and _is_news(incident, deviation, extent, graver)
        else:
            extent.reported = extent.most
        if deviation.symptom is Symptom.PAST_LIMIT:
            extent.excess = max(extent.excess, deviation.amount)
    if news or not known:
        incident.severity = max(severities, key=SEVERITIES.index)
        for extent in extents:
            extent.reported = extent.most
    return news


def _sure(deviation: Deviation) -> float:
    """Its amount, less what noise could have added."""
    return deviation.amount - ORDINARY * deviation.spread


def _severity(deviation: Deviation, extent: Extent) -> Severity:
    # A model widens its spread during a fault, so the first one counts too.
    size = max(deviation.size, _sure(deviation) / extent.spread if extent.spread else 0.0)
    if deviation.symptom is Symptom.PAST_LIMIT or size >= GROSS:
        return "critical"
    unsized = deviation.is_stuck or not deviation.spread
    lasting = max(deviation.span, extent.rows) >= INCIDENT_ROWS
    return "warning" if unsized or lasting or size >= CLEAR else "info"


def _is_news(incident: Incident, deviation: Deviation, extent: Extent, graver: bool) -> bool:
    answered = incident.state == "acknowledged"
    if deviation.symptom is Symptom.PAST_LIMIT:
        return graver or (not extent.excess and (answered or extent.reported is None))
    if extent.reported is None:
        # A fault in one column makes its neighbours look wrong for a row or two.
        seen = any(e.column == extent.column and e.reported is not None for e in incident.extents)
        plain = deviation.size >= CLEAR or not deviation.spread or deviation.is_stuck
        is_certain = deviation.size >= GROSS or extent.rows >= (2 if plain else INCIDENT_ROWS)
        return (graver and plain) or (is_certain and not (seen and deviation.size < CLEAR))
    if graver and incident.severity == "info" and extent.rows >= INCIDENT_ROWS:
        return True
    factor = _GRAVER if graver else _WORSE if answered else _MUCH_WORSE
    return _sure(deviation) > factor * extent.reported and (graver or deviation.size >= CLEAR)
