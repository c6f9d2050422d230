"""What each column should have been, given the others: for missing values, and for reasons.

A mixture of normal laws answers whichever detector raised the alarm. Hiding a column means
integrating it out, and the columns to blame are those whose hiding makes the row ordinary again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Basis, Cause, Scaling
from tocsin.detectors.methods import Mixture, best_mixture
from tocsin.kernels import blocks, project
from tocsin.model.scoring._levels import learn_levels, nearest_levels
from tocsin.registry import part

MOST_CAUSES = 3
_MOST_ROWS = 5_000
_EM_STEPS = 4
_CHUNK_CELLS = 2**18
# Indicators sum to one. Without a wide ridge each would give the others away.
_INDICATOR_RIDGE = 0.05
# Squared deviations: what counts as strange in itself, and what is too close to call.
_STRANGE = 9.0
_TOSS_UP = 4.0


class _Guess(NamedTuple):
    """Under one component: rows with their hidden features filled in, and how well they fit."""

    filled: Floats
    variances: Floats
    log_densities: Floats
    surprises: Floats  # Each visible feature's squared deviation, given the other visible ones.


@part("expectations")
@dataclass(frozen=True)
class Expectations:
    scaling: Scaling
    mixture: Mixture
    owners: Ints
    levels: Floats | None = None

    def __post_init__(self) -> None:
        if self.levels is not None and self.levels.shape[1:] != self.owners.shape:
            raise ValueError("its levels do not match its columns")
        factors = self.mixture.factors
        vars(self)["_precisions"] = np.array([factor.T @ factor for factor in factors])

    @classmethod
    def learn(cls, values: Floats, owners: Ints, rng: np.random.Generator) -> Self:
        scaling = Scaling.learn(values)
        sample = values[np.sort(rng.choice(len(values), min(len(values), _MOST_ROWS), False))]
        ridge = np.full(len(owners), _ridge(scaling.apply(sample)))
        ridge[np.bincount(owners)[owners] > 1] += _INDICATOR_RIDGE
        ridge[scaling.constant] = 1.0
        complete = ~np.isnan(sample).any(axis=1)
        filled = sample[complete] if complete.sum() > 5 * len(owners) else sample
        for _ in range(0 if complete.all() else _EM_STEPS):  # Stochastic EM.
            rough = cls(scaling, Mixture.fit(scaling.apply(filled), 1, ridge, rng), owners)
            filled = rough.fill(sample, rng)
        mixture = best_mixture(scaling.apply(filled), ridge, rng)
        return cls(scaling, mixture, owners, learn_levels(sample, owners))

    def fill(self, values: Floats, rng: np.random.Generator | None = None) -> Floats:
        """`values` with each NaN replaced by its expected value, or given `rng`, by a draw.

        Expected values are tamer than real ones, so a threshold learned from them is too low.
        """
        holed = np.flatnonzero(np.isnan(values).any(axis=1))
        filled = values.copy() if len(holed) else values
        for rows in self._chunks(holed):
            hidden = np.isnan(values[rows])
            expected, _ = self._expected(self.scaling.apply(values[rows]), hidden, rng)
            if self.levels is not None:
                expected = nearest_levels(expected, hidden, self.levels, self.owners)
            filled[rows] = np.where(hidden, expected, values[rows])
        return filled

    def explain(self, values: Floats) -> list[list[Cause]]:
        chunks = self._chunks(np.arange(len(values)))
        return [causes for rows in chunks for causes in self._explain(values[rows])]

    def _explain(self, values: Floats) -> list[list[Cause]]:
        points, missing = self.scaling.apply(values), np.isnan(values)
        everyone = np.arange(len(points))
        bar = _STRANGE + 2 * np.log(self.owners[-1] + 1)
        first = gains = self._gains(points, missing)
        hidden, blamed = missing.copy(), np.full((len(points), MOST_CAUSES), -1)
        for step in range(MOST_CAUSES):
            rows = everyone[gains.max(axis=1) > bar] if step else everyone
            blamed[rows, step] = gains[rows].round(6).argmax(axis=1)
            hidden[rows] |= self.owners == blamed[rows, step, None]
            gains = np.zeros_like(first)
            if len(rows) and step + 1 < MOST_CAUSES:
                gains[rows] = self._gains(points[rows], hidden[rows])
        causes = self._causes(points, hidden, blamed)

        # Where either of two columns could have broken their relation, name both.
        top = first.max(axis=1)
        rivals = first >= np.maximum(top - np.maximum(_TOSS_UP, 1e-9 * top), _STRANGE)[:, None]
        rivals[everyone, blamed[:, 0]] = False
        rivals[blamed[:, 1] >= 0] = False
        rows, columns = np.nonzero(rivals & (rivals.cumsum(axis=1) < MOST_CAUSES))
        alone = missing[rows] | (self.owners == columns[:, None])
        for row, more in zip(
            rows, self._causes(points[rows], alone, columns[:, None]), strict=True
        ):
            causes[row] += more

        # Related columns that moved together each look right beside the others.
        outright = self._by_column(np.where(missing, 0, points**2))
        for row in everyone[(top < _STRANGE) & (outright.max(axis=1) > np.maximum(2 * top, 4))]:
            order = np.argsort(-outright[row].round(6), kind="stable")[:MOST_CAUSES]
            far = order[outright[row, order] >= outright[row].max() / 2]
            usual = (self.scaling.centre, self.scaling.spread)
            causes[row] = [self._cause(column, *usual, Basis.OVERALL) for column in far]
        return causes

    def _causes(self, points: Floats, hidden: Bools, blamed: Ints) -> list[list[Cause]]:
        if not len(points):
            return []
        return [
            [self._cause(column, expected, spread) for column in columns if column >= 0]
            for columns, expected, spread in zip(
                blamed.tolist(), *self._expected(points, hidden), strict=True
            )
        ]

    def _cause(
        self, column: int, expected: Floats, spread: Floats, basis: Basis = Basis.OWN
    ) -> Cause:
        start, stop = self.owners.searchsorted([column, column + 1]).tolist()
        # A category is told by its likeliest level, whose indicator follows the rarity.
        feature = (
            start + 1 + int(expected[start + 1 : stop].argmax()) if stop > start + 1 else start
        )
        return Cause(feature, float(expected[feature]), float(spread[feature]), basis=basis)

    def _expected(
        self, points: Floats, hidden: Bools, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Floats]:
        """Value and spread of the hidden features, under the component that fits the rest best."""
        guesses = self._guesses(points, hidden, rng)
        fits = np.array([guess.log_densities for guess in guesses])
        if rng is not None:  # With this noise, the best is a draw in proportion to the densities.
            fits += rng.gumbel(size=fits.shape)
        best = fits.argmax(axis=0), np.arange(len(points))
        filled = np.array([guess.filled for guess in guesses])[best]
        variances = np.array([guess.variances for guess in guesses])[best]
        return self.scaling.undo(filled), np.sqrt(variances) * self.scaling.spread

    def _gains(self, points: Floats, hidden: Bools) -> Floats:
        """For each column, how much better the row would fit if that column were free."""
        guesses = self._guesses(points, hidden)
        best = np.max([guess.log_densities for guess in guesses], axis=0)
        freed = [guess.surprises + 2 * (guess.log_densities - best)[:, None] for guess in guesses]
        return self._by_column(np.where(hidden, -1.0, np.max(freed, axis=0)))

    def _by_column(self, by_feature: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.maximum.reduceat(by_feature, starts, axis=1)

    def _guesses(
        self, points: Floats, hidden: Bools, rng: np.random.Generator | None = None
    ) -> list[_Guess]:
        mixture, precisions = self.mixture, vars(self)["_precisions"]
        components = zip(mixture.centres, precisions, mixture.log_peaks, strict=True)
        return [_guess(points, hidden, rng, *component) for component in components]

    def _chunks(self, rows: Ints) -> Iterator[Ints]:
        return (rows[chunk] for chunk in blocks(len(rows), 1 + _CHUNK_CELLS // len(self.owners)))


def _ridge(points: Floats) -> float:
    """With few rows per column, chance relations pass for real ones, and blame the innocent."""
    if len(points) > 5 * points.shape[1]:
        return 1e-6
    from sklearn.covariance import ledoit_wolf_shrinkage

    return max(0.05, ledoit_wolf_shrinkage(points, assume_centered=True) if len(points) > 1 else 0)


def _guess(
    points: Floats,
    hidden: Bools,
    rng: np.random.Generator | None,
    centre: Floats,
    precision: Floats,
    peak: float,
) -> _Guess:
    offsets, noise = np.where(hidden, 0.0, points - centre), np.zeros_like(points)
    pulls = project(offsets, precision)
    variances, log_densities = np.zeros_like(points), np.full(len(points), peak)
    sharpness = np.tile(precision.diagonal(), (len(points), 1))
    counts = hidden.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for chunk in blocks(len(alike), 1 + _CHUNK_CELLS // (count * len(centre))):
            rows = alike[chunk]
            features = np.nonzero(hidden[rows])[1].reshape(len(rows), count)
            at = rows[:, None], features
            block = precision[features[:, :, None], features[:, None, :]]
            covariance = np.linalg.inv(block)
            offsets[at] = -(covariance * pulls[at][:, None, :]).sum(axis=2)
            variances[at] = np.abs(np.diagonal(covariance, axis1=1, axis2=2))
            if rng is not None:
                root = np.linalg.cholesky(block).swapaxes(1, 2)
                noise[at] = np.linalg.solve(root, rng.normal(size=(len(rows), count, 1)))[:, :, 0]
            links = precision[features]
            pulls[rows] += (offsets[at][:, :, None] * links).sum(axis=1)
            sharpness[rows] -= (links * (covariance @ links)).sum(axis=1)
            log_densities[rows] += np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    log_densities -= (offsets * pulls).sum(axis=1) / 2
    surprises = pulls**2 / np.maximum(sharpness, 1e-9)
    return _Guess(centre + offsets + noise, variances, log_densities, surprises)
