"""The backtest of `validate`: a history replayed as it would have arrived."""

from tocsin.validation.backtesting._replay import Replay
from tocsin.validation.backtesting._result import Backtest

__all__ = ["Backtest", "Replay"]
