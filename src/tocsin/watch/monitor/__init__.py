"""A monitor: one source's rows, each machine's model and stream, and their incidents."""

from tocsin.watch.monitor._journal import Journal
from tocsin.watch.monitor._monitor import MonitorRunner
from tocsin.watch.monitor._upkeep import retire_monitors

__all__ = ["Journal", "MonitorRunner", "retire_monitors"]
