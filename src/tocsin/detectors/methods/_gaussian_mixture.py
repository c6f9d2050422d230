"""Low density under a mixture of normal laws."""

from dataclasses import KW_ONLY

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin._types import Floats
from tocsin.detectors.base import LikelihoodDetector, Rows, log_units
from tocsin.detectors.methods._mixture import Mixture, best_mixture


class GaussianMixture(LikelihoodDetector):
    """Minus the log-density of the standardised row.

    The mixture is fitted by EM (Dempster et al. 1977).

    Parameters:
        n_components: How many normal laws. None chooses among 1, 2, 4 and 8 by BIC.
        ridge: Added to each variance, as a share of the column's own.
        max_samples: Fit on at most this many rows.

    >>> two_modes = np.random.default_rng(0).normal(size=(300, 2))
    >>> two_modes[::2] += 12
    >>> GaussianMixture(n_components=2).fit(two_modes).predict([[0, 0], [6, 6], [12, 12]])
    array([ 1, -1,  1])
    """

    n_components: int | None = None
    _: KW_ONLY
    ridge: float = 1e-4
    max_samples: int = 20_000
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_between("ridge", self.ridge, 1e-12)
        require_count("max_samples", self.max_samples, least=2)
        rng = self.seeded_generator()
        self.scaling_ = rows.scaling()
        points = self.scaling_.apply(rows.at_most(self.max_samples, rng).table)
        ridge = np.where(self.scaling_.constant, 1.0, self.ridge)
        if self.n_components is None:
            self.mixture_ = best_mixture(points, ridge, rng)
        else:
            require_count("n_components", self.n_components)
            self.mixture_ = Mixture.fit(points, self.n_components, ridge, rng)

    def score_rows(self, rows: Rows) -> Floats:
        return -self.mixture_.log_densities(self.scaling_.apply(rows.table))

    def _log_densities(self, values: Floats) -> Floats:
        return -self.score_all(Rows.of(values)) - log_units(self.scaling_)

    @property
    def _n_parameters(self) -> int:
        return self.mixture_.n_parameters
