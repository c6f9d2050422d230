"""What happens often is no anomaly, however unlikely a normal law would make it."""

import numpy as np
from scipy.ndimage import median_filter

from tocsin._types import Floats

_STRETCH_ROWS, _FEWEST_STRETCHES = 96, 32
# In noise, half of all stretches peak below the first, and nine of ten below the second.
_USUAL_PEAK, _RARE_PEAK = 3.0, 4.5
# Gross faults must alarm even where they are common.
_MOST_TEMPERED = 5.0
_TAIL_POWER = 2.0


def temper(tests: list[Floats], period: float) -> None:
    """Lower the evidence of one sensor's tests, in place.

    First each test where it is high in most stretches nearby, as in a stormy season. Then all
    together, so that heavy tails alarm in at most a tenth of the stretches.
    """
    rows = max(_STRETCH_ROWS, round(period))
    starts = np.arange(len(tests[0]) // rows) * rows
    if len(starts) < _FEWEST_STRETCHES:
        return
    for evidence in tests:
        usual = median_filter(np.maximum.reduceat(evidence, starts), 21, mode="mirror")
        if usual.max() > _USUAL_PEAK:
            excess = np.interp(np.arange(len(evidence)), starts + rows / 2, usual / _USUAL_PEAK)
            evidence /= excess.clip(1, _MOST_TEMPERED)
    peaks = np.maximum.reduceat(np.max(tests, axis=0), starts)
    half, most, rare = np.quantile(peaks, [0.5, 0.75, 0.9])
    # Faults that recur stand apart from the lower peaks, and a heavy tail grows out of them.
    rare = min(rare, most * (most / max(half, 1.0)) ** _TAIL_POWER)
    excess = np.clip(rare / _RARE_PEAK, 1, _MOST_TEMPERED)
    for evidence in tests:
        evidence /= excess
