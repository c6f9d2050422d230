"""Calibration on scores that follow each other in time.

High scores come in bursts, so a series holds fewer independent extremes than it has rows.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import betainc

from tocsin._feedback import counted, notice
from tocsin._types import Floats
from tocsin.calibration._laws import Ranks, Tail
from tocsin.calibration._rules import Calibration, rate_interval, thinned, threshold_at

_LEAST_EXTREMES = 10
# A history is short if fewer bursts than this may alarm in it.
_LEAST_BURSTS = 2
_BLOCKS = 5
_FIRST_LATER_BLOCK = 2
_LEAST_ROWS_TO_CHECK = 50
# The later rate is news if it is this many times the request, and this unlikely by chance.
_EXCESS = 3
_CHANCE = 0.005


def held_out_in_time(scores: Floats, rate: float) -> Calibration:
    """Calibrate on held-out normal scores, given in time order. Says when they are too few."""
    calibration, independent = _calibrate(scores, rate)
    if rate * (independent + 1) < _LEAST_BURSTS:
        needed = _rounded_up(_LEAST_BURSTS * len(scores) / independent / rate)
        notice(
            f"The history is short for a false-alarm rate of {100 * rate:.3g}%: its "
            f"{counted(len(scores), 'row')} count as about {independent:,.0f} independent ones, so "
            f"the threshold is extrapolated. About {needed:,} rows would measure it."
        )
    if len(scores) < _LEAST_ROWS_TO_CHECK:
        return calibration
    later_rate, chance = _replay(scores, rate)
    if later_rate > _EXCESS * rate and chance < _CHANCE:
        notice(
            f"The history is unsteady: thresholds set on its earlier rows alarm on "
            f"{100 * later_rate:.3g}% of its later rows, not {100 * rate:.3g}%. The final "
            "threshold allows for those rows, but further change would raise false alarms again. "
            "Label any faults in the history, or fit on one that covers every way of running."
        )
    return replace(calibration, later_rate=later_rate)


def burst_length(scores: Floats, rate: float) -> float:
    """How many scores as high as an alarm's come together, on average. At least 1.

    The inverse of the extremal index, by the intervals estimator (Ferro and Segers 2003).
    """
    count = min(len(scores) // 4, max(_LEAST_EXTREMES, int(rate * len(scores))))
    level = np.partition(scores, -count - 1)[-count - 1]
    extremes = np.flatnonzero(scores > level + 1e-9 * abs(level))
    if len(extremes) < 2:
        return 1.0
    # The record is closed into a ring, so that a lone burst has a quiet interval too.
    quiet = np.diff(extremes, append=extremes[0] + len(scores)) - 1.0
    return max(1.0, float(np.mean(quiet * (quiet - 1)) / (2 * np.mean(quiet) ** 2)))


def _calibrate(scores: Floats, rate: float) -> tuple[Calibration, float]:
    """The calibration, and how many independent rows would pin the rate down as well."""
    burst = burst_length(scores, rate)
    ordered = np.sort(thinned(scores))
    law = _ranks_with_reserve(ordered, 1 + (burst - 1) * len(ordered) / len(scores))
    # Bursts of geometric length multiply the variance of a count by 2 × mean − 1.
    independent = 1 / (2 * (burst - 1) / len(scores) + 1 / len(ordered))
    interval = rate_interval(rate, independent)
    threshold = threshold_at(law, rate)
    calibration = Calibration("held_out", rate, threshold, law, len(ordered), "estimated", interval)
    return calibration, independent


def _ranks_with_reserve(ordered: Floats, burst: float) -> Ranks:
    """Ranks as if one more burst had topped every score seen, at the heights the tail gives.

    A conformal p-value counts the new row among the old ones, and here that row brings its burst.
    """
    tail, reserve = Tail.fit(ordered), round(burst)
    top = float(tail.hazard(ordered[-1]))
    unseen = [tail.score_at(top + np.log(reserve / rank)) for rank in range(reserve - 1, 0, -1)]
    padded = np.r_[ordered, np.maximum(unseen, ordered[-1])]
    return Ranks(padded, float(len(padded)), tail)


def _replay(scores: Floats, rate: float) -> tuple[float, float]:
    """The alarm rate on each later block under the threshold of all rows before it, pooled.

    Also the chance of so many alarms in a steady series, allowing for each threshold's own error.
    """
    edges = np.linspace(0, len(scores), _BLOCKS + 1).astype(int)[_FIRST_LATER_BLOCK:]
    alarms = 0
    for start, stop in pairwise(edges):
        earlier, _ = _calibrate(scores[:start], rate)
        alarms += int(earlier.alarms(scores[start:stop]).sum())
    later = len(scores) - edges[0]
    variance = 2 * burst_length(scores[: edges[0]], rate) - 1
    # Exceedances of an order statistic follow a negative binomial law (Gumbel and Schelling 1950).
    behind = max(1.0, rate * edges[0] / variance)
    share = rate * later / variance / (rate * later / variance + behind)
    return alarms / later, float(betainc(alarms / variance, behind, share)) if alarms else 1.0


def _rounded_up(count: float) -> int:
    unit = 10 ** max(0, int(np.log10(count)) - 1)
    return int(np.ceil(count / unit) * unit)
