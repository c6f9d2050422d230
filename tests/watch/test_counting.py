"""A budget is kept only if all who count incidents count the same."""

import numpy as np
import pytest

from tocsin.calibration import INCIDENT_ROWS
from tocsin.calibration._budget import _threshold
from tocsin.kernels import threshold_counts
from tocsin.runtime import Alarms, IncidentState, IncidentTracker
from tocsin.tables.parsing import Span


@pytest.mark.parametrize("seed", range(4))
def test_the_budget_the_stream_the_results_and_the_watcher_count_alike(desk, seed):
    rng = np.random.default_rng(seed)
    scores = np.convolve(rng.exponential(1, 3_000), [1, 0.6, 0.3])[:3_000]
    allowed = int(rng.integers(15, 40))
    threshold = _threshold(scores, allowed)
    alarmed = scores > threshold

    rows = Alarms(np.arange(3_000.0), alarmed, scores, scores, str)
    runs, _ = IncidentTracker(Span(INCIDENT_ROWS - 1)).advance("", IncidentState(), rows)
    _, learned = threshold_counts(alarmed * 1.5, 1.0, 2, INCIDENT_ROWS)
    desk = desk()
    desk.rows(3_000, np.where(alarmed, 24, 20))
    assert allowed == len(runs) == learned[1] == len(desk.store.incidents())
