"""What a sensor should read, and detectors that forecast the next row."""

from tocsin.series.forecasting._autoregression import Autoregression, checked_order, warm_up
from tocsin.series.forecasting._baseline import Baseline
from tocsin.series.forecasting._forecaster import Expectation, Forecaster, delayed, history_of
from tocsin.series.forecasting._holt_winters import HoltWinters
from tocsin.series.forecasting._levels import Excerpt, Leeway, Levels
from tocsin.series.forecasting._regression import (
    FINEST,
    PARTNERS,
    NestedRegression,
    choose_partners,
)
from tocsin.series.forecasting._spread import Spread

__all__ = [
    "FINEST", "PARTNERS", "Autoregression", "Baseline", "Excerpt", "Expectation", "Forecaster",
    "HoltWinters", "Leeway", "Levels", "NestedRegression", "Spread", "checked_order",
    "choose_partners", "delayed", "history_of", "warm_up",
]  # fmt: skip
