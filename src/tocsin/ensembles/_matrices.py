"""The normalisers and combiners, for a plain matrix of scores from any source."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_choice
from tocsin._types import Floats
from tocsin.ensembles.base import COMBINERS, NORMALISERS, OWN_NORMALISER, Combiner
from tocsin.errors import TocsinError


def normalise(
    scores: ArrayLike, method: str = "zscore", *, reference: ArrayLike | None = None
) -> Floats:
    """Put each column of a rows × members matrix on one scale.

    `method` is "zscore", "minmax", "rank" or "probability". It is fitted on `reference`, the
    members' training scores, or else on `scores` themselves.

    >>> normalise([[1, 10], [2, 30], [3, 20]], "minmax").T
    array([[0. , 0.5, 1. ],
           [0. , 1. , 0.5]])
    """
    require_choice("method", method, NORMALISERS)
    pairs = zip(*_known_and_new(reference, scores), strict=True)
    return np.column_stack([NORMALISERS[method](training)(new) for training, new in pairs])


def combine(
    scores: ArrayLike,
    method: str = "mean",
    *,
    reference: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    n_buckets: int | None = None,
    cut: float | None = None,
    random_state: int | None = 0,
) -> Floats:
    """One score per row of a rows × members matrix, which you have normalised as you see fit.

    The methods and their settings are those of `Ensemble`, except that "vote" is the plain share.
    Whatever a method learns, it learns from `reference`, or else from `scores` themselves.

    >>> combine([[0, 4], [1, 1]], "max")
    array([4., 1.])
    """
    require_choice("method", method, COMBINERS)
    known, new = _known_and_new(reference, scores)
    if method in OWN_NORMALISER:
        new = normalise(scores, OWN_NORMALISER[method], reference=reference).T
    rng = np.random.default_rng(random_state)
    combiner = Combiner.fit(method, known, weights, n_buckets, cut, rng)
    return replace(combiner, adds_margin=False)(new)


def _known_and_new(reference: ArrayLike | None, scores: ArrayLike) -> tuple[Floats, Floats]:
    new = _by_member(scores)
    known = new if reference is None else _by_member(reference)
    if len(known) != len(new):
        raise TocsinError(f"The reference has {len(known)} columns, the scores {len(new)}.")
    return known, new


def _by_member(scores: ArrayLike) -> Floats:
    matrix = np.asarray(scores)
    numbers = matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "biuf"
    if not (numbers and np.isfinite(matrix).all()):
        raise TocsinError("Scores must be a matrix of finite numbers, with a column per member.")
    return matrix.T.astype(float, copy=False)
