"""The law of normal scores, estimated from scores that may include anomalies.

A forward search (Atkinson, Riani and Cerioli 2004) on the scores: trust the lowest ones, fit a
tail to them allowing for the cut, admit what that tail finds plausible, and repeat. Growing from
below keeps a cluster of anomalies from stretching the tail over itself.
"""

import numpy as np
from scipy.optimize import minimize

from tocsin._types import Floats
from tocsin.calibration._laws import Ranks, Tail

CONSERVATIVE = 0.003
# A first pass admits scores down to this tail probability. If it leaves out a group of the size
# below, there is no second pass.
_FIRST_PASS = 0.012
_GROUP_SHARE = 0.025
_GROUP_ROWS = 12
_TAIL_FROM = 0.5
_TRUSTED_SHARE = 0.85
_SHAPES = (-1.2, 0.35)
_SHAPE_PRIORS = (0.3, 0.2)  # Deviations below and above 0.
_MOST_ROUNDS = 30
_MOST_FITTED = 2_000


def pruned_law(scores: Floats, tail_probability: float = CONSERVATIVE) -> tuple[Ranks, int]:
    """The law, and how many scores it rests on."""
    ordered = np.sort(scores)
    start = float(ordered[int(_TAIL_FROM * (len(ordered) - 1))])
    body = _count_up_to(ordered, start)
    limit = float(ordered[max(int(_TRUSTED_SHARE * (len(ordered) - 1)), min(len(ordered) - 2, 8))])
    if limit <= ordered[body - 1]:  # Nearly all are equal, so any other is strange.
        return Ranks.among(ordered[:body]), body
    law, limit = _search(ordered, body, limit, max(_FIRST_PASS, tail_probability))
    # Each member of a large group that is admitted stretches the tail towards the next.
    strange = (law.p_values(ordered[body:]) <= CONSERVATIVE).sum()
    if strange < max(_GROUP_SHARE * len(ordered), _GROUP_ROWS):
        law, limit = _search(ordered, body, limit, tail_probability)
    return law, _count_up_to(ordered, limit)


def _search(ordered: Floats, body: int, limit: float, admitted: float) -> tuple[Ranks, float]:
    """Raise `limit` until every score left beyond it has a tail probability under `admitted`."""
    start, kept = float(ordered[body - 1]), _count_up_to(ordered, limit)
    for _ in range(_MOST_ROUNDS):
        tail = _fit_truncated(_spread_ties(ordered[body:kept], start), start, limit)
        # The cut hid some normal scores. Put their expected number back.
        in_tail = min((kept - body) / -float(np.expm1(-tail.hazard(limit))), len(ordered) - body)
        share = in_tail / (body + in_tail)
        limit = max(limit, tail.score_at(max(0.0, np.log(share / admitted))))
        kept, before = _count_up_to(ordered, limit), kept
        if kept == before:
            break
    return Ranks(ordered[:body], float(body + in_tail), tail), limit


def _count_up_to(ordered: Floats, limit: float) -> int:
    """Scores that pass `limit` only by rounding count too."""
    return int(np.searchsorted(ordered, limit + 1e-9 * abs(limit), side="right"))


def _spread_ties(ordered: Floats, start: float) -> Floats:
    """Spread equal scores evenly down to the score before, so that a smooth law can fit them."""
    levels, counts = np.unique(ordered, return_counts=True)
    ranks = np.linspace(1, len(ordered), min(len(ordered), _MOST_FITTED))
    return np.interp(ranks, np.r_[0, np.cumsum(counts)], np.r_[start, levels])


def _fit_truncated(scores: Floats, start: float, limit: float) -> Tail:
    """Maximum likelihood for scores seen only up to `limit`, with a weak pull to shape 0."""
    unit = float(np.mean(scores - start))

    def cost(parameters: Floats) -> float:
        tail = Tail(start, unit * float(np.exp(parameters[0])), float(parameters[1]))
        bend = np.log1p(abs(tail.shape) * (scores - start) / tail.scale)
        per_score = tail.hazard(scores) + np.sign(tail.shape) * bend
        seen = np.log(-np.expm1(-tail.hazard(limit)))
        prior = (tail.shape / _SHAPE_PRIORS[tail.shape > 0]) ** 2 / 2
        return float(per_score.mean() + parameters[0] + seen + prior / len(scores))

    best = minimize(cost, [0.0, 0.0], method="L-BFGS-B", bounds=[(-2.0, 1.5), _SHAPES]).x
    return Tail(start, unit * float(np.exp(best[0])), float(best[1]))
