"""Reconstruction error by principal components (Jackson and Mudholkar 1979)."""

from numbers import Integral

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows
from tocsin.detectors.methods._gaussian import Gaussian
from tocsin.kernels import project

_ROUNDING = 1e-10


class PCA(Detector):
    """The squared distance from the plane of the leading principal components.

    It sees broken relations between columns, and is blind to a row far out along the plane.

    It follows Jackson and Mudholkar (1979).

    Parameters:
        n_components: A count, or the share of variance to keep. One direction is always left.

    >>> related = np.random.default_rng(0).normal(size=(300, 2)) @ [[1, 1], [0, 0.1]]
    >>> PCA(n_components=1).fit(related).predict([[6, 6], [1, -1]])
    array([ 1, -1])
    """

    n_components: int | float = 0.9

    def learn(self, rows: Rows) -> None:
        self.scaling_ = rows.scaling()
        gaussian = Gaussian.fit(self.scaling_.apply(rows.table), 0.0)
        if isinstance(self.n_components, Integral):
            require_count("n_components", self.n_components, least=0)
            count = int(self.n_components)
        else:
            require_between("n_components", self.n_components, 0, 1)
            explained = np.cumsum(gaussian.variances)
            count = int(np.searchsorted(explained, self.n_components * explained[-1])) + 1
        varying = int((~self.scaling_.constant).sum())
        count = max(0, min(count, varying - 1, int((gaussian.variances > _ROUNDING).sum())))
        self.centre_, self.components_ = gaussian.centre, gaussian.axes[:count]

    def score_rows(self, rows: Rows) -> Floats:
        points = self.scaling_.apply(rows.table) - self.centre_
        residuals = points - project(project(points, self.components_.T), self.components_)
        return np.maximum((residuals**2).sum(axis=1), _ROUNDING)
