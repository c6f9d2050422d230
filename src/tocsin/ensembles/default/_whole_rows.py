"""The default's members that judge a row as a whole. The README here explains both recipes."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from tocsin._types import Bools, Floats
from tocsin.detectors import KNN, EmpiricalTail, GaussianMixture, NearestSample, RobustHotelling
from tocsin.detectors.base import Detector, Rows
from tocsin.ensembles.base import NORMALISERS, NORMALISING_ROWS, Member, learn_as_member
from tocsin.ensembles.default._normal_bulk import fit_to_normal_bulk
from tocsin.ensembles.default._shared_cause import SharedCause, shared_direction
from tocsin.kernels import parallel_map

# Caps on what is learned from, which keep the cost linear in the rows.
_MOST_NEIGHBOURS = 16_384
_MOST_FOR_DENSITY = 4_096
# A covariance of more columns costs too much, and few tables have the rows to learn it.
_WIDEST_COVARIANCE = 256
_COMMON_SHARE = 0.03
# The chance of being learned from falls from 1 to 0 between these ranks.
_FADING_RANKS = (0.55, 0.9)

# A detector, its weight, and the rows it learns from, or None if it is fitted already.
_Entry = tuple[Detector, float, Rows | None]


def whole_row_members(
    rows: Rows, mixed: bool, rng: np.random.Generator
) -> tuple[list[Member], Floats]:
    """The fitted members, and their weights."""
    rows = replace(rows, shared_scaling=rows.scaling())
    recipe = _for_mixed(rows, rng) if mixed else _for_normal(rows)
    sample = rows.at_most(NORMALISING_ROWS, rng)

    def fit_member(job: tuple[_Entry, np.random.Generator]) -> Member:
        (detector, _, own_rows), own_rng = job
        if own_rows is not None:
            learn_as_member(detector, own_rows, own_rng)
        scores = detector.score_all(sample)
        if mixed:
            scores = np.minimum(scores, _clip_level(scores, detector))
        return Member(detector, None, NORMALISERS["zscore"](scores))

    members = parallel_map(fit_member, zip(recipe, rng.spawn(len(recipe)), strict=True))
    return members, np.array([weight for _, weight, _ in recipe])


def _for_normal(rows: Rows) -> list[_Entry]:
    def nearest_two(metric: str, scaling: str) -> KNN:
        return KNN(2, method="mean", metric=metric, scaling=scaling, max_samples=_MOST_NEIGHBOURS)

    return [
        (nearest_two("manhattan", "range"), 1.0, rows),
        (nearest_two("euclidean", "soft"), 0.4, rows),
    ]


def _for_mixed(rows: Rows, rng: np.random.Generator) -> list[_Entry]:
    points = rows.scaling().apply(rows.table)
    first_look = NearestSample(min_samples=2, max_samples=8, scaling="soft")
    learn_as_member(first_look, rows, rng)
    ordinary = rows.take(_ordinary(points, first_look.score_all(rows), rng))
    recipe: list[_Entry] = [
        (NearestSample(200, scaling="soft"), 1.0, ordinary),
        (EmpiricalTail(), 0.3, ordinary),
    ]
    if rows.width <= _WIDEST_COVARIANCE:
        # One mixture may fit a component to a group of anomalies. Three seldom all do.
        for _ in range(3):
            mixture = GaussianMixture(2, ridge=1e-3, max_samples=_MOST_FOR_DENSITY)
            recipe.append((mixture, 0.15, rows))
        if (direction := shared_direction(points)) is not None:
            recipe.append((SharedCause(direction), 2.0, rows))
    # Soft scaling brings gross outliers too near the rest, and this member does not.
    if robust := fit_to_normal_bulk(rows.at_most(_MOST_FOR_DENSITY, rng)):
        recipe.append((robust, 1.0, None))
    return recipe


def _clip_level(scores: Floats, detector: Detector) -> float:
    """Anomalies inflate the spread of the member that sees them best, and so lower its weight."""
    if isinstance(detector, RobustHotelling):  # Its bulk is known to be short-tailed.
        return 5 * float(np.quantile(scores, 0.8))
    return np.sort(scores)[-min(4, 1 + len(scores) // 10)]


def _ordinary(points: Floats, scores: Floats, rng: np.random.Generator) -> Bools:
    """Rows to learn from: the stranger a row, the less its chance.

    A hard cut would make the edge of clean data alarm. A common category is also ranked within
    itself, or it could be left out whole.
    """
    bars = rng.uniform(*_FADING_RANKS, len(scores))
    scores = scores.round(4)  # So that the ties of discrete data hold in any units.

    def ordinary(among: Bools) -> Bools:
        return (rankdata(scores[among], method="min") - 1) / among.sum() < bars[among]

    kept = ordinary(np.ones(len(scores), dtype=bool))
    low, high = points == points.min(axis=0), points == points.max(axis=0)
    for flag in np.flatnonzero((low ^ high).all(axis=0)):
        rarer = min(low[:, flag], high[:, flag], key=np.sum)
        if rarer.mean() >= _COMMON_SHARE and kept[rarer].mean() < 0.5:
            kept[rarer] |= ordinary(rarer)
    return kept
