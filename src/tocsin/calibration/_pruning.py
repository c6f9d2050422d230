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
_TAIL_FROM = 0.5
_TRUSTED = 0.85
_SHAPES = (-0.3, 0.25)
_SHAPE_PRIOR = 0.15
_MOST_ROUNDS = 30
_MOST_FITTED = 2_000


def pruned_law(scores: Floats, tail_probability: float = CONSERVATIVE) -> tuple[Ranks, int]:
    """The law, and how many scores it rests on."""
    ordered = np.sort(scores)
    start = float(ordered[int(_TAIL_FROM * (len(ordered) - 1))])
    body = int(np.searchsorted(ordered, start + 1e-9 * abs(start), side="right"))
    limit = float(ordered[max(int(_TRUSTED * (len(ordered) - 1)), min(len(ordered) - 2, 8))])
    kept = int(np.searchsorted(ordered, limit, side="right"))
    if kept <= body:  # Nearly all scores are equal, so any other is strange.
        return Ranks.among(ordered[:body]), body
    for _ in range(_MOST_ROUNDS):
        tail = _fit_truncated(_untied(ordered[body:kept], start), start, limit)
        # The cut hid some normal scores. Put their expected number back.
        in_tail = min((kept - body) / -np.expm1(-tail.hazard(limit)), len(ordered) - body)
        share = in_tail / (body + in_tail)
        limit = max(limit, tail.score_at(max(0.0, np.log(share / tail_probability))))
        kept, before = int(np.searchsorted(ordered, limit, side="right")), kept
        if kept == before:
            break
    return Ranks(ordered[:body], float(body + in_tail), tail), kept


def _untied(ordered: Floats, start: float) -> Floats:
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
        prior = (tail.shape / _SHAPE_PRIOR) ** 2 / 2
        return float(per_score.mean() + parameters[0] + seen + prior / len(scores))

    best = minimize(cost, [0.0, 0.0], method="L-BFGS-B", bounds=[(-2.0, 1.5), _SHAPES]).x
    return Tail(start, unit * float(np.exp(best[0])), float(best[1]))
