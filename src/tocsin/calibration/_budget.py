"""A threshold for a budget of false incidents, in place of a rate of false alarms."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from tocsin._feedback import collect_notices, notice
from tocsin._types import Floats
from tocsin.calibration._in_time import held_out_in_time
from tocsin.calibration._laws import INCIDENT_ROWS
from tocsin.calibration._rules import DEFAULT_RATE, Calibration
from tocsin.calibration._score_counts import ScoreCounts, runs_passing

# Fewer incidents than this say too little about how fast their number falls with the threshold.
_LEAST_INCIDENTS = 10
# Fewer scores than this have too few ranks for a tail.
_RANKED_FROM = 10
_RATES = (1e-12, 0.2)


def within_budget(scores: Floats, incident_rate: float) -> Calibration:
    """Calibrate held-out normal scores, in time order, for so many false incidents per row.

    The result is the false-alarm rate that keeps the budget, so p-values keep their meaning.
    """
    allowed = incident_rate * len(scores)
    _notice_if_short(allowed)
    with collect_notices(mute=True):  # They would speak of a rate that nobody asked for.
        law = held_out_in_time(scores, DEFAULT_RATE).law
        rate = float(law.p_values(np.array([_threshold(scores, allowed)]))[0].clip(*_RATES))
        return replace(held_out_in_time(scores, rate), incident_rate=incident_rate)


def by_counts(
    scores: Floats, rate: float, incident_rate: float | None, *, fixed: bool
) -> Calibration:
    """Calibrate held-out scores that are measured in spreads, and given in time order.

    A threshold that stays `fixed` can never correct itself. So if the ranks of the scores, which
    allow for a burst that the history was too short to show, ask for a higher one, they have it.
    Only the plainest faults are kept out of those ranks.
    """
    counts = ScoreCounts.of(scores)
    threshold, faulty = (
        counts.threshold(rate, incident_rate),
        runs_passing(scores, 1.5 * counts.fault_height),
    )
    if incident_rate:
        rate = float(counts.p_values(np.array([threshold]))[0].clip(*_RATES))
        _notice_if_short(incident_rate * len(scores))
    with collect_notices(mute=bool(incident_rate)):
        ranked = held_out_in_time(scores[~faulty] if faulty.mean() < 0.5 else scores, rate)
    if fixed and not incident_rate and len(scores) >= _RANKED_FROM and ranked.threshold > threshold:
        return ranked
    return replace(ranked, threshold=threshold, law=counts, incident_rate=incident_rate)


def _notice_if_short(allowed: float) -> None:
    if allowed < 1:
        notice(
            "The history is too short to hold even one false incident at this budget, so the "
            "threshold is extrapolated."
        )


def _threshold(scores: Floats, allowed: float) -> float:
    """Peaks over a threshold, declustered by runs (Smith and Weissman 1994)."""
    padded = np.append(-np.inf, scores[:-1])
    before = maximum_filter1d(
        padded, INCIDENT_ROWS, mode="constant", cval=-np.inf, origin=(INCIDENT_ROWS - 1) // 2
    )
    # A row starts an incident at every threshold from the highest score before it up to its own.
    starts = scores > before
    tops, bottoms = np.sort(scores[starts]), np.sort(before[starts])
    levels = np.unique(scores)[::-1]
    counts = np.searchsorted(bottoms, levels, "right") - np.searchsorted(tops, levels, "right")

    def lowest_with(most: float) -> float:
        kept = np.maximum.accumulate(counts) <= min(most, counts.max() - 1)
        return float(levels[kept][-1])

    if counts.max() < 2:
        return float(levels[0])
    measured = lowest_with(math.ceil(allowed))
    if allowed >= _LEAST_INCIDENTS:
        return measured
    base = lowest_with(_LEAST_INCIDENTS)
    first = np.flatnonzero((scores > base) & (before <= base))
    if not len(first):
        return measured
    # An exponential tail, by its median, so that a few unlabelled faults do not stretch it.
    scale = np.median(np.maximum.reduceat(scores, first) - base) / math.log(2)
    return max(measured, float(base + scale * math.log(len(first) / allowed)))
