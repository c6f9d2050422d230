"""The support vector classifier (Cortes and Vapnik 1995): the non-linear supervised baseline."""

from dataclasses import KW_ONLY

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin._feedback import notice
from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows, Supervised
from tocsin.detectors.methods._kernel_expansion import KernelExpansion
from tocsin.detectors.regression import fit_regression

_PLATT_FOLDS = 3
# A positive slope keeps the machine's ranking of the rows, even if it separates nothing.
_LEAST_SLOPE = 1e-3


class SVM(Supervised):
    """The log-odds of an anomaly, from a machine with a Gaussian kernel. Takes `fit(X, y)`.

    Both classes weigh the same in the fit. Margins of held-out rows then set the log-odds
    (Platt 1999). It finds only what resembles the labelled anomalies.

    Parameters:
        C: The cost of a row on the wrong side of the margin.
        gamma: The sharpness of the kernel. None is 1 over the number of columns.
        max_samples: Fit on at most this many rows, since the fit is quadratic in them. The rarer
            class gets up to half.

    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> either_side = np.abs(X[:, 0]) > 1.5
    >>> SVM().fit(X, either_side).predict([[-2, 0], [0, 0], [2, 0]])
    array([-1,  1, -1])
    """

    C: float = 1.0
    gamma: float | None = None
    _: KW_ONLY
    max_samples: int = 4_000
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        require_between("C", self.C, 0)
        require_between("gamma", 1 if self.gamma is None else self.gamma, 0)
        require_count("max_samples", self.max_samples, least=4)
        every_label = self._both_classes(rows)
        chosen = self._sample(every_label)
        self.scaling_ = rows.scaling()
        points, labels = self.scaling_.apply(rows.take(chosen).table), every_label[chosen]
        self.expansion_, bias = self._machine(points, labels)

        margins = self.expansion_.values(points) + bias
        n_folds = min(_PLATT_FOLDS, labels.sum(), (~labels).sum())
        for fold in range(n_folds if n_folds > 1 else 0):
            held = np.arange(len(labels)) % n_folds == fold  # The sample is ordered by class.
            expansion, fold_bias = self._machine(points[~held], labels[~held])
            margins[held] = expansion.values(points[held]) + fold_bias
        self.slope_, intercept = _platt(margins, labels)
        # Sampling changed the odds of an anomaly by a known factor (King and Zeng 2001).
        self.intercept_ = (
            intercept + self.slope_ * bias + _log_odds(every_label) - _log_odds(labels)
        )

    def score_rows(self, rows: Rows) -> Floats:
        sums = self.expansion_.values(self.scaling_.apply(rows.table))
        return self.slope_ * sums + self.intercept_

    def _sample(self, labels: Bools) -> Ints:
        """At most `max_samples` positions: the rarer class, shuffled, and then the other."""
        rng = self.seeded_generator()
        rare, common = sorted((np.flatnonzero(labels), np.flatnonzero(~labels)), key=len)
        if len(labels) > self.max_samples:
            notice(f"SVM learns from a sample of {self.max_samples:,} rows; see max_samples.")
        rare = rng.permutation(rare)[: self.max_samples // 2]
        return np.concatenate([rare, rng.permutation(common)[: self.max_samples - len(rare)]])

    def _machine(self, points: Floats, labels: Bools) -> tuple[KernelExpansion, float]:
        from sklearn.svm import SVC

        gamma = 1 / points.shape[1] if self.gamma is None else float(self.gamma)
        machine = SVC(C=self.C, gamma=gamma, class_weight="balanced", tol=1e-8).fit(points, labels)
        expansion = KernelExpansion(machine.support_vectors_, machine.dual_coef_[0].copy(), gamma)
        return expansion, float(machine.intercept_[0])


def _platt(margins: Floats, labels: Bools) -> tuple[float, float]:
    """Slope and intercept. Targets short of 0 and 1 keep them finite when the classes separate."""
    anomalies, normal = labels.sum(), (~labels).sum()
    targets = np.where(labels, (anomalies + 1) / (anomalies + 2), 1 / (normal + 2))
    fit = fit_regression("binomial", margins[:, None], targets, np.ones(len(labels)), 1e-6, False)
    (level, rise), centre, spread = fit.coefficients, fit.scaling.centre[0], fit.scaling.spread[0]
    if rise <= _LEAST_SLOPE * spread:
        return _LEAST_SLOPE, float(_log_odds(labels) - _LEAST_SLOPE * centre)
    return float(rise / spread), float(level - rise * centre / spread)


def _log_odds(labels: Bools) -> float:
    return float(np.log(labels.sum() / (~labels).sum()))
