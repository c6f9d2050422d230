"""Detectors that forecast the next row."""

from tocsin.series.forecasting._autoregression import Autoregression, checked_order, warm_up
from tocsin.series.forecasting._forecaster import Expectation, Forecaster, delayed, history_of
from tocsin.series.forecasting._holt_winters import HoltWinters
from tocsin.series.forecasting._regression import FINEST, NestedRegression, choose_partners

__all__ = [
    "FINEST", "Autoregression", "Expectation", "Forecaster", "HoltWinters", "NestedRegression",
    "checked_order", "choose_partners", "delayed", "history_of", "warm_up",
]  # fmt: skip
