"""A response given its inputs: distribution fits and regressions, as one mechanism."""

from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from tocsin._checks import require_choice, require_within
from tocsin._feedback import listing, notice
from tocsin._types import Floats
from tocsin.detectors.base import Cause, LikelihoodDetector, Rows
from tocsin.detectors.regression._families import FAMILIES
from tocsin.detectors.regression._glm import fit_regression
from tocsin.detectors.regression._predictive import Predictive, Regression
from tocsin.errors import TocsinError
from tocsin.kernels import blocks


class Conditional(LikelihoodDetector):
    """How unlikely one column is, given the others, under a generalised linear model.

    The score is −2 log of the response's two-sided tail probability, so calibration "chi2" makes
    that probability the p-value. With a single column this is a plain distribution fit. Strange
    inputs raise no alarm: only the response is judged.

    It follows Nelder and Wedderburn (1972).

    Parameters:
        response: Its column, by name or position. None is the last.
        family: "normal", "gamma", "poisson", "negative_binomial" or "binomial". "auto" takes the
            one of least AIC among those that the values allow.
        trials: For "binomial", the column that holds each row's number of trials.
        ridge: Penalty on the squared coefficients of the standardised inputs.
        bayesian: Average over the parameters' posterior, so limits widen where data is thin.

    >>> counts = np.random.default_rng(0).poisson(20, size=(500, 1))
    >>> detector = Conditional(family="poisson", calibration="chi2").fit(counts)
    >>> detector.normal_range([[20]]).tolist()
    [[8.0, 35.0]]
    """

    response: str | int | None = None
    family: str = "normal"
    trials: str | int | None = None
    ridge: float = 0.0
    bayesian: bool = False

    def normal_range(self, X: ArrayLike) -> Floats:
        """For each row, the lowest and the highest response that would raise no alarm.

        `X` has the training columns. The values in its response column are not used.
        """
        values = self._validated(X, reset=False)
        chunks = blocks(len(values), self.tags.chunk_rows)
        return np.concatenate([self._limits(self._given(values[chunk])) for chunk in chunks])

    @property
    def family_(self) -> str:
        """The family in use, which "auto" chose."""
        return self.regression_.family

    def learn(self, rows: Rows) -> None:
        require_choice("family", self.family, [*FAMILIES, "auto"])
        require_within("ridge", self.ridge, 0)
        self.response_, self.trials_ = self._find_columns(rows.width, rows.names)
        if self.response is None and rows.width > 1 + (self.trials_ is not None):
            notice(f"No response was named, so it is {_called(self.response_, rows)}.")
        inputs, response, trials = self._split(rows.table)
        fits = [
            fit_regression(name, inputs, response, trials, self.ridge, self.bayesian)
            for name in self._candidates(rows, response, trials)
        ]
        self.regression_: Regression = fits[0]
        if self.family == "auto":
            aic = {fit.family: _comparable_aic(fit, inputs, response, trials) for fit in fits}
            self.regression_ = min(fits, key=lambda fit: aic[fit.family])
            compared = ", ".join(f"{name} {value:,.1f}" for name, value in aic.items())
            notice(f"Chose the family {self.family_!r} by AIC: {compared}.")

    def score_rows(self, rows: Rows) -> Floats:
        values = rows.table
        return self._given(values).surprise(values[:, self.response_])

    def explain(self, rows: Rows) -> list[list[Cause]]:
        law = self._given(rows.table)
        figures = np.column_stack([law.mean(), law.deviation(), self._limits(law)]).tolist()
        return [
            [Cause(self.response_, mean, deviation, limits=(low, high))]
            for mean, deviation, low, high in figures
        ]

    def essential_features(self, names: tuple[str, ...]) -> list[int]:
        return [at for at in self._find_columns(len(names), names) if at is not None]

    def _log_densities(self, values: Floats) -> Floats:
        return self._given(values).log_density(values[:, self.response_])

    @property
    def _n_parameters(self) -> float:
        return self.regression_.parameters

    @property
    def _degrees_of_freedom(self) -> int:
        return 2

    def _given(self, values: Floats) -> Predictive:
        inputs, _, trials = self._split(values)
        return Predictive(self.regression_, inputs, trials)

    def _limits(self, law: Predictive) -> Floats:
        return np.column_stack([law.limit(self.threshold_, upper=side) for side in (False, True)])

    def _split(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Inputs, response and trials."""
        if self.trials_ is None:
            trials, others = np.ones(len(values)), [self.response_]
        else:
            trials, others = values[:, self.trials_], [self.response_, self.trials_]
        return np.delete(values, others, axis=1), values[:, self.response_], trials

    def _find_columns(self, width: int, names: tuple[str, ...] | None) -> tuple[int, int | None]:
        """The positions of the response and of the trials."""
        if self.trials is not None and self.family not in ("binomial", "auto"):
            raise TocsinError(f"trials belong to the family 'binomial', not {self.family!r}.")
        trials = None if self.trials is None else _position("trials", self.trials, width, names)
        if self.response is None:
            response = max((column for column in range(width) if column != trials), default=0)
        else:
            response = _position("response", self.response, width, names)
        if response == trials:
            raise TocsinError("The response and the trials must be two different columns.")
        return response, trials

    def _candidates(self, rows: Rows, response: Floats, trials: Floats) -> list[str]:
        """The families to fit."""
        if self.family == "auto" and self.trials_ is None:
            return [name for name, law in FAMILIES.items() if law.allows(response, trials).all()]
        name = "binomial" if self.family == "auto" else self.family
        if self.trials_ is not None:
            _require("poisson", "Trials are", trials, trials, _called(self.trials_, rows))
        subject = f"The family {name!r} needs"
        _require(name, subject, response, trials, _called(self.response_, rows))
        return [name]


def _require(family: str, subject: str, values: Floats, trials: Floats, column: str) -> None:
    refused = values[~FAMILIES[family].allows(values, trials)]
    if len(refused):
        raise TocsinError(
            f"{subject} {FAMILIES[family].needs}, but {column} holds {refused[0]:.10g}, one of "
            f"{len(refused):,} such. Correct them, or choose another family."
        )


def _comparable_aic(fit: Regression, inputs: Floats, response: Floats, trials: Floats) -> float:
    """AIC, with a density turned into each whole number's probability where counts compete."""
    predictive = Predictive(replace(fit, posterior=None), inputs, trials)
    likelihood = predictive.log_density(response)
    if not predictive.family.counts and FAMILIES["poisson"].allows(response, trials).all():
        # Subtract within the nearer tail, where the difference is not lost to rounding.
        low, high = response - 0.5, response + 0.5
        above = response > predictive.mean()
        inner, outer = (
            np.where(above, predictive.log_tail(a, upper=True), predictive.log_tail(b, upper=False))
            for a, b in ((low, high), (high, low))
        )
        likelihood = inner + np.log(np.maximum(-np.expm1(outer - inner), 1e-300))
    return 2 * fit.parameters - 2 * float(likelihood.sum())


def _position(role: str, column: object, width: int, names: tuple[str, ...] | None) -> int:
    if isinstance(column, Integral) and not isinstance(column, bool):
        if -width <= int(column) < width:
            return int(column) % width
        raise TocsinError(f"{role}={column} is past the {width:,} columns of the data.")
    if names is None:
        raise TocsinError(f"The data has no column names, so give {role} as a position.")
    for spelled in (str, lambda name: str(name).strip().casefold()):
        spellings = [spelled(name) for name in names]
        if spellings.count(spelled(column)) == 1:
            return spellings.index(spelled(column))
    raise TocsinError(
        f"The {role} {column!r} is not among the numeric columns in use: {listing(names)}."
    )


def _called(position: int, rows: Rows) -> str:
    return f"column {position if rows.names is None else rows.names[position]!r}"
