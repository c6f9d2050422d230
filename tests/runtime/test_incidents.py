import numpy as np
import pytest

from tocsin.runtime import Alarms, IncidentState, IncidentTracker
from tocsin.tables.parsing import Span


def track(tracker, scores, cuts, state):
    incidents = {}
    for rows in np.split(np.arange(len(scores)), cuts):
        own, reasons = scores[rows], rows.astype(str).tolist()
        alarms = Alarms(60.0 * rows, own > 0.9, own, 1 - own, reasons.__getitem__)
        changed, state = tracker.advance("pump", state, alarms)
        assert not any(incidents[one.id].resolved for one in changed if one.id in incidents)
        incidents |= {one.id: one for one in changed}
    return list(incidents.values()), state


@pytest.mark.parametrize("quiet", [Span(0), Span(9), Span(240, timed=True)])
@pytest.mark.parametrize("seed", range(3))
def test_any_cutting_gives_the_incidents_of_a_plain_loop(quiet, seed):
    rng, tracker = np.random.default_rng(seed), IncidentTracker(quiet, 60.0)
    scores, groups = np.append(rng.random(400), np.zeros(12)), []
    for row in np.flatnonzero(scores > 0.9):
        if groups and row - groups[-1][-1] - 1 <= quiet.length / (60 if quiet.timed else 1):
            groups[-1].append(row)
        else:
            groups.append([row])
    whole, state = track(tracker, scores, [], IncidentState())
    assert [(own.first_row, own.last_row, own.alarms, own.reason) for own in whole] == [
        (rows[0], rows[-1], len(rows), str(max(rows, key=scores.__getitem__))) for rows in groups
    ]
    assert state == IncidentState(412) and all(own.resolved for own in whole)
    for cuts in (np.arange(1, 412), np.sort(rng.integers(0, 412, 30))):
        assert track(tracker, scores, cuts, IncidentState()) == (whole, state)
