"""The whole of `tocsin watch`: its monitors, couriers and console, started and stopped."""

from tocsin.watch.runner._backtest import backtest
from tocsin.watch.runner._backup import back_up
from tocsin.watch.runner._demo import demo_feed
from tocsin.watch.runner._watcher import Watcher
from tocsin.watch.runner._workers import tune_interpreter

__all__ = ["Watcher", "back_up", "backtest", "demo_feed", "tune_interpreter"]
