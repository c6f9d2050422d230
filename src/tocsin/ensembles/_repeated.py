"""Ensembles of one detector, repeated on different settings, columns or rows.

All follow Aggarwal and Sathe (2015 and 2017), unless they name another source.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin.detectors import KNN
from tocsin.detectors.base import Rows, unfitted
from tocsin.ensembles.base import BaseEnsemble, Columns, Rotation, View
from tocsin.errors import TocsinError


class _Repeated(BaseEnsemble):
    detector: Any = None
    _: KW_ONLY
    n_estimators: int = 20

    def _templates(self) -> Sequence[Any]:
        return [KNN() if self.detector is None else self.detector]

    def _new_members(self, rng: np.random.Generator) -> Sequence[Any]:
        require_count("n_estimators", self.n_estimators)
        return [*self._templates()] * self.n_estimators


class Parametric(_Repeated):
    """Each member draws its parameters. With no ranges, only the seed differs.

    It follows Aggarwal and Sathe (2015).

    Parameters:
        ranges: For each parameter, a list of choices, or inclusive limits as the tuple
            `(low, high)` or the mapping `{"low": ..., "high": ...}`.

    >>> history = np.random.default_rng(0).normal(size=(200, 2))
    >>> ensemble = Parametric(KNN(), ranges={"n_neighbors": (2, 20)}, n_estimators=4)
    >>> ensemble.fit(history).predict([[0, 0], [8, 8]])
    array([ 1, -1])
    """

    ranges: Mapping[str, Any] | None = None

    def _new_members(self, rng: np.random.Generator) -> Sequence[Any]:
        if not isinstance(self.ranges, Mapping | None):
            raise TocsinError(f"ranges must map parameters to their ranges; got {self.ranges!r}.")
        members = [unfitted(template) for template in super()._new_members(rng)]
        for name, options in sorted((self.ranges or {}).items()):
            if name not in members[0].get_params():
                raise TocsinError(f"{type(members[0]).__name__} has no parameter {name!r}.")
            for member in members:
                member.set_params(**{name: _drawn(name, options, rng)})
        return members


class FeatureBagging(_Repeated):
    """Each member sees a random subset of the columns (Lazarevic and Kumar 2005).

    Parameters:
        subspace_size: How many columns: a count, or `(low, high)` to draw from, both included.
            None is from half to all but one. Fewer lower the variance and raise the bias.

    >>> history = np.random.default_rng(0).normal(size=(200, 6))
    >>> ensemble = FeatureBagging(KNN(), n_estimators=4, subspace_size=3).fit(history)
    >>> ensemble.predict([[0, 0, 0, 0, 0, 0], [0, 0, 0, 9, 9, 9]])
    array([ 1, -1])
    """

    _: KW_ONLY
    subspace_size: int | Sequence[int] | None = None

    def _draw_view(self, rows: Rows, rng: np.random.Generator) -> View:
        count = rng.integers(*self._sizes(rows.width), endpoint=True)
        return Columns(np.sort(rng.choice(rows.width, count, replace=False)))

    def _sizes(self, width: int) -> tuple[int, int]:
        size: Any = self.subspace_size
        if size is None:
            return math.ceil(width / 2), max(math.ceil(width / 2), width - 1)
        low, high = size if isinstance(size, list | tuple) and len(size) == 2 else (size, size)
        require_count("subspace_size", low, most=width)
        require_count("subspace_size", high, least=low, most=width)
        return low, high


class RotatedBagging(_Repeated):
    """Each member sees the standardised rows along 2 + ⌈√d / 2⌉ random orthonormal directions.

    It follows Aggarwal and Sathe (2015).

    >>> history = np.random.default_rng(0).normal(size=(200, 16))
    >>> ensemble = RotatedBagging(KNN(), n_estimators=4).fit(history)  # each sees 4 directions
    >>> ensemble.predict([[0] * 16, [6] * 16])
    array([ 1, -1])
    """

    def _draw_view(self, rows: Rows, rng: np.random.Generator) -> View:
        count = min(rows.width, 2 + math.ceil(math.sqrt(rows.width) / 2))
        return Rotation(rows.scaling(), np.linalg.qr(rng.normal(size=(rows.width, count)))[0])


class Bagging(_Repeated):
    """Each member fits on rows drawn with replacement. No copy of a row is its neighbour.

    It follows Aggarwal and Sathe (2017).

    >>> history = np.random.default_rng(0).normal(size=(200, 2))
    >>> ensemble = Bagging(KNN(), n_estimators=4).fit(history)
    >>> ensemble.member_scores([[0, 0], [8, 8]]).shape
    (2, 4)
    """

    def _draw_rows(self, rows: Rows, rng: np.random.Generator) -> Rows:
        return rows.take(np.sort(rng.integers(len(rows), size=len(rows))))


class VariableSubsampling(_Repeated):
    """Each member fits on a sample of its own size, so the cost is linear in the rows.

    It follows Aggarwal and Sathe (2015).

    Parameters:
        min_samples, max_samples: The sizes are uniform between these.

    >>> history = np.random.default_rng(0).normal(size=(500, 2))
    >>> ensemble = VariableSubsampling(KNN(), n_estimators=4, min_samples=20, max_samples=100)
    >>> ensemble.fit(history).predict([[0, 0], [8, 8]])
    array([ 1, -1])
    """

    _: KW_ONLY
    min_samples: int = 50
    max_samples: int = 1000

    def _draw_rows(self, rows: Rows, rng: np.random.Generator) -> Rows:
        require_count("min_samples", self.min_samples, least=2)
        require_count("max_samples", self.max_samples, least=self.min_samples)
        size = rng.uniform(min(self.min_samples, len(rows)), min(self.max_samples, len(rows)))
        return rows.at_most(math.ceil(size), rng)


class NoiseInjection(_Repeated):
    """Each member fits on rows with a little Gaussian noise added (Aggarwal and Sathe 2017).

    Parameters:
        noise: Its size, as a share of each column's standard deviation.

    >>> tied = np.random.default_rng(0).integers(5, size=(200, 2))
    >>> NoiseInjection(KNN(), n_estimators=4, noise=0.1).fit(tied).predict([[2, 2], [2, 12]])
    array([ 1, -1])
    """

    _: KW_ONLY
    noise: float = 0.05

    def _draw_rows(self, rows: Rows, rng: np.random.Generator) -> Rows:
        require_between("noise", self.noise, 0)
        noise = rng.normal(size=rows.values.shape) * self.noise * rows.scaling().spread
        return replace(rows, values=rows.values + noise)


def _drawn(name: str, options: Any, rng: np.random.Generator) -> Any:
    if isinstance(options, Mapping) and set(options) == {"low", "high"}:
        options = (options["low"], options["high"])
    if isinstance(options, tuple) and [isinstance(end, Real) for end in options] == [True, True]:
        low, high = sorted(options)
        if isinstance(low, Integral) and isinstance(high, Integral):
            return int(rng.integers(int(low), int(high), endpoint=True))
        return float(rng.uniform(low, high))
    if not isinstance(options, list | tuple | range) or not options:
        raise TocsinError(f"The range of {name!r} must be a list of choices, or a low and a high.")
    return options[rng.integers(len(options))]
