"""The one-class support vector machine (Schölkopf et al. 2001)."""

from dataclasses import KW_ONLY

from tocsin._checks import require_between, require_count
from tocsin._types import Floats
from tocsin.detectors.base import Detector, Rows
from tocsin.detectors.methods._kernel_expansion import KernelExpansion


class OneClassSVM(Detector):
    """Minus the logarithm of the machine's kernel sum, which does not level off far from the data.

    It follows Schölkopf et al. (2001).

    Parameters:
        nu: The least share of rows that become support vectors.
        gamma: The sharpness of the Gaussian kernel. None is 1 over the number of columns.
        max_samples: Fit on at most this many rows, since the fit is quadratic in them.

    >>> import numpy as np
    >>> machine = OneClassSVM().fit(np.random.default_rng(0).normal(size=(200, 2)))
    >>> centre, far, farther = machine.anomaly_score([[0, 0], [50, 50], [100, 100]])
    >>> bool(centre < far < farther)
    True
    """

    nu: float = 0.5
    gamma: float | None = None
    _: KW_ONLY
    max_samples: int = 2_000
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        from sklearn import svm

        gamma = 1 / rows.width if self.gamma is None else self.gamma
        require_between("nu", self.nu, 0, 1)
        require_between("gamma", gamma, 0)
        require_count("max_samples", self.max_samples, least=2)
        self.scaling_ = rows.scaling()
        points = self.scaling_.apply(rows.at_most(self.max_samples, self.seeded_generator()).table)
        machine = svm.OneClassSVM(nu=self.nu, gamma=gamma, tol=1e-6).fit(points)
        weights = machine.dual_coef_[0] / machine.dual_coef_.sum()
        self.expansion_ = KernelExpansion(machine.support_vectors_, weights, gamma)

    def score_rows(self, rows: Rows) -> Floats:
        return -self.expansion_.log_values(self.scaling_.apply(rows.table))
