"""Calibration within a series, for scores that are in deviations and so have a meaning."""

from dataclasses import replace

from tocsin._types import Floats
from tocsin.calibration import Calibration, held_out, pruned


def pruned_beyond(scores: Floats, rate: float, plausible: float) -> Calibration:
    """Prune, but take no score up to `plausible` for an anomaly's.

    One chance excursion of a window gives a run of high scores, which pruning alone would set
    aside as a group of anomalies.
    """
    fitted, ordinary = pruned(scores, rate), scores[scores <= plausible]
    if len(ordinary) < len(scores) / 2:
        return fitted
    ranked = held_out(ordinary, rate, by_deployed_scorer=False)
    return replace(ranked, rule=fitted.rule) if ranked.threshold > fitted.threshold else fitted
