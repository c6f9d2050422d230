"""Detectors that know about time. Each gives one score per step of one sensor or many."""

from tocsin.series._autoregression import Autoregression
from tocsin.series._hindsight import Hindsight
from tocsin.series._holt_winters import HoltWinters
from tocsin.series._monitor import Monitor
from tocsin.series._period import find_period

__all__ = ["Autoregression", "Hindsight", "HoltWinters", "Monitor", "find_period"]
