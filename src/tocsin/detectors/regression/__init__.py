"""Detectors that model one response, given its inputs."""

from tocsin.detectors.regression._conditional import Conditional
from tocsin.detectors.regression._glm import fit_regression
from tocsin.detectors.regression._logistic import Logistic

__all__ = ["Conditional", "Logistic", "fit_regression"]
