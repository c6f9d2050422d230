"""Logistic regression: the linear supervised baseline."""

import numpy as np

from tocsin._checks import require_within
from tocsin._feedback import notice
from tocsin._types import Floats
from tocsin.detectors.base import Rows, Supervised
from tocsin.detectors.regression._glm import fit_regression
from tocsin.detectors.regression._predictive import design_matrix
from tocsin.kernels import project


class Logistic(Supervised):
    """The log-odds of an anomaly, linear in the columns (Cox 1958). Takes `fit(X, y)`.

    It finds only what resembles the labelled anomalies.

    Parameters:
        ridge: Penalty on the squared coefficients of the standardised columns, as 1 / C in
            scikit-learn. The default is none.

    >>> X, y = [[0], [1], [2], [3], [4], [5], [6], [7]], [0, 0, 0, 0, 1, 0, 1, 1]
    >>> Logistic(ridge=0.1).fit(X, y).predict([[0], [9]]).tolist()
    [1, -1]
    """

    ridge: float = 0.0

    def learn(self, rows: Rows) -> None:
        require_within("ridge", self.ridge, 0)
        labels = self._both_classes(rows)
        response, trials = labels.astype(np.float64), np.ones(len(rows))
        fitted = fit_regression("binomial", rows.table, response, trials, self.ridge, False)
        self.scaling_, self.coefficients_ = fitted.scaling, fitted.coefficients
        if not self.ridge and ((self.score_rows(rows) > 0) == labels).all():
            notice(
                "The labelled rows can be separated perfectly, so Logistic is surer than the "
                "data allow. A `ridge` penalty, such as 1, tempers it."
            )

    def score_rows(self, rows: Rows) -> Floats:
        return project(design_matrix(self.scaling_, rows.table), self.coefficients_[:, None])[:, 0]
