"""Whether scores find the labelled anomalies, or only seem to by luck."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from scipy.stats import combine_pvalues, rankdata

from tocsin._types import Bools, Floats
from tocsin.metrics.base import runs

# A lead over chance counts if luck gives it less often than this.
LUCK = 0.01

_FEWEST_DRAWS, _MOST_DRAWS, _PLACED_EVENTS = 100, 2_000, 2_000_000


def luck_p_value(labels: Bools, scores: Floats, *, in_time: bool) -> float:
    """How often anomalies that are put at random places get scores as high. NaN with one class.

    In time, each event moves as a whole, since neighbouring rows score alike. Two sums are tested,
    with Bonferroni's correction: of ranks, as in AU-ROC, and of weights that favour the top ranks,
    for a detector that finds one row of each event.
    """
    if labels.all() or not labels.any():
        return np.nan
    starts, stops = runs(labels)
    lengths = stops - starts if in_time else np.ones(labels.sum(), dtype=np.int64)
    ranks = rankdata(scores) / (len(scores) + 1)
    weights = np.column_stack([ranks, (1 - ranks) ** -0.5])
    # An event that runs past the end goes on at the start.
    totals = np.vstack([[0, 0], weights, weights[: lengths.max()]]).cumsum(axis=0)
    rng = np.random.default_rng(0)
    draws = int(np.clip(_PLACED_EVENTS // len(lengths), _FEWEST_DRAWS, _MOST_DRAWS))
    places = (rng.integers(len(scores), size=len(lengths)) for _ in range(draws))
    lucky = np.array([(totals[at + lengths] - totals[at]).sum(axis=0) for at in places])
    found = weights[labels].sum(axis=0)
    as_high = (lucky >= found * (1 - 1e-9)).sum(axis=0)
    # Beyond every draw, the normal law says how far beyond.
    beyond = ndtr((lucky.mean(axis=0) - found) / np.maximum(lucky.std(axis=0), 1e-12))
    p_values = (as_high + 1) / (draws + 1)
    return min(1.0, 2 * float(np.where(as_high, p_values, np.minimum(p_values, beyond)).min()))


def joint_p_value(p_values: ArrayLike, tried: int) -> float:
    """Over several files, by Fisher's method, for the best of the detectors that were `tried`."""
    known = np.asarray(p_values, dtype=float)
    if not len(known := known[~np.isnan(known)]):
        return np.nan
    return min(1.0, tried * float(combine_pvalues(np.maximum(known, 1e-300)).pvalue))


def luck_sentence(p_value: float) -> str:
    return f"Luck could explain the lead over chance (p = {p_value:.2g})."
